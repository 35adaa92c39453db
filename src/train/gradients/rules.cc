#include "train/gradients/rules.h"

namespace snugfit {

void Backward::GiveWanted(const Values& of_inputs) {
  for (size_t index = 0; index < of_inputs.size(); ++index) {
    if (Wants(index)) Give(index, of_inputs[index]);
  }
}

Value Backward::Save(const Op& op, const Values& operands) {
  const Value saved = graph.ApplyOne(op, operands);
  graph.tensors[saved.id()].role = Role::kLayerScope;
  return saved;
}

const GradientRules& AllGradientRules() {
  static const GradientRules kRules = [] {
    GradientRules rules;
    AddWindowGradients(rules);
    AddElementwiseGradients(rules);
    AddIndexingGradients(rules);
    AddMatrixGradients(rules);
    AddMovementGradients(rules);
    AddReduceGradients(rules);
    return rules;
  }();
  return kRules;
}

}  // namespace snugfit
