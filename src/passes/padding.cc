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
    if (range.step != 1) return std::nullopt;
    conv.window[axis].pad_before += range.begin;
    conv.window[axis].pad_after += pad.shape[index] - range.begin - range.count;
  }
  if (others != WholeRegion(pad.shape)) return std::nullopt;
  return conv;
}

// The pad that gives `x`, also if a reshape has since added or dropped axes of size 1, as it does
// for a convolution along one axis.
std::optional<op::Pad> MatchPad(Value x) {
  const auto* pad = WithoutReshape(x).ProducedBy<op::Pad>();
  if (pad == nullptr || WithoutReshape(x).operand(0).type().elements() == 0) return std::nullopt;
  const auto long_axes = [](const Shape& shape) {
    return EffectiveOrder(IdentityPermutation(static_cast<int>(shape.size())), shape);
  };
  op::Pad seen{x.shape(), WholeRegion(x.shape()), pad->fill};
  const std::vector<int> from = long_axes(pad->shape);
  const std::vector<int> to = long_axes(seen.shape);
  if (Permute(pad->shape, from) != Permute(seen.shape, to)) return std::nullopt;
  for (size_t i = 0; i < from.size(); ++i) seen.region[to[i]] = pad->region[from[i]];
  return seen;
}

}  // namespace

void FoldPadding(Graph& graph) {
  RewritePattern(graph, [&](const Site& site) -> std::optional<Value> {
    const auto* conv = site.op.As<op::Conv>();
    const std::optional<op::Pad> pad = conv != nullptr ? MatchPad(site.inputs[0]) : std::nullopt;
    if (!pad) return std::nullopt;
    const std::optional<op::Conv> padded = WithPadding(*conv, *pad);
    if (!padded) return std::nullopt;
    Values inputs = site.inputs;
    const Shape unpadded = op::Slice{pad->region}.Infer({inputs[0].type()})[0].shape;
    inputs[0] = Reshape(WithoutReshape(inputs[0]).operand(0), unpadded);
    return graph.ApplyOne(*padded, inputs);
  });
}

}  // namespace snugfit
