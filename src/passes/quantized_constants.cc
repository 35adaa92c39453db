#include "passes/quantized_constants.h"

#include "graph/ops/movement.h"
#include "graph/ops/quantize.h"
#include "passes/pattern.h"

namespace snugfit {
namespace {

// Where the axis with the scales is after `op`, unless a reshape has split it or merged it.
std::optional<int> ScaleAxisAfter(const Op& op, const Shape& before,
                                  const Quantization& quantization) {
  if (quantization.per_tensor()) return quantization.axis;
  if (const auto* transpose = op.As<op::Transpose>()) {
    return InversePermutation(transpose->permutation)[std::ssize(before) + quantization.axis];
  }
  const Shape& after = op.As<op::Reshape>()->shape;
  for (int axis = 0; axis < std::ssize(after); ++axis) {
    if (after[axis] == std::ssize(quantization.scales) &&
        ElementCount(std::span(after).subspan(axis + 1)) == RunOfOneScale(before, quantization)) {
      return axis;
    }
  }
  return std::nullopt;
}

}  // namespace

void DequantizeConstantsLast(Graph& graph) {
  RewritePattern(graph, [&](const Site& site) -> std::optional<Value> {
    const auto* transpose = site.op.As<op::Transpose>();
    const auto* reshape = site.op.As<op::Reshape>();
    if (transpose == nullptr && reshape == nullptr) return std::nullopt;
    const Value reals = site.inputs[0];
    const auto* dequantize = reals.ProducedBy<op::Dequantize>();
    if (dequantize == nullptr || !site.facts.IsConstant(reals)) return std::nullopt;
    op::Dequantize last = *dequantize;
    const std::optional<int> axis = ScaleAxisAfter(site.op, reals.shape(), last.quantization);
    if (!axis) return std::nullopt;
    const Value moved = transpose != nullptr ? Transpose(reals.operand(0), transpose->permutation)
                                             : Reshape(reals.operand(0), reshape->shape);
    if (!last.quantization.per_tensor()) last.quantization.axis = *axis - moved.rank();
    return graph.ApplyOne(last, {moved});
  });
}

}  // namespace snugfit
