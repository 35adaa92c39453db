#include "train/gradients/rules.h"

namespace snugfit {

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
    AddMovementGradients(rules);
    AddReduceGradients(rules);
    return rules;
  }();
  return kRules;
}

}  // namespace snugfit
