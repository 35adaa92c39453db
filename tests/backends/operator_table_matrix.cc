#include "backends/operator_table.h"
#include "graph/ops/attention.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/matmul.h"

namespace snugfit {
namespace {

// `size` is rows, depth and columns.
Value RandomProduct(TestGraph& g, const Shape& batch, const Shape& size,
                    DType dtype = DType::kFloat32) {
  const auto operand = [&](int64_t rows, int64_t columns, bool transposed) {
    Shape shape = g.Flip() ? batch : RandomlyNarrowed(g, batch);
    shape.insert(shape.end(), {transposed ? columns : rows, transposed ? rows : columns});
    return dtype == DType::kFloat32 ? InputOrWeights(g, shape) : g.Input(shape, {-9, 9, dtype});
  };
  const bool transpose_a = g.Flip();
  const bool transpose_b = g.Flip();
  const Value a = operand(size[0], size[1], transpose_a);
  return MatMul(a, operand(size[1], size[2], transpose_b), transpose_a, transpose_b);
}

void AddProducts(OperatorTable& table) {
  table.Add(
      "matmul",
      [](TestGraph& g) {
        const Shape batch = RandomShape(g, g.Between(0, 2), 2);
        return RandomProduct(g, batch, {g.Between(1, 14), EdgyCount(g), EdgyCount(g)});
      },
      32);
  // Several passes and row blocks, pieces for threads, a single row or column, and nothing at all.
  for (const Shape& size : {Shape{201, 197, 9}, Shape{5, 197, 203}, Shape{1, 401, 70},
                            Shape{301, 203, 1}, Shape{3, 0, 4}}) {
    table.Add(
        "matmul " + ToString(size), [=](TestGraph& g) { return RandomProduct(g, {}, size); }, 3);
  }
  table.Add(
      "batched matmul on threads", [](TestGraph& g) { return RandomProduct(g, {5}, {33, 31, 50}); },
      2);
  for (const DType dtype : {DType::kInt32, DType::kFloat64}) {
    table.Add(
        "matmul of " + std::string(NameOf(dtype)),
        [=](TestGraph& g) { return RandomProduct(g, {2}, {3, 4, 5}, dtype); }, 4);
  }
}

struct Sizes {
  int64_t queries, keys, heads, depth, width;
};

Values QueriesKeysAndValues(TestGraph& g, const Sizes& n) {
  return {g.Input({2, n.queries, n.heads, n.depth}), g.Input({2, n.keys, n.heads, n.depth}),
          InputOrWeights(g, {2, n.keys, n.heads, n.width})};
}

Value Attend(TestGraph& g, const Sizes& n, bool masked) {
  Values inputs = QueriesKeysAndValues(g, n);
  Shape mask = RandomlyNarrowed(g, {2, n.heads, n.queries});
  mask.push_back(n.keys);
  if (masked) inputs.push_back(InputOrWeights(g, mask));
  return g.graph.ApplyOne(op::Attention{0.4F}, inputs);
}

void AddAttention(OperatorTable& table) {
  table.Add(
      "attention",
      [](TestGraph& g) {
        const Sizes sizes = {g.Between(1, 9), EdgyCount(g), g.Between(1, 3), g.Between(1, 17),
                             g.Between(1, 17)};
        return Attend(g, sizes, g.Flip());
      },
      16);
  table.Add(
      "attention in blocks of queries",
      [](TestGraph& g) { return Attend(g, {199, 11, 2, 5, 3}, true); }, 2);
  table.Add("attention to many keys",
            [](TestGraph& g) { return Attend(g, {7, 211, 2, 4, 6}, false); });
  table.Add("attention with a query that sees no key", [](TestGraph& g) {
    Values inputs = QueriesKeysAndValues(g, {3, 2, 2, 4, 4});
    const std::vector<float> mask = {0, -kInfinity, -kInfinity, -kInfinity, 0, 0};
    inputs.push_back(g.graph.AddConstant(Array({1, 1, 3, 2}, mask)));
    return g.graph.ApplyOne(op::Attention{1, /*zero_nan_rows=*/true}, inputs);
  });
  table.Add("causal attention, whose last keys no query sees", [](TestGraph& g) {
    constexpr int64_t kQueries = 75;
    constexpr int64_t kKeys = 78;
    Values inputs = QueriesKeysAndValues(g, {kQueries, kKeys, 2, 3, 2});
    std::vector<float> mask(kQueries * kKeys, -kInfinity);
    for (int64_t query = 0; query < kQueries; ++query)
      std::fill_n(&mask[query * kKeys], query + 1, 0.0F);
    inputs.push_back(g.graph.AddConstant(Array({1, 1, kQueries, kKeys}, mask)));
    return g.graph.ApplyOne(op::Attention{0.4F}, inputs);
  });
}

}  // namespace

void AddMatrixCases(OperatorTable& table) {
  AddProducts(table);
  AddAttention(table);
}

}  // namespace snugfit
