#include "passes/layout_rules.h"

#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/quantize.h"
#include "graph/ops/reduce.h"
#include "graph/ops/resample.h"

namespace snugfit {
namespace {

template <class T>
Value Apply(const T& op, const ReorderedNode& node) {
  return node.inputs[0].graph().ApplyOne(op, node.inputs);
}

template <class T>
Value FollowAxis(const T& op, const ReorderedNode& node) {
  T moved = op;
  moved.axis = InversePermutation(node.order)[op.axis];
  return Apply(moved, node);
}

template <class T>
Value FollowRegion(const T& op, const ReorderedNode& node) {
  return Apply(T{Permute(op.region, node.order)}, node);
}

template <class T>
Value FollowScales(const T& op, const ReorderedNode& node) {
  T moved = op;
  const auto rank = static_cast<int>(node.order.size());
  int& axis = moved.quantization.axis;
  if (!op.quantization.per_tensor()) axis = InversePermutation(node.order)[rank + axis] - rank;
  return Apply(moved, node);
}

Value ReorderPad(const op::Pad& pad, const ReorderedNode& node) {
  return Apply(op::Pad{Permute(pad.shape, node.order), Permute(pad.region, node.order), pad.fill},
               node);
}

Value ReorderBroadcast(const op::Broadcast& broadcast, const ReorderedNode& node) {
  return Broadcast(node.inputs[0], Permute(broadcast.shape, node.order));
}

Value ReorderReduce(const op::Reduce& reduce, const ReorderedNode& node) {
  const std::vector<int> places = InversePermutation(node.order);
  return Reduce(reduce.kind, node.inputs[0],
                {places.begin() + reduce.first, places.begin() + reduce.last}, /*keep_axes=*/true);
}

}  // namespace

const LayoutRules& AllLayoutRules() {
  static const LayoutRules kRules = [] {
    LayoutRules rules;
    rules.Add(Apply<op::Unary>, Apply<op::Clamp>, Apply<op::Cast>, Apply<op::Binary>,
              Apply<op::Select>);
    rules.Add(FollowAxis<op::Concat>, FollowAxis<op::CumSum>, FollowAxis<op::Resample>);
    rules.Add(FollowRegion<op::Slice>, FollowRegion<op::AddToRegion>);
    rules.Add(FollowScales<op::Quantize>, FollowScales<op::Dequantize>);
    rules.Add(ReorderPad, ReorderBroadcast, ReorderReduce);
    return rules;
  }();
  return kRules;
}

}  // namespace snugfit
