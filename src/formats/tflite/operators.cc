#include "formats/tflite/operators.h"

namespace snugfit::tflite {

const std::vector<OperatorRule>& AllRules() {
  static const std::vector<OperatorRule> rules = [] {
    std::vector<OperatorRule> all;
    for (const OperatorRules family :
         {AttentionRules(), ControlRules(), ConvolutionRules(), DetectionRules(),
          ElementwiseRules(), IndexingRules(), MovementRules(), NormalizationRules(), RandomRules(),
          RecurrentRules(), ReductionRules(), ShapeRules(), SlicingRules(), SpectralRules()}) {
      all.insert(all.end(), family.begin(), family.end());
    }
    return all;
  }();
  return rules;
}

const OperatorRule* FindRule(const FlatModel& model, const fb::Operator& op) {
  const fb::Builtin code = model.CodeOf(op);
  if (code < fb::Builtin::ADD && !model.is_circle()) return nullptr;
  const std::string custom_code = code == fb::Builtin::CUSTOM ? model.NameOf(op) : "";
  if (code == fb::Builtin::CUSTOM && model.custom_operators().contains(custom_code)) {
    return &CallersRule();
  }
  for (const OperatorRule& rule : AllRules()) {
    if (rule.code == code && rule.custom_code == custom_code) return &rule;
  }
  return nullptr;
}

bool MovesComplex(fb::Builtin code) {
  using enum fb::Builtin;
  static constexpr fb::Builtin kCodes[] = {CONCATENATION, EXPAND_DIMS, PACK,          RESHAPE,
                                           SLICE,         SQUEEZE,     STRIDED_SLICE, TRANSPOSE};
  return std::ranges::contains(kCodes, code);
}

}  // namespace snugfit::tflite
