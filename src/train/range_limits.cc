#include "train/range_limits.h"

#include "graph/ops/conv.h"
#include "graph/ops/indexing.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "graph/ops/pool.h"
#include "graph/ops/reduce.h"
#include "graph/ops/resample.h"
#include "graph/ops/softmax.h"

namespace snugfit {
namespace {

constexpr Bounds kUnbounded = {-kInfinity, kInfinity};
constexpr Bounds kNotNegative = {0, kInfinity};

Bounds Within(const Bounds& x, float low, float high) {
  return {std::clamp(x.low, low, high), std::clamp(x.high, low, high)};
}

Bounds BoundsOfUnary(UnaryKind kind) {
  using enum UnaryKind;
  if (kind == kSigmoid) return {0, 1};
  if (kind == kTanh || kind == kErf) return {-1, 1};
  const bool positive = kind == kAbs || kind == kSqrt || kind == kRsqrt || kind == kExp;
  return positive ? kNotNegative : kUnbounded;
}

Bounds BoundsOfBinary(BinaryKind kind, const Bounds& a, const Bounds& b) {
  if (kind == BinaryKind::kAdd) return {a.low + b.low, a.high + b.high};
  if (kind == BinaryKind::kSub) return {a.low - b.high, a.high - b.low};
  if (kind == BinaryKind::kMax) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (kind == BinaryKind::kMin) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (kind == BinaryKind::kDiv && a.low >= 0 && b.low >= 0) return kNotNegative;
  if (kind != BinaryKind::kMul) return kUnbounded;
  Bounds product;
  for (const float x : {a.low, a.high}) {
    for (const float y : {b.low, b.high}) {
      if (x != 0 && y != 0) product.Include({x * y, x * y});
    }
  }
  return product;
}

// What is sure of each tensor's real values, whatever the inputs are and however weights train.
class SureBounds {
 public:
  explicit SureBounds(const Graph& graph) : graph_(graph), of_(graph.tensors.size(), kUnbounded) {}

  Bounds& operator[](TensorId id) { return of_[id]; }

  Bounds After(const Node& node) const {
    const Op& op = node.op;
    const Bounds x = of_[node.inputs[0]];
    if (const auto* clamp = op.As<op::Clamp>()) return Within(x, clamp->low, clamp->high);
    if (const auto* unary = op.As<op::Unary>()) return BoundsOfUnary(unary->kind);
    if (const auto* softmax = op.As<op::Softmax>()) return softmax->log ? kUnbounded : Bounds{0, 1};
    if (const auto* binary = op.As<op::Binary>()) {
      if (binary->kind == BinaryKind::kMul && IsSquare(node)) return kNotNegative;
      return BoundsOfBinary(binary->kind, x, of_[node.inputs[1]]);
    }
    if (const auto* dequantize = op.As<op::Dequantize>()) {
      const Tensor& integers = graph_.tensors[node.inputs[0]];
      const auto scalar = integers.type.elements() == 1 ? ReadConstant(integers) : std::nullopt;
      if (!scalar) return x;
      const float real = Dequantized(*scalar, dequantize->quantization).values<float>()[0];
      return {real, real};
    }
    if (const auto* reduce = op.As<op::Reduce>()) {
      if (reduce->kind != ReduceKind::kSum && reduce->kind != ReduceKind::kProd) return x;
      return x.low >= 0 ? kNotNegative : kUnbounded;
    }
    Bounds all = x;
    if (const auto* pad = op.As<op::Pad>()) {
      all.Include({static_cast<float>(pad->fill), static_cast<float>(pad->fill)});
    } else if (op.As<op::Concat>() != nullptr) {
      for (const TensorId input : node.inputs) all.Include(of_[input]);
    } else if (!PicksOrBlends(op)) {
      return kUnbounded;
    }
    return all;
  }

 private:
  static bool PicksOrBlends(const Op& op) {
    return op.As<op::Reshape>() != nullptr || op.As<op::Transpose>() != nullptr ||
           op.As<op::Slice>() != nullptr || op.As<op::Broadcast>() != nullptr ||
           op.As<op::Gather>() != nullptr || op.As<op::Pool>() != nullptr ||
           op.As<op::Resample>() != nullptr || op.As<op::Quantize>() != nullptr;
  }

  // Each operand may have its own Dequantize.
  bool IsSquare(const Node& product) const {
    const auto source = [&](TensorId id) {
      const int producer = graph_.tensors[id].producer;
      const bool converts =
          producer >= 0 && graph_.nodes[producer].op.As<op::Dequantize>() != nullptr;
      return converts ? graph_.nodes[producer].inputs[0] : id;
    };
    return source(product.inputs[0]) == source(product.inputs[1]);
  }

  const Graph& graph_;
  std::vector<Bounds> of_;
};

Bounds LimitsOf(const QuantizedTensor& tensor, const Bounds& sure) {
  if (tensor.is_weight || !tensor.quantization.per_tensor()) return kUnbounded;
  const Bounds range = tensor.RangeOfChannel(0);
  if (tensor.pin != Pin::kNone) return range;
  if (range.low != 0) return kUnbounded;
  // Quantisation-aware training follows a ReLU6 with a moving average, which stays short of 6.
  const bool was_relu6 = sure.low < 0 && range.high > 5.8F && range.high < 6.05F;
  return was_relu6 ? range : kNotNegative;
}

std::vector<bool> ReachesLayers(const Graph& graph) {
  std::vector<bool> reaches(graph.tensors.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->op.As<op::Conv>() != nullptr || node->op.As<op::MatMul>() != nullptr ||
        std::ranges::any_of(node->outputs, [&](TensorId id) { return reaches[id]; })) {
      for (const TensorId input : node->inputs) reaches[input] = true;
    }
  }
  return reaches;
}

}  // namespace

std::map<TensorId, op::Clamp> FindRangeLimits(const Graph& graph, const QuantizedTensors& tensors) {
  const std::vector<bool> reaches_layer = ReachesLayers(graph);
  SureBounds sure(graph);
  std::map<TensorId, op::Clamp> clamps;
  for (const Node& node : graph.nodes) {
    if (node.inputs.empty() || node.outputs.size() != 1) continue;
    const TensorId output = node.outputs[0];
    Bounds& bounds = sure[output] = sure.After(node);
    const auto* quantize = node.op.As<op::Quantize>();
    const QuantizedTensor* tensor = quantize != nullptr ? tensors.Find(quantize->origin) : nullptr;
    if (tensor == nullptr) continue;
    const auto [low, high] = LimitsOf(*tensor, bounds);
    // A sigmoid's range ends a step short of 1.
    const float slack = 1.5F * tensor->quantization.scales[0];
    if (bounds.low >= low - slack && bounds.high <= high + slack) continue;
    // Between layers a limit is an activation. Elsewhere what is cut off has to come back.
    clamps[output] = {low, high, tensor->pin == Pin::kInterface || !reaches_layer[output]};
    bounds = Within(bounds, low, high);
  }
  return clamps;
}

}  // namespace snugfit
