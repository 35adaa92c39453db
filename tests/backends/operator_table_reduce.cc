#include "backends/operator_table.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/normalize.h"
#include "graph/ops/reduce.h"
#include "graph/ops/softmax.h"
#include "graph/ops/top_k.h"

namespace snugfit {
namespace {

Value RandomReduce(TestGraph& g, ReduceKind kind, const TestGraph::Spread& spread) {
  Shape shape = RandomShape(g, 3, kind == ReduceKind::kProd ? 2 : 4);
  shape[g.Between(0, 2)] = IsFloat(spread.dtype) ? EdgyCount(g) : 5;
  const std::vector<int64_t> axes = {g.Between(-3, 2), g.Between(-3, 2)};
  const Value x = g.Input(shape, spread);
  return Reduce(kind, x, axes, g.Flip());
}

void AddReductions(OperatorTable& table) {
  using enum ReduceKind;
  for (const ReduceKind kind : {kSum, kMean, kMax, kMin, kProd}) {
    const std::string name = op::Reduce{kind}.Name();
    const TestGraph::Spread spread = {kind == kProd ? 0.9 : -1, 1.1};
    table.Add(name, [=](TestGraph& g) { return RandomReduce(g, kind, spread); }, 8);
    table.Add(name + " of int32",
              [=](TestGraph& g) { return RandomReduce(g, kind, {-2, 3, DType::kInt32}); });
    table.Add(name + " of float64",
              [=](TestGraph& g) { return RandomReduce(g, kind, {0.9, 1.1, DType::kFloat64}); });
    table.Add(name + " of short rows",
              [=](TestGraph& g) { return Reduce(kind, g.Input({2, 71, 3}, spread), {1}, true); });
    if (kind == kMean) continue;
    table.Add(name + " of nothing",
              [=](TestGraph& g) { return Reduce(kind, g.Input({2, 0, 3}), {1}, true); });
  }
  // Each way to share the work among threads, and more than one band.
  for (const Shape& shape : {Shape{1, 100'003, 1}, Shape{1, 33, 3041}, Shape{5, 263, 17}}) {
    table.Add("mean of " + ToString(shape),
              [=](TestGraph& g) { return Reduce(kMean, g.Input(shape), {1}, true); });
  }
  for (const ReduceKind kind : {kMax, kMin}) {
    table.Add("any and all", [=](TestGraph& g) {
      return Reduce(kind, g.Input({9, 2}, {0, 1, DType::kBool}), {1}, false);
    });
  }
  table.Add("product with zeros", [](TestGraph& g) {
    return Reduce(kProd, g.Input(Array({3, 3}, std::vector<float>{2, 3, 4, 0, 5, 6, 0, 7, 0})), {1},
                  false);
  });
  table.Add(
      "cumulative sum",
      [](TestGraph& g) {
        const Shape shape = RandomShape(g, 3, 6);
        const Value x =
            g.Input(shape, {-9, 9, g.Between(0, 3) == 0 ? DType::kInt32 : DType::kFloat32});
        const bool exclusive = g.Flip();
        const bool reverse = g.Flip();
        return CumSum(x, g.Between(0, 2), exclusive, reverse);
      },
      16);
}

void AddSelections(OperatorTable& table) {
  for (const Extreme extreme : {Extreme::kLargest, Extreme::kSmallest}) {
    table.Add(
        "top-k values",
        [=](TestGraph& g) {
          const Value x = g.Input({3, 21, 2});
          return TopK(extreme, x, g.Between(1, 21), 1).values;
        },
        3);
    table.Add("top-k with ties", [=](TestGraph& g) {
      return TopK(extreme, g.Input({60, 70}, {-9, 9, DType::kInt8}), 9).indices;
    });
    table.Add("arg-reduce",
              [=](TestGraph& g) { return ArgReduce(extreme, g.Input({4, 5, 3}), 1, false); });
  }
}

Value RandomNormalize(TestGraph& g, const Shape& shape, NormKind kind, int64_t weights) {
  const Value x = g.Input(shape, {1, 3});
  std::optional<Value> scale;
  std::optional<Value> shift;
  if (weights > 0) scale = g.Weights({shape.back()});
  if (weights > 1) shift = InputOrWeights(g, {shape.back()});
  return Normalize(kind, x, 0.01F, scale, shift);
}

void AddRowCases(OperatorTable& table) {
  for (const auto softmax : {Softmax, LogSoftmax}) {
    table.Add(
        "softmax",
        [=](TestGraph& g) {
          const Value x = g.Input({3, EdgyCount(g)}, {-5, 5});
          return softmax(x, g.Between(0, 3) == 0 ? 0 : 1);
        },
        8);
    table.Add("softmax of large logits",
              [=](TestGraph& g) { return softmax(g.Input({130, 37}, {5000, 5003}), 1); });
  }
  table.Add(
      "cross-entropy",
      [](TestGraph& g) {
        const Value logits = g.Input({4, 2 + EdgyCount(g)}, {-5, 5});
        const Value labels = g.Input(Array({4}, std::vector<int32_t>{2, kIgnoredLabel, 0, 1}));
        return g.graph.ApplyOne(op::CrossEntropy{}, {logits, labels});
      },
      4);
  for (const NormKind kind : {NormKind::kLayer, NormKind::kRms}) {
    const std::string name = op::Normalize{kind}.Name();
    for (const int weights : {0, 1, 2}) {
      table.Add(
          name,
          [=](TestGraph& g) { return RandomNormalize(g, {2, 3, EdgyCount(g)}, kind, weights); }, 4);
    }
    table.Add(name + " of long rows",
              [=](TestGraph& g) { return RandomNormalize(g, {7, 4099}, kind, 2); });
  }
}

}  // namespace

void AddReduceCases(OperatorTable& table) {
  AddReductions(table);
  AddSelections(table);
  AddRowCases(table);
}

}  // namespace snugfit
