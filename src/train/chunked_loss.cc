#include "train/chunked_loss.h"

#include <map>
#include <utility>

#include "base/arithmetic.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/ops/softmax.h"
#include "graph/ops/top_k.h"
#include "graph/rewrite.h"

namespace snugfit {
namespace {

constexpr int64_t kChunkScores = 2 * kMiB;
// Each chunk reads the whole matrix, and transposes it for the gradient.
constexpr int64_t kLeastChunkRows = 64;

bool IsElementwise(const Op& op) {
  return op.As<op::Unary>() != nullptr || op.As<op::Clamp>() != nullptr ||
         op.As<op::Cast>() != nullptr || op.As<op::Binary>() != nullptr ||
         op.As<op::Select>() != nullptr;
}

// The dense layer that the scores come from, through what may scale or cap them.
std::optional<int> FindProjection(const Graph& graph, TensorId scores) {
  const TensorType& type = graph.tensors[scores].type;
  for (int index = graph.tensors[scores].producer; index >= 0;) {
    const Node& node = graph.nodes[index];
    if (const auto* conv = node.op.As<op::Conv>()) {
      const Shape& matrix = graph.tensors[node.inputs[1]].type.shape;
      const bool widens = conv->dense && matrix[0] == type.shape[1] && matrix[0] > matrix[1];
      return widens ? std::optional(index) : std::nullopt;
    }
    const auto wide = std::ranges::find(node.inputs, type.elements(), [&](TensorId id) {
      return graph.tensors[id].type.elements();
    });
    if (wide == node.inputs.end()) break;
    index = graph.tensors[*wide].producer;
  }
  return std::nullopt;
}

// Sorts the nodes into the section that is repeated for each chunk, and those before and after it.
// The section is the projection and all that reads a wide tensor: one with a row of classes.
class Chunker {
 public:
  Chunker(Graph& graph, int64_t rows, int64_t classes)
      : graph_(graph), rows_(rows), classes_(classes), stages_(graph.tensors.size()) {}

  // False if something needs the rows of a wide tensor together.
  bool Sort(int projection) {
    for (const Node& node : graph_.nodes) {
      Stage latest = Stage::kBefore;
      bool is_inside = &node == &graph_.nodes[projection];
      for (const TensorId input : node.inputs) {
        latest = std::max(latest, stages_[input]);
        is_inside |= stages_[input] == Stage::kWide;
      }
      if (is_inside && (latest == Stage::kAfter || !WorksByRow(node))) return false;
      for (const TensorId output : node.outputs) {
        stages_[output] = is_inside ? (IsWide(output) ? Stage::kWide : Stage::kNarrow)
                                    : (latest == Stage::kBefore ? latest : Stage::kAfter);
      }
      (is_inside ? section_ : latest == Stage::kBefore ? before_ : after_).push_back(node);
    }
    return std::ranges::none_of(graph_.outputs,
                                [&](TensorId id) { return stages_[id] == Stage::kWide; });
  }

  void Rebuild(int64_t chunks) && {
    graph_.nodes.clear();
    for (Node& node : before_) Append(std::move(node));
    std::map<TensorId, Values> parts;
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      const int64_t first = rows_ * chunk / chunks;
      const Range rows{first, rows_ * (chunk + 1) / chunks - first};
      for (const Node& node : section_) {
        graph_.current_origin = node.origin;
        const Value part = ApplyToRows(node, rows, parts);
        parts[node.outputs[0]].push_back(part);
      }
    }
    for (const Node& node : section_) {
      const TensorId whole = node.outputs[0];
      if (stages_[whole] == Stage::kWide) {
        graph_.tensors[whole] = {};
        continue;
      }
      const TensorId joined = Concat(parts[whole], 0).id();
      Append({op::Reshape{ShapeOf(whole)}, {joined}, {whole}, node.origin});
    }
    graph_.current_origin = {};
    for (Node& node : after_) Append(std::move(node));
    Prune(graph_);
  }

 private:
  enum class Stage : uint8_t { kBefore, kWide, kNarrow, kAfter };

  Shape ShapeOf(TensorId id) const { return graph_.tensors[id].type.shape; }
  int64_t RowsOf(TensorId id) const {
    const Shape shape = ShapeOf(id);
    return shape.empty() ? 1 : ElementCount(std::span(shape).first(shape.size() - 1));
  }
  bool IsWide(TensorId id) const { return RowsOf(id) == rows_ && ShapeOf(id).back() == classes_; }

  bool WorksByRow(const Node& node) const {
    const Op& op = node.op;
    if (const auto* reduce = op.As<op::Reduce>()) {
      return reduce->first + 1 == std::ssize(ShapeOf(node.inputs[0]));
    }
    if (op.As<op::CrossEntropy>() != nullptr || op.As<op::TopK>() != nullptr) return true;
    if (node.outputs.size() != 1 || !IsWide(node.outputs[0])) return false;
    if (IsElementwise(op)) {
      return std::ranges::all_of(
          node.inputs, [&](TensorId id) { return RowsOf(id) == rows_ || RowsOf(id) == 1; });
    }
    return op.As<op::Reshape>() != nullptr || op.As<op::Softmax>() != nullptr || section_.empty();
  }

  // Everything is a matrix here, whatever axes its rows had.
  Value ApplyToRows(const Node& node, Range rows, const std::map<TensorId, Values>& parts) {
    const auto rows_of = [&](TensorId id) {
      if (const auto part = parts.find(id); part != parts.end()) return part->second.back();
      const bool is_shared = IsElementwise(node.op) && RowsOf(id) == 1;
      const Value matrix = Reshape(graph_.value(id), {is_shared ? 1 : rows_, -1});
      return is_shared ? matrix : Slice(matrix, 0, rows);
    };
    Values inputs = graph_.values(node.inputs);
    const size_t by_row = node.op.As<op::Conv>() != nullptr ? 1 : inputs.size();
    for (size_t i = 0; i < by_row; ++i) inputs[i] = rows_of(node.inputs[i]);
    if (node.op.As<op::Reshape>() != nullptr) return inputs[0];
    if (const auto* reduce = node.op.As<op::Reduce>()) {
      return Reduce(reduce->kind, inputs[0], {1}, /*keep_axes=*/true);
    }
    if (node.op.As<op::CrossEntropy>() != nullptr) inputs[1] = Reshape(inputs[1], {-1});
    return Reshape(graph_.ApplyOne(node.op, inputs), {rows.count, -1});
  }

  void Append(Node node) {
    for (const TensorId output : node.outputs) {
      graph_.tensors[output].producer = static_cast<int>(graph_.nodes.size());
    }
    graph_.nodes.push_back(std::move(node));
  }

  Graph& graph_;
  int64_t rows_;
  int64_t classes_;
  std::vector<Stage> stages_;  // by tensor
  std::vector<Node> before_, section_, after_;
};

}  // namespace

bool ChunkLoss(Graph& graph, TensorId scores) {
  const int64_t rows = graph.value(scores).dim(0);
  const int64_t classes = graph.value(scores).dim(1);
  const int64_t chunks = rows / std::max(kLeastChunkRows, kChunkScores / classes);
  const std::optional<int> projection = FindProjection(graph, scores);
  if (chunks < 2 || !projection) return false;

  const std::vector<TensorId> outputs = graph.outputs;
  graph.current_origin = {.name = "loss"};
  std::ranges::replace(graph.outputs, scores,
                       graph.ApplyOne(op::TopK{}, {graph.value(scores)}).id());
  graph.current_origin = {};
  Chunker chunker(graph, rows, classes);
  if (!chunker.Sort(*projection)) {
    graph.outputs = outputs;
    Prune(graph);
    return false;
  }
  std::move(chunker).Rebuild(chunks);
  return true;
}

}  // namespace snugfit
