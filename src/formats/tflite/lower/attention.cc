#include <cmath>

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/tflite/operators.h"
#include "graph/ops/attention.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"

namespace snugfit::tflite {
namespace {

// Rotates pairs along the last axis. GPT-NeoX pairs its two halves, and GPT-J neighbours.
Value Rotate(Value x, Value sines, Value cosines, fb::RopeMode mode) {
  if (mode != fb::RopeMode::GPT_NEOX && mode != fb::RopeMode::GPT_J) {
    Reject("mode {} is not supported", static_cast<int>(mode));
  }
  const int64_t half = x.dim(-1) / 2;
  const Value pairs =
      Reshape(x, mode == fb::RopeMode::GPT_NEOX ? Shape{-1, 2, half} : Shape{-1, 2, 1});
  const Values parts = Split(pairs, 1, {1, 1});
  const Value turned = Reshape(Concat({-parts[1], parts[0]}, 1), x.shape());
  const Value straight = x * cosines;
  return straight + turned * sines;
}

Value Rope(const Operation& op) {
  return Rotate(op.Input(0), op.Input(1), op.Input(2), op.Options<fb::RoPEOptions>().mode());
}

// One token of a decoder: x [1, 1, heads * size] attends to caches [1, positions, heads, size],
// once its own key and value are in them.
Value DecodeToken(const Operation& op) {
  enum Slot {
    kX,
    kQuery,
    kKey,
    kValue,
    kOutput,
    kCosines,
    kSines,
    kMask,
    kKeys,
    kValues,
    kPosition
  };
  const Value x = op.Input(kX);
  const Value cache = op.Input(kKeys);
  if (cache.rank() != 4 || cache.dim(0) != 1 ||
      x.shape() != Shape{1, 1, cache.dim(2) * cache.dim(3)}) {
    Reject("its input {} is not one token for a cache of {}", ToString(x.shape()),
           ToString(cache.shape()));
  }
  const auto project = [&](Slot weights) {
    return Reshape(Dense(x, op.Input(weights), std::nullopt), {1, 1, cache.dim(2), cache.dim(3)});
  };
  const auto rotate = [&](Value heads) {
    return Rotate(heads, op.Input(kSines), op.Input(kCosines), fb::RopeMode::GPT_NEOX);
  };
  const auto store = [&](Slot slot, Value token) {
    const Value position = Reshape(op.Input(kPosition), {1});
    const Value updated = Scatter(op.Input(slot), position, token, 1, ScatterMode::kReplace);
    op.Overwrite(slot, updated);
    return updated;
  };
  const Value query = rotate(project(kQuery));
  const Value keys = store(kKeys, rotate(project(kKey)));
  const Value values = store(kValues, project(kValue));
  const op::Attention attention{.scale = 1 / std::sqrt(static_cast<float>(cache.dim(3)))};
  const Value mask = Reshape(op.Input(kMask), {1, 1, 1, cache.dim(1)});
  const Value mixed = op.graph().ApplyOne(attention, {query, keys, values, mask});
  return Dense(Reshape(mixed, x.shape()), op.Input(kOutput), std::nullopt);
}

constexpr OperatorRule kAttentionRules[] = {
    {fb::Builtin::ATTENTION, DecodeToken},
    {fb::Builtin::ROPE, Rope},
};

}  // namespace

OperatorRules AttentionRules() { return kAttentionRules; }

}  // namespace snugfit::tflite
