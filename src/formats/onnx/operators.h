#pragma once

#include <span>
#include <string_view>

#include "formats/onnx/call.h"

namespace snugfit::onnx {

inline constexpr int64_t kOldestOpset = 7;
inline constexpr int64_t kNewestOpset = 26;

inline constexpr std::string_view kNoTrainingMode =
    "training mode is not supported; export the model for inference";

// A function that adds the nodes for an operator, and returns its outputs. It may leave out
// trailing ones that nothing reads.
class Lowering {
 public:
  constexpr Lowering(Value (*tensor)(const Call&)) : tensor_(tensor) {}
  constexpr Lowering(Values (*tensors)(const Call&)) : tensors_(tensors) {}
  constexpr Lowering(Operands (*operands)(const Call&)) : operands_(operands) {}

  Operands operator()(const Call& call) const;

 private:
  Value (*tensor_)(const Call&) = nullptr;
  Values (*tensors_)(const Call&) = nullptr;
  Operands (*operands_)(const Call&) = nullptr;
};

enum Gradient : bool { kNoGradient, kHasGradient };

struct OperatorRule {
  std::string_view name;
  Lowering lower;
  Gradient gradient = kHasGradient;
};

using OperatorRules = std::span<const OperatorRule>;

// One for each file in lower/.
OperatorRules AttentionRules();
OperatorRules ControlFlowRules();
OperatorRules ConvolutionRules();
OperatorRules ElementwiseRules();
OperatorRules GeneratorRules();
OperatorRules IndexingRules();
OperatorRules MatrixRules();
OperatorRules NormalizationRules();
OperatorRules QuantizedRules();
OperatorRules RecurrentRules();
OperatorRules ReductionRules();
OperatorRules ResizeRules();
OperatorRules SamplingRules();
OperatorRules SelectionRules();
OperatorRules ShapeRules();
OperatorRules SignalRules();

// Lowers a plain operator that works on quantised integers as one on the numbers they stand for, so
// that a gradient can pass it. Empty for any other call.
std::optional<Operands> LowerAmongIntegers(const OperatorRule& rule, const Call& call);

// By name.
const std::vector<OperatorRule>& AllRules();
// Null for an operator that is not supported.
const OperatorRule* FindRule(std::string_view name);

}  // namespace snugfit::onnx
