#include "graph/ops/indexing.h"

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/onnx/operators.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit::onnx {
namespace {

ScatterMode ModeOf(const Call& call) {
  return call.Choice<ScatterMode>("reduction", {{"none", ScatterMode::kReplace},
                                                {"add", ScatterMode::kAdd},
                                                {"mul", ScatterMode::kMul},
                                                {"min", ScatterMode::kMin},
                                                {"max", ScatterMode::kMax}});
}

Value LowerGather(const Call& call) {
  const Value x = call.Input(0);
  const Value indices = call.Input(1);
  const int axis = call.Axis(x.rank(), 0);
  // This is how exporters write x[:, 0], which a slice does without copying.
  if (indices.rank() == 0 && call.ConstantScalar(1)) {
    const int64_t index = call.InputInt(1);
    return Take(x, axis, index < 0 ? index + x.dim(axis) : index);
  }
  return Gather(x, indices, axis);
}

Value LowerGatherElements(const Call& call) {
  return GatherElements(call.Input(0), call.Input(1), call.Int("axis", 0));
}

Value LowerGatherNd(const Call& call) {
  return GatherNd(call.Input(0), call.Input(1), call.Int("batch_dims", 0));
}

Value LowerScatterElements(const Call& call) {
  return ScatterElements(call.Input(0), call.Input(1), call.Input(2), call.Int("axis", 0),
                         ModeOf(call));
}

Value LowerScatterNd(const Call& call) {
  return ScatterNd(call.Input(0), call.Input(1), call.Input(2), ModeOf(call));
}

// Writes new positions into a cache of keys or values.
Value TensorScatter(const Call& call) {
  const Value cache = call.Input(0);
  const Value update = call.Input(1);
  const int axis = call.Axis(cache.rank(), -2);
  const Value starts = call.HasInput(2) ? Reshape(call.Input(2), {-1, 1}) : call.Constant(0);
  Value positions = starts + Iota(call.graph(), update.dim(axis));
  if (call.Choice<bool>("mode", {{"linear", false}, {"circular", true}})) {
    positions = Binary(BinaryKind::kFloorMod, positions, call.Constant(cache.dim(axis)));
  }
  positions = Broadcast(positions, {cache.dim(0), update.dim(axis)});
  return Scatter(cache, positions, update, axis, ScatterMode::kReplace, /*batch_axes=*/1);
}

Value ReverseSequence(const Call& call) {
  return ReverseSequences(call.Input(0), call.Input(1), call.Int("time_axis", 0),
                          call.Int("batch_axis", 1));
}

constexpr OperatorRule kIndexingRules[] = {
    {"Gather", LowerGather},           {"GatherElements", LowerGatherElements},
    {"GatherND", LowerGatherNd},       {"ReverseSequence", ReverseSequence},
    {"Scatter", LowerScatterElements}, {"ScatterElements", LowerScatterElements},
    {"ScatterND", LowerScatterNd},     {"TensorScatter", TensorScatter},
};

}  // namespace

OperatorRules IndexingRules() { return kIndexingRules; }

}  // namespace snugfit::onnx
