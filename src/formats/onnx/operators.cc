#include "formats/onnx/operators.h"

namespace snugfit::onnx {

Operands Lowering::operator()(const Call& call) const {
  if (operands_ != nullptr) return operands_(call);
  const Values values = tensor_ != nullptr ? Values{tensor_(call)} : tensors_(call);
  return {values.begin(), values.end()};
}

const std::vector<OperatorRule>& AllRules() {
  static const std::vector<OperatorRule> kRules = [] {
    std::vector<OperatorRule> rules;
    for (const OperatorRules family :
         {AttentionRules(), ControlFlowRules(), ConvolutionRules(), ElementwiseRules(),
          GeneratorRules(), IndexingRules(), MatrixRules(), NormalizationRules(), QuantizedRules(),
          RecurrentRules(), ReductionRules(), ResizeRules(), SamplingRules(), SelectionRules(),
          ShapeRules(), SignalRules()}) {
      rules.insert(rules.end(), family.begin(), family.end());
    }
    std::ranges::sort(rules, {}, &OperatorRule::name);
    return rules;
  }();
  return kRules;
}

const OperatorRule* FindRule(std::string_view name) {
  const auto found = std::ranges::lower_bound(AllRules(), name, {}, &OperatorRule::name);
  return found != AllRules().end() && found->name == name ? &*found : nullptr;
}

}  // namespace snugfit::onnx
