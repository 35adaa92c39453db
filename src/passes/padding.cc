#include "passes/padding.h"

#include <utility>

#include "graph/ops/conv.h"
#include "graph/ops/movement.h"
#include "passes/pattern.h"

namespace snugfit {
namespace {

// `conv` widened to do the work of `pad`, if that only puts zeros around the image.
std::optional<op::Conv> WithPadding(op::Conv conv, const op::Pad& pad) {
  if (conv.dense || pad.fill != 0) return std::nullopt;
  Region others = pad.region;
  for (int axis = 0; axis < 2; ++axis) {
    const size_t index = pad.shape.size() - 3 + axis;
    const Range range = std::exchange(others[index], {0, pad.shape[index]});
    if (range.step != 1 || range.count == 0) return std::nullopt;
    conv.window[axis].pad_before += range.begin;
    conv.window[axis].pad_after += pad.shape[index] - range.begin - range.count;
  }
  if (others != WholeRegion(pad.shape)) return std::nullopt;
  return conv;
}

}  // namespace

void FoldPadding(Graph& graph) {
  RewritePattern(graph, [&](const Site& site) -> std::optional<Value> {
    const auto* conv = site.op.As<op::Conv>();
    const auto* pad = conv != nullptr ? site.inputs[0].ProducedBy<op::Pad>() : nullptr;
    const std::optional<op::Conv> padded = pad != nullptr ? WithPadding(*conv, *pad) : std::nullopt;
    if (!padded) return std::nullopt;
    Values inputs = site.inputs;
    inputs[0] = inputs[0].operand(0);
    return graph.ApplyOne(*padded, inputs);
  });
}

}  // namespace snugfit
