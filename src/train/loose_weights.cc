#include "train/loose_weights.h"

#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/normalize.h"

namespace snugfit {
namespace {

// What has last happened to a value, rearranging aside.
struct Stage {
  enum Kind : uint8_t { kOther, kLayer, kRoot, kNormalized, kScaled };

  Kind kind = kOther;
  int64_t channels = 0;      // of the layer, or of the scale
  TensorId scale = -1;       // for kScaled
  bool after_layer = false;  // at any distance
};

bool IsVector(Value value) { return std::ranges::count(value.shape(), 1) == value.rank() - 1; }

bool Rearranges(const Op& op) {
  return op.As<op::Reshape>() != nullptr || op.As<op::Transpose>() != nullptr ||
         op.As<op::Slice>() != nullptr;
}

class Marker {
 public:
  explicit Marker(Graph& graph)
      : graph_(graph), varies_(DependsOnInputs(graph)), stages_(graph.tensors.size()) {}

  void Visit(const Node& node) {
    if (node.outputs.empty() || !varies_[node.outputs[0]]) return;
    Stage stage = StageAfter(node);
    stage.after_layer =
        stage.kind == Stage::kLayer ||
        std::ranges::any_of(node.inputs, [&](TensorId id) { return stages_[id].after_layer; });
    stages_[node.outputs[0]] = stage;
  }

 private:
  Stage StageAfter(const Node& node) {
    const Op& op = node.op;
    if (Rearranges(op)) return stages_[node.inputs[0]];
    if (op.As<op::Conv>() != nullptr || op.As<op::ConvInputGrad>() != nullptr) {
      return {Stage::kLayer, graph_.value(node.outputs[0]).dim(-1)};
    }
    if (op.As<op::Normalize>() != nullptr) return {Stage::kNormalized};
    if (const auto* unary = op.As<op::Unary>()) {
      const bool is_root = unary->kind == UnaryKind::kRsqrt || unary->kind == UnaryKind::kSqrt;
      if (!is_root || !FollowsEpsilon(node)) return {};
      return {unary->kind == UnaryKind::kRsqrt ? Stage::kNormalized : Stage::kRoot};
    }
    const auto* binary = op.As<op::Binary>();
    if (binary == nullptr) return {};
    const TensorId a = node.inputs[0];
    const TensorId b = node.inputs[1];
    if (varies_[a] && varies_[b]) return Combine(binary->kind, stages_[a], stages_[b]);
    return WithConstant(binary->kind, stages_[varies_[a] ? a : b],
                        graph_.value(varies_[a] ? b : a));
  }

  // A normalisation takes the root of a variance plus a number.
  bool FollowsEpsilon(const Node& root) const {
    const Value sum = graph_.value(root.inputs[0]);
    const auto* add = sum.ProducedBy<op::Binary>();
    return add != nullptr && add->kind == BinaryKind::kAdd &&
           varies_[sum.operand(0).id()] != varies_[sum.operand(1).id()];
  }

  static Stage Combine(BinaryKind kind, const Stage& a, const Stage& b) {
    if (kind == BinaryKind::kDiv && b.kind == Stage::kRoot) return {Stage::kNormalized};
    if (kind == BinaryKind::kAdd && a.kind == Stage::kLayer && b.kind == Stage::kLayer) return a;
    const Stage& later = a.kind > b.kind ? a : b;
    return kind == BinaryKind::kMul && later.kind >= Stage::kNormalized ? later : Stage{};
  }

  Stage WithConstant(BinaryKind kind, const Stage& before, Value constant) {
    const int64_t size = constant.type().elements();
    if (size < 2) return {};
    if (kind == BinaryKind::kMul) {
      // A lone scale may be a window or a mask. It takes a normalisation, or a shift, to tell.
      if (before.kind == Stage::kNormalized) {
        MarkWeight(constant, WeightKind::kNormalization);
      } else if (!before.after_layer || !IsVector(constant)) {
        return {};
      }
      return {Stage::kScaled, size, constant.id()};
    }
    if (kind != BinaryKind::kAdd && kind != BinaryKind::kSub) return {};
    if (before.kind == Stage::kLayer && size == before.channels && IsVector(constant)) {
      MarkWeight(constant, WeightKind::kBias);
    } else if (before.kind == Stage::kScaled && size == before.channels) {
      MarkWeight(graph_.value(before.scale), WeightKind::kNormalization);
      MarkWeight(constant, WeightKind::kNormalization);
    }
    return {};
  }

  Graph& graph_;
  std::vector<bool> varies_;
  std::vector<Stage> stages_;
};

}  // namespace

void MarkLooseWeights(Graph& graph) {
  Marker marker(graph);
  for (const Node& node : graph.nodes) marker.Visit(node);
}

}  // namespace snugfit
