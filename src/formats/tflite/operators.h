#pragma once

#include <span>
#include <string_view>

#include "formats/tflite/operation.h"

namespace snugfit::tflite {

// A function that adds the nodes for an operator, and returns its one or several outputs.
class Lowering {
 public:
  constexpr Lowering(Value (*one)(const Operation&)) : one_(one) {}
  constexpr Lowering(Values (*several)(const Operation&)) : several_(several) {}

  Values operator()(const Operation& op) const { return one_ ? Values{one_(op)} : several_(op); }

 private:
  Value (*one_)(const Operation&) = nullptr;
  Values (*several_)(const Operation&) = nullptr;
};

enum Gradient : bool { kNoGradient, kHasGradient };

struct OperatorRule {
  fb::Builtin code;
  Lowering lower;
  Gradient gradient = kHasGradient;
  std::string_view custom_code;  // for fb::Builtin::CUSTOM
};

using OperatorRules = std::span<const OperatorRule>;

// One for each file in lower/.
OperatorRules AttentionRules();
OperatorRules ControlRules();
OperatorRules ConvolutionRules();
OperatorRules DetectionRules();
OperatorRules ElementwiseRules();
OperatorRules IndexingRules();
OperatorRules MovementRules();
OperatorRules NormalizationRules();
OperatorRules RandomRules();
OperatorRules RecurrentRules();
OperatorRules ReductionRules();
OperatorRules ShapeRules();
OperatorRules SlicingRules();
OperatorRules SpectralRules();

// For each of FlatModel::custom_operators().
const OperatorRule& CallersRule();

const std::vector<OperatorRule>& AllRules();
// Null for an operator that is not supported.
const OperatorRule* FindRule(const FlatModel& model, const fb::Operator& op);

// Whether the operator only moves elements, and so takes complex numbers a part at a time.
bool MovesComplex(fb::Builtin code);

}  // namespace snugfit::tflite
