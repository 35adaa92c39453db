#include "graph/ops/indexing.h"

#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "train/gradients/factors.h"
#include "train/gradients/rules.h"

namespace snugfit {
namespace {

// Reads and writes at the places that a node's indices name.
struct Places {
  op::Gather gather;
  Value indices;

  Value Read(Value x) const { return x.graph().ApplyOne(gather, {x, indices}); }
  Value Write(ScatterMode mode, Value base, Value updates) const {
    return base.graph().ApplyOne(op::Scatter{gather, mode}, {base, indices, updates});
  }
};

void GatherGradient(const op::Gather& gather, Backward& node) {
  const Value zeros = Full(node.dy, node.inputs[0].shape(), 0);
  node.Give(0, Places{gather, node.inputs[1]}.Write(ScatterMode::kAdd, zeros, node.dy));
}

// Of several updates that replace one element, only the last has an effect.
Value Survives(const Places& places, Value base, Value updates) {
  const Value ones = Full(places.indices, {updates.type().elements()}, 1);
  const Value numbers = Reshape(CumSum(ones, 0), updates.shape());
  const Value last = places.Write(ScatterMode::kReplace, Full(numbers, base.shape(), 0), numbers);
  return Equal(places.Read(last), numbers);
}

// Each of these gives the gradients of the base and of the updates.
using Pair = std::pair<Value, Value>;

Pair ReplaceGradients(const Places& places, Value base, Value updates, Value dy) {
  return {places.Write(ScatterMode::kReplace, dy, Full(dy, updates.shape(), 0)),
          Select(Survives(places, base, updates), places.Read(dy), Scalar(dy, 0))};
}

Pair ProductGradients(const Places& places, Value base, Value updates, Value dy) {
  const Factors old = SplitZeros(base);
  const Factors added = SplitZeros(updates);
  const Factors all = {places.Write(ScatterMode::kMul, old.nonzero, added.nonzero),
                       places.Write(ScatterMode::kAdd, old.zeros, added.zeros)};
  return {
      dy * ProductOfOthers(old, all),
      places.Read(dy) * ProductOfOthers(added, {places.Read(all.nonzero), places.Read(all.zeros)})};
}

// Equal winners share the gradient evenly.
Pair ExtremeGradients(const Places& places, Value base, Value updates, Value y, Value dy) {
  const Value base_wins = Cast(Equal(base, y), dy.dtype());
  const Value update_wins = Cast(Equal(updates, places.Read(y)), dy.dtype());
  const Value share = dy / places.Write(ScatterMode::kAdd, base_wins, update_wins);
  return {share * base_wins, places.Read(share) * update_wins};
}

Pair ScatterGradients(const op::Scatter& scatter, const Backward& node) {
  const Places places{scatter.gather, node.inputs[1]};
  const Value base = node.inputs[0];
  const Value updates = node.inputs[2];
  switch (scatter.mode) {
    case ScatterMode::kReplace:
      return ReplaceGradients(places, base, updates, node.dy);
    case ScatterMode::kAdd:
      return {node.dy, places.Read(node.dy)};
    case ScatterMode::kMul:
      return ProductGradients(places, base, updates, node.dy);
    default:
      return ExtremeGradients(places, base, updates, node.outputs[0], node.dy);
  }
}

void ScatterGradient(const op::Scatter& scatter, Backward& node) {
  const auto [of_base, of_updates] = ScatterGradients(scatter, node);
  if (node.Wants(0)) node.Give(0, of_base);
  if (node.Wants(2)) node.Give(2, of_updates);
}

}  // namespace

void AddIndexingGradients(GradientRules& rules) { rules.Add(GatherGradient, ScatterGradient); }

}  // namespace snugfit
