#include "passes/narrow_weights.h"

#include <map>
#include <tuple>
#include <utility>

#include "graph/ops/indexing.h"
#include "graph/ops/integer.h"
#include "graph/ops/movement.h"
#include "graph/rewrite.h"
#include "passes/pattern.h"

namespace snugfit {
namespace {

// Up to here, converting the weights for each row is quicker than converting and packing them once.
constexpr int64_t kFewRows = 4;
// A block stays in the second-level cache, but has whole panels for any instruction set.
constexpr int64_t kBlockWeights = 64 * 1024;
constexpr int64_t kBlockOutputs = 192;

// The dequantised form of a constant that is narrower than floats.
class NarrowConstant {
 public:
  static std::optional<NarrowConstant> Match(Value reals) {
    if (reals.ProducedBy<op::Dequantize>() == nullptr &&
        reals.ProducedBy<op::DequantizeBlocks>() == nullptr) {
      return std::nullopt;
    }
    const bool narrow =
        reals.graph().tensors[StoredForm(reals).id()].kind == TensorKind::kConstant &&
        SizeOf(reals.operand(0).dtype()) <= 2 && reals.rank() > 1 && reals.type().elements() > 0;
    return narrow ? std::optional(NarrowConstant(reals)) : std::nullopt;
  }

  Value stored() const { return stored_; }

  // A new node, for some places on the first axis.
  Value Rows(Range rows) const {
    Op op = op_;
    if (HasScalesAlong(0)) {
      op::Dequantize some = *op_.As<op::Dequantize>();
      const auto keep = [&](auto& all) { all = {&all[rows.begin], &all[rows.begin] + rows.count}; };
      keep(some.quantization.scales);
      keep(some.quantization.zero_points);
      op = some;
    }
    Graph& graph = stored_.graph();
    const Value reals = graph.ApplyOne(op, {Slice(stored_, 0, rows)});
    graph.tensors[reals.id()].role = Role::kLayerScope;
    return reals;
  }

  std::optional<op::NarrowDense> AsDense() const {
    if (const auto* blocks = op_.As<op::DequantizeBlocks>()) return {{{}, blocks->format}};
    if (!IsPlainInt8() || stored_.dim(-1) < op::NarrowDense::kMinDepth) return std::nullopt;
    return {{op_.As<op::Dequantize>()->quantization.scales}};
  }

  // A depthwise layer does too little with each element to pay for rounding it.
  std::optional<op::HybridConv> AsHybrid(const op::Conv& conv) const {
    const auto* dequantize = op_.As<op::Dequantize>();
    if (dequantize == nullptr || !dequantize->hybrid || !IsPlainInt8() || conv.groups > 1 ||
        stored_.type().elements() > op::IntegerConv::kMaxDepth * stored_.dim(0)) {
      return std::nullopt;
    }
    return {{conv, dequantize->quantization}};
  }

  std::optional<Value> Gathered(const op::Gather& gather, Value indices) const {
    if (gather.axis != 0) return std::nullopt;
    Graph& graph = stored_.graph();
    const Value rows = graph.ApplyOne(gather, {stored_, indices});
    if (!HasScalesAlong(0)) return graph.ApplyOne(op_, {rows});
    const Quantization& quantization = op_.As<op::Dequantize>()->quantization;
    const auto picked = [&](const auto& of_each_row) {
      Shape column(stored_.rank(), 1);
      column[0] = stored_.dim(0);
      const Value all = graph.AddConstant(Array(column, of_each_row).Cast(DType::kFloat32));
      return graph.ApplyOne(gather, {all, indices});
    };
    Value steps = Dequantize(rows, {{1}, {0}});
    if (!IsSymmetric()) steps = steps - picked(quantization.zero_points);
    return steps * picked(quantization.scales);
  }

 private:
  explicit NarrowConstant(Value reals) : op_(ProducerOf(reals).op), stored_(reals.operand(0)) {}

  bool HasScalesAlong(int axis) const {
    const auto* dequantize = op_.As<op::Dequantize>();
    return dequantize != nullptr && !dequantize->quantization.per_tensor() &&
           dequantize->quantization.axis + stored_.rank() == axis;
  }
  bool IsSymmetric() const {
    return std::ranges::all_of(op_.As<op::Dequantize>()->quantization.zero_points,
                               [](int32_t zero_point) { return zero_point == 0; });
  }

  // Symmetric, with a scale for all outputs or for each.
  bool IsPlainInt8() const {
    return stored_.dtype() == DType::kInt8 && IsSymmetric() &&
           (op_.As<op::Dequantize>()->quantization.per_tensor() || HasScalesAlong(0));
  }

  Op op_;
  Value stored_;
};

class WeightWidener {
 public:
  explicit WeightWidener(Graph& graph)
      : graph_(graph), trains_(std::ranges::any_of(graph.tensors, [](const Tensor& tensor) {
          return tensor.kind == TensorKind::kTrainable;
        })) {}

  // A new value, which nothing reads yet.
  std::optional<Value> Rewrite(const Node& node) {
    Values inputs = graph_.values(node.inputs);
    if (const auto* gather = node.op.As<op::Gather>()) {
      const std::optional<NarrowConstant> table = NarrowConstant::Match(inputs[0]);
      return table ? table->Gathered(*gather, inputs[1]) : std::nullopt;
    }
    const auto* gradient = node.op.As<op::ConvInputGrad>();
    const op::Conv* conv = gradient != nullptr ? &gradient->conv : node.op.As<op::Conv>();
    const auto weights = conv != nullptr ? NarrowConstant::Match(inputs[1]) : std::nullopt;
    if (!weights || inputs[0].type().elements() == 0) return std::nullopt;

    if (const auto hybrid =
            trains_ || gradient != nullptr ? std::nullopt : weights->AsHybrid(*conv)) {
      inputs[1] = weights->stored();
      return OnRoundedInput(*hybrid, inputs);
    }
    if (gradient == nullptr && conv->window == Window{} && conv->groups == 1 &&
        inputs[0].type().elements() <= kFewRows * inputs[0].dim(-1)) {
      if (const std::optional<op::NarrowDense> dense = weights->AsDense()) {
        inputs[1] = weights->stored();
        return graph_.ApplyOne(*dense, inputs);
      }
    }
    const int64_t outputs = inputs[1].dim(0);
    const int64_t depth = inputs[1].type().elements() / outputs;
    const int64_t block =
        std::max<int64_t>(kBlockWeights / depth / kBlockOutputs, 1) * kBlockOutputs;
    if (conv->groups == 1 && outputs > block) {
      return InBlocks(node.op, inputs, *weights, block);
    }
    // The steps of a recurrent layer share one copy.
    const std::tuple key(inputs[1].id(), node.origin.index,
                         graph_.current_role == Role::kActivation);
    if (!copies_.contains(key)) copies_.emplace(key, weights->Rows({0, outputs}));
    inputs[1] = copies_.at(key);
    return graph_.ApplyOne(node.op, inputs);
  }

 private:
  // Each sample has its own scale, and so no say in another's result.
  Value OnRoundedInput(op::HybridConv layer, Values inputs) {
    Value x = inputs[0];
    int64_t run = x.dim(-1);
    if (!layer.conv.dense) {
      Shape before(x.rank());
      Shape after(x.rank());
      for (int axis = 0; axis < 2; ++axis) {
        before[x.rank() - 3 + axis] = std::exchange(layer.conv.window[axis].pad_before, 0);
        after[x.rank() - 3 + axis] = std::exchange(layer.conv.window[axis].pad_after, 0);
      }
      x = Pad(x, before, after);
      run *= x.dim(-3) * x.dim(-2);
    }
    const std::pair key(x.id(), run);
    if (!rounded_.contains(key)) rounded_.emplace(key, graph_.Apply(op::QuantizeRuns{run}, {x}));
    inputs[0] = rounded_.at(key)[0];
    inputs.insert(inputs.begin() + 2, rounded_.at(key)[1]);
    return graph_.ApplyOne(layer, inputs);
  }

  // Blocks of output channels lie side by side in the result, and add up in the input's gradient.
  Value InBlocks(const Op& op, const Values& inputs, const NarrowConstant& weights, int64_t block) {
    const bool is_gradient = op.As<op::ConvInputGrad>() != nullptr;
    Values parts;
    for (int64_t first = 0, outputs = inputs[1].dim(0); first < outputs; first += block) {
      const Range channels{first, std::min(block, outputs - first)};
      Values some = inputs;
      if (is_gradient) some[0] = Slice(inputs[0], -1, channels);
      some[1] = weights.Rows(channels);
      if (some.size() > 2) some[2] = Slice(inputs[2], 0, channels);
      parts.push_back(graph_.ApplyOne(op, some));
      if (is_gradient && parts.size() > 1) parts = {parts[0] + parts[1]};
    }
    return Concat(parts, -1);
  }

  Graph& graph_;
  bool trains_;
  std::map<std::pair<TensorId, int64_t>, Values> rounded_;
  std::map<std::tuple<TensorId, int, bool>, Value> copies_;
};

}  // namespace

void KeepWeightsNarrow(Graph& graph) {
  const auto widens = [&](const Node& node) {
    return !node.outputs.empty() && NarrowConstant::Match(graph.value(node.outputs[0]));
  };
  if (std::ranges::none_of(graph.nodes, widens)) return;
  WeightWidener widener(graph);
  for (Node& node : std::exchange(graph.nodes, {})) {
    graph.current_origin = node.origin;
    if (!node.outputs.empty()) graph.current_role = graph.tensors[node.outputs[0]].role;
    if (widener.Rewrite(node)) {
      graph.nodes.back().outputs = node.outputs;
    } else {
      graph.nodes.push_back(std::move(node));
    }
    for (const TensorId output : graph.nodes.back().outputs) {
      graph.tensors[output].producer = static_cast<int>(graph.nodes.size() - 1);
    }
  }
  graph.current_origin = {};
  graph.current_role = Role::kActivation;
  Prune(graph);
}

}  // namespace snugfit
