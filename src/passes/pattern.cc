#include "passes/pattern.h"

#include <cmath>

#include "base/fail.h"
#include "graph/ops/movement.h"
#include "graph/rewrite.h"

namespace snugfit {
namespace {

std::optional<double> FixedNumber(const Tensor& tensor) {
  if (!tensor.parameter || tensor.kind != TensorKind::kConstant ||
      tensor.parameter->kind != WeightKind::kNone || tensor.type.elements() != 1) {
    return std::nullopt;
  }
  const std::optional<Array> array = ReadConstant(tensor);
  if (!array) return std::nullopt;
  return array->ToVector<double>()[0];
}

// The one element that `slice` takes from a constant that could be a shape.
std::optional<double> PickedSize(const Tensor& sizes, const op::Slice& slice) {
  if (IsFloat(sizes.type.dtype) || sizes.type.rank() != 1 ||
      sizes.type.elements() > Graph::kMaxRank) {
    return std::nullopt;
  }
  const std::optional<Array> array = ReadConstant(sizes);
  if (!array) return std::nullopt;
  return array->ToVector<double>()[slice.region[0].begin];
}

}  // namespace

Facts::Facts(const Graph& graph) {
  LearnTensors(graph);
  for (const Node& node : graph.nodes) LearnNode(graph, node);
  for (const TensorId output : graph.outputs) ++of_[output].uses;
}

void Facts::LearnTensors(const Graph& graph) {
  for (size_t id = of_.size(); id < graph.tensors.size(); ++id) {
    const Tensor& tensor = graph.tensors[id];
    of_.push_back({.constant = tensor.parameter.has_value(), .number = FixedNumber(tensor)});
  }
}

void Facts::LearnNode(const Graph& graph, const Node& node) {
  for (const TensorId input : node.inputs) ++of_[input].uses;
  if (!std::ranges::all_of(node.inputs, [&](TensorId id) { return of_[id].constant; })) return;
  for (const TensorId output : node.outputs) {
    of_[output].constant = true;
    if (graph.tensors[output].type.elements() == 1) of_[output].number = Evaluate(graph, node);
  }
}

// Knows the arithmetic by which exporters derive a scale from a size.
std::optional<double> Facts::Evaluate(const Graph& graph, const Node& node) const {
  if (node.inputs.empty()) return std::nullopt;
  if (const auto* slice = node.op.As<op::Slice>())
    return PickedSize(graph.tensors[node.inputs[0]], *slice);
  const std::optional<double> a = of_[node.inputs.front()].number;
  const std::optional<double> b = of_[node.inputs.back()].number;
  if (!a || !b) return std::nullopt;
  if (node.op.As<op::Reshape>() != nullptr) return a;
  const DType dtype = graph.tensors[node.outputs[0]].type.dtype;
  if (dtype != DType::kFloat32 && dtype != DType::kFloat64) return std::nullopt;
  if (node.op.As<op::Cast>() != nullptr) return a;
  const auto* unary = node.op.As<op::Unary>();
  if (unary != nullptr && unary->kind == UnaryKind::kSqrt) return std::sqrt(*a);
  const auto* binary = node.op.As<op::Binary>();
  if (binary != nullptr && binary->kind == BinaryKind::kDiv) return *a / *b;
  return std::nullopt;
}

// Keeps the facts up to date as nodes are replaced.
class PatternRewriter {
 public:
  PatternRewriter(Graph& graph, const Pattern& pattern)
      : graph_(graph), pattern_(pattern), facts_(graph) {}

  std::optional<Values> Rewrite(const Node& node, const Values& inputs) {
    if (node.outputs.size() != 1) return std::nullopt;
    const TensorId output = node.outputs[0];
    if (graph_.tensors[output].type.dtype != DType::kFloat32) return std::nullopt;

    const size_t first_new = graph_.nodes.size();
    const std::optional<Value> replacement = pattern_({node.op, inputs, facts_});
    facts_.LearnTensors(graph_);
    if (!replacement) return std::nullopt;
    Ensure(replacement->type() == graph_.tensors[output].type, "a pattern keeps the type");
    for (size_t i = first_new; i < graph_.nodes.size(); ++i)
      facts_.LearnNode(graph_, graph_.nodes[i]);
    for (const TensorId input : node.inputs) --facts_.of_[input].uses;
    facts_.of_[replacement->id()].uses += facts_.of_[output].uses;
    return Values{*replacement};
  }

 private:
  Graph& graph_;
  const Pattern& pattern_;
  Facts facts_;
};

void RewritePattern(Graph& graph, const Pattern& pattern) {
  PatternRewriter rewriter(graph, pattern);
  RewriteNodes(graph, [&](const Node& node, const Values& inputs) {
    return rewriter.Rewrite(node, inputs);
  });
}

const Node& ProducerOf(Value value) {
  return value.graph().nodes[value.graph().tensors[value.id()].producer];
}

void KeepReader(Value constant, const NodeOrigin& reader) {
  const TensorId parameter = StoredForm(constant).id();
  constant.graph().current_origin.fused_readers.emplace_back(parameter, reader.ReaderOf(parameter));
}

std::optional<Value> MatchUnary(UnaryKind kind, Value value) {
  const auto* unary = value.ProducedBy<op::Unary>();
  if (unary == nullptr || unary->kind != kind) return std::nullopt;
  return value.operand(0);
}

std::optional<Operands> MatchBinary(BinaryKind kind, Value value) {
  const auto* binary = value.ProducedBy<op::Binary>();
  if (binary == nullptr || binary->kind != kind) return std::nullopt;
  return Operands{value.operand(0), value.operand(1)};
}

std::optional<Operands> MatchBinary(BinaryKind kind, const Site& site) {
  const auto* binary = site.op.As<op::Binary>();
  if (binary == nullptr || binary->kind != kind) return std::nullopt;
  return Operands{site.inputs[0], site.inputs[1]};
}

Scaled StripFactors(Value value, const Facts& facts) {
  constexpr int kMaxFactors = 4;  // keeps a pass linear on a long chain of them
  const auto product = [&](Value other, Value number) -> std::optional<Scaled> {
    const std::optional<double> factor = facts.Number(number);
    return factor ? std::optional(Scaled{other, *factor}) : std::nullopt;
  };
  Scaled scaled{value};
  for (int count = 0; count < kMaxFactors; ++count) {
    std::optional<Scaled> step = EitherWay(MatchBinary(BinaryKind::kMul, scaled.value), product);
    if (const auto quotient = MatchBinary(BinaryKind::kDiv, scaled.value)) {
      step = product(quotient->a, quotient->b);
      if (step) step->factor = 1 / step->factor;
    }
    if (!step) break;
    scaled = {step->value, scaled.factor * step->factor};
  }
  return scaled;
}

bool IsChannelVector(Value vector, Value x, const Facts& facts) {
  return facts.IsConstant(vector) && x.rank() > 0 && vector.dim(-1) == x.dim(-1) &&
         vector.type().elements() == x.dim(-1);
}

Value WithoutReshape(Value x) { return x.ProducedBy<op::Reshape>() != nullptr ? x.operand(0) : x; }

}  // namespace snugfit
