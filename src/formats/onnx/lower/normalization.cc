#include "formats/layers/normalization.h"

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/onnx/operators.h"
#include "formats/onnx/views.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/normalize.h"
#include "graph/ops/reduce.h"

namespace snugfit::onnx {
namespace {

float Epsilon(const Call& call) { return call.Float("epsilon", 1e-5F); }

Value BatchNormalization(const Call& call) {
  const Value x = call.Input(0);
  const auto normalize = [&](Value channels_last) {
    const auto vector = [&](int slot) { return Reshape(call.Input(slot), {-1}); };
    const Values operands = {vector(1), vector(2), vector(3), vector(4)};
    return BatchNorm(channels_last, operands[0], operands[1], operands[2], operands[3],
                     Epsilon(call));
  };
  // Without "spatial" each element of a sample is a channel, and a vector has a single one.
  if (!call.Flag("spatial", true) || x.rank() == 1) {
    return Reshape(normalize(Reshape(x, {x.dim(0), -1})), x.shape());
  }
  return MoveAxis(normalize(MoveAxis(x, 1, -1)), -1, 1);
}

Value NormalizeGroups(const Call& call, int64_t groups, Value scale, Value shift) {
  return MoveAxis(GroupNorm(MoveAxis(call.Input(0), 1, -1), groups, scale, shift, Epsilon(call)),
                  -1, 1);
}

// The only reader of the node's first output, if that is an `op`.
std::optional<Use> SoleReader(const Model& model, const StoredNode& node, std::string_view op) {
  if (node.outputs.empty() || node.outputs[0].variable == kNone) return std::nullopt;
  const std::vector<Use>& uses = model.variables[node.outputs[0].variable].uses;
  if (uses.size() != 1 || model.nodes[uses[0].node].op != op) return std::nullopt;
  return uses[0];
}

// Marks the stored operands of a Reshape, Mul and Add that follow the node.
void MarkFollowingScaleAndShift(const Call& call) {
  const Model& model = call.importer().model();
  std::optional<Use> use = SoleReader(model, call.node(), "Reshape");
  for (const std::string_view op : {"Mul", "Add"}) {
    if (use) use = SoleReader(model, model.nodes[use->node], op);
    const std::optional<Source> source =
        use ? FindSource(model, {use->node, 1 - use->slot}) : std::nullopt;
    if (source) MarkWeight(call.importer().Load(source->tensor), WeightKind::kNormalization);
  }
}

bool IsFilledWith(const Call& call, int slot, float number) {
  const std::optional<Array> constant = ReadConstant(call.graph().tensors[call.Input(slot).id()]);
  return constant && std::ranges::all_of(constant->ToVector<float>(),
                                         [&](float element) { return element == number; });
}

// PyTorch writes a group normalisation as an instance normalisation of an image reshaped to
// [N, groups, -1]. Its own scale and shift are placeholders, and the real ones follow it.
std::optional<Value> MatchGroupNormalization(const Call& call) {
  const Value groups = call.Input(0);
  if (groups.rank() != 3 || groups.ProducedBy<op::Reshape>() == nullptr ||
      !SoleReader(call.importer().model(), call.node(), "Reshape") || !IsFilledWith(call, 1, 1) ||
      !IsFilledWith(call, 2, 0)) {
    return std::nullopt;
  }
  const Value image = groups.operand(0);
  if (image.rank() < 2 || image.dim(0) != groups.dim(0) || groups.dim(1) == 0 ||
      image.dim(1) % groups.dim(1) != 0) {
    return std::nullopt;
  }
  MarkFollowingScaleAndShift(call);
  const Value y = StandardizeGroups(MoveAxis(image, 1, -1), groups.dim(1), Epsilon(call));
  return Reshape(MoveAxis(y, -1, 1), groups.shape());
}

Value InstanceNormalization(const Call& call) {
  if (const std::optional<Value> y = MatchGroupNormalization(call)) return *y;
  return NormalizeGroups(call, call.Input(0).dim(1), call.Input(1), call.Input(2));
}

Value GroupNormalization(const Call& call) {
  // Opset 18 has a scale and a shift for each group; opset 21 has them for each channel.
  const auto for_each_channel = [&](int slot) {
    const Value given = call.Input(slot);
    const int64_t repeats = call.Input(0).dim(1) / std::max<int64_t>(given.dim(0), 1);
    return Reshape(Tile(Unsqueeze(given, {1}), {1, repeats}), {-1});
  };
  const Value scale = for_each_channel(1);
  return NormalizeGroups(call, call.Int("num_groups"), scale, for_each_channel(2));
}

Value NormalizeRows(const Call& call, NormKind kind) {
  for (const int slot : {1, 2}) {
    if (call.HasInput(slot)) MarkWeight(call.Input(slot), WeightKind::kNormalization);
  }
  return Normalize(kind, call.Input(0), Epsilon(call), call.Input(1), call.OptionalInput(2),
                   call.Int("axis", -1));
}

Values LayerNormalization(const Call& call) {
  const Value y = NormalizeRows(call, NormKind::kLayer);
  if (!call.Wants(1) && !call.Wants(2)) return {y};
  const Value x = call.Input(0);
  Shape axes;
  for (int axis = call.Axis(x.rank(), -1); axis < x.rank(); ++axis) axes.push_back(axis);
  const Value mean = Reduce(ReduceKind::kMean, x, axes, /*keep_axes=*/true);
  const Value centered = x - mean;
  const Value variance = Reduce(ReduceKind::kMean, centered * centered, axes, /*keep_axes=*/true);
  return {y, mean, Unary(UnaryKind::kRsqrt, variance + Epsilon(call))};
}

Value MeanVarianceNormalization(const Call& call) {
  // The operator adds 1e-9 to the standard deviation.
  return Standardize(call.Input(0), call.Ints("axes", {0, 2, 3}), 1e-18F);
}

Value Lrn(const Call& call) {
  const int64_t size = call.Int("size");
  if (size < 1) Reject("its size is {}, but must be positive", size);
  const Value y = LocalResponseNorm(MoveAxis(call.Input(0), 1, -1), (size - 1) / 2, size / 2,
                                    call.Float("bias", 1), call.Float("alpha", 1e-4F) / size,
                                    call.Float("beta", 0.75F));
  return MoveAxis(y, -1, 1);
}

Value LpNormalization(const Call& call) {
  // The bound only keeps a vector of zeros at zero. Its square is still a normal float.
  return LpNormalize(call.Input(0), call.Int("p", 2), call.Int("axis", -1), 1e-18F);
}

constexpr OperatorRule kNormalizationRules[] = {
    {"BatchNormalization", BatchNormalization},
    {"GroupNormalization", GroupNormalization},
    {"InstanceNormalization", InstanceNormalization},
    {"LayerNormalization", LayerNormalization},
    {"LpNormalization", LpNormalization},
    {"LRN", Lrn},
    {"MeanVarianceNormalization", MeanVarianceNormalization},
    {"RMSNormalization", +[](const Call& call) { return NormalizeRows(call, NormKind::kRms); }},
};

}  // namespace

OperatorRules NormalizationRules() { return kNormalizationRules; }

}  // namespace snugfit::onnx
