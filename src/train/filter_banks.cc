#include "train/filter_banks.h"

#include <utility>

#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/ops/resample.h"
#include "train/stored_values.h"

namespace snugfit {
namespace {

template <class... T>
bool IsAnyOf(const Op& op) {
  return (... || (op.As<T>() != nullptr));
}

bool IsBinary(Value value, BinaryKind kind) {
  const auto* binary = value.ProducedBy<op::Binary>();
  return binary != nullptr && binary->kind == kind;
}

bool IsSquare(Value value) {
  while (value.ProducedBy<op::Reshape>() != nullptr ||
         value.ProducedBy<op::Transpose>() != nullptr) {
    value = value.operand(0);
  }
  return IsBinary(value, BinaryKind::kMul) && value.operand(0) == value.operand(1);
}

// re^2 + im^2. A sum of more squares is a norm, and the layer before it is an ordinary one.
bool IsSquaredMagnitude(Value value) {
  if (IsBinary(value, BinaryKind::kAdd))
    return IsSquare(value.operand(0)) && IsSquare(value.operand(1));
  const auto* reduce = value.ProducedBy<op::Reduce>();
  return reduce != nullptr && reduce->kind == ReduceKind::kSum && IsSquare(value.operand(0)) &&
         value.operand(0).type().elements() == 2 * value.type().elements();
}

// Whether the node is linear in those of its inputs that vary.
bool IsLinear(const Node& node, const std::vector<bool>& varies) {
  const auto varying = std::ranges::count_if(node.inputs, [&](TensorId id) { return varies[id]; });
  if (const auto* binary = node.op.As<op::Binary>()) {
    return binary->kind == BinaryKind::kAdd || binary->kind == BinaryKind::kSub ||
           (binary->kind == BinaryKind::kMul && varying < 2);
  }
  if (const auto* unary = node.op.As<op::Unary>()) return unary->kind == UnaryKind::kNeg;
  if (IsAnyOf<op::Conv, op::ConvInputGrad, op::MatMul, op::Gather>(node.op)) return varying < 2;
  return IsAnyOf<op::Reshape, op::Transpose, op::Broadcast, op::Slice, op::Pad, op::Concat,
                 op::Resample, op::Cast>(node.op);
}

void FreezeWhatReachesMagnitudes(Graph& graph) {
  const std::vector<bool> varies = DependsOnInputs(graph);
  enum class Reach : uint8_t { kNot, kThroughSquare, kLinearly };
  std::vector<Reach> reach(graph.tensors.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const Value output = graph.value(node->outputs[0]);
    Reach passed = Reach::kNot;
    if (IsSquaredMagnitude(output)) {
      passed = Reach::kThroughSquare;
    } else if (reach[output.id()] == Reach::kThroughSquare) {
      passed = IsBinary(output, BinaryKind::kMul) ? Reach::kLinearly : Reach::kThroughSquare;
    } else if (reach[output.id()] == Reach::kLinearly && IsLinear(*node, varies)) {
      passed = Reach::kLinearly;
    }
    for (const TensorId id : node->inputs) reach[id] = std::max(reach[id], passed);
  }
  for (size_t id = 0; id < reach.size(); ++id) {
    std::optional<Parameter>& parameter = graph.tensors[id].parameter;
    if (parameter && reach[id] == Reach::kLinearly) parameter->kind = WeightKind::kNone;
  }
}

// Mostly zeros, and in each row one run of positive values that never starts before the last row's.
// Zeros alone prove nothing, since pruned layers are full of them.
bool IsBanded(const Parameter& parameter) {
  Shape shape = parameter.stored.shape;
  std::erase(shape, 1);
  // A square one may be an identity that is meant to be learned.
  if (shape.size() != 2 || shape[0] == shape[1]) return false;
  int64_t index = 0;
  int64_t positives = 0;
  int64_t previous = -1;  // the last positive element
  int64_t band_start = 0;
  const bool banded = AllStoredValues(parameter, [&](float value) {
    const int64_t at = index++;
    if (value <= 0) return value == 0;
    ++positives;
    if (previous >= 0 && previous / shape[1] == at / shape[1]) return ++previous == at;
    previous = at;
    return std::exchange(band_start, at % shape[1]) <= at % shape[1];
  });
  return banded && positives >= std::max<int64_t>(std::min(shape[0], shape[1]), 8) &&
         4 * positives <= index;
}

}  // namespace

void FreezeFilterBanks(Graph& graph) {
  FreezeWhatReachesMagnitudes(graph);
  for (Tensor& tensor : graph.tensors) {
    if (tensor.parameter && tensor.parameter->kind == WeightKind::kMatrix &&
        IsBanded(*tensor.parameter)) {
      tensor.parameter->kind = WeightKind::kNone;
    }
  }
}

}  // namespace snugfit
