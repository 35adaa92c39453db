#include "backends/operator_table.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"
#include "graph/ops/resample.h"

namespace snugfit {
namespace {

// Mostly float32, and otherwise elements of each other size.
TestGraph::Spread AnyType(TestGraph& g) {
  constexpr DType kOthers[] = {DType::kUint8, DType::kInt16, DType::kInt64};
  const int64_t choice = g.Between(0, 7);
  return {0, 99, choice < 3 ? kOthers[choice] : DType::kFloat32};
}

Value AnyTensor(TestGraph& g, int64_t rank) {
  Shape shape = RandomShape(g, rank, 5);
  shape[g.Between(0, rank - 1)] = EdgyCount(g);
  return g.Input(shape, AnyType(g));
}

Region RandomRegion(TestGraph& g, const Shape& shape) {
  Region region = WholeRegion(shape);
  for (Range& range : region) {
    if (g.Flip()) continue;
    const int64_t step = g.Between(1, 2);
    const int64_t begin = g.Between(0, range.count - 1);
    const int64_t count = g.Between(1, (range.count - 1 - begin) / step + 1);
    range = g.Flip() ? Range{begin, count, step} : Range{begin + (count - 1) * step, count, -step};
  }
  return region;
}

Value RandomTranspose(TestGraph& g) {
  const Value x = AnyTensor(g, g.Between(2, 4));
  std::vector<int> permutation = IdentityPermutation(x.rank());
  for (int i = 1; i < x.rank(); ++i) std::swap(permutation[i], permutation[g.Between(0, i - 1)]);
  return Transpose(x, permutation);
}

// Each part comes from a step that could write it in place.
Value RandomConcat(TestGraph& g) {
  Shape shape = RandomShape(g, 3, 4);
  const int64_t axis = g.Between(0, 2);
  Values parts;
  for (int i = 0; i < 3; ++i) {
    shape[axis] = i == 1 && g.Flip() ? 0 : EdgyCount(g);
    const Value x = InputOrWeights(g, shape);
    parts.push_back(g.Flip() ? Clamp(x, 0) : x * 2);
  }
  if (g.Flip()) parts.push_back(parts[0]);
  return Concat(parts, axis);
}

void AddCopyCases(OperatorTable& table) {
  table.Add("transpose", RandomTranspose, 16);
  for (const Shape& shape : {Shape{3, 41, 143}, Shape{37, 19, 27}, Shape{300, 3, 2}}) {
    table.Add("channels last " + ToString(shape),
              [=](TestGraph& g) { return Transpose(g.Input(shape), {1, 2, 0}); });
  }
  table.Add(
      "slice",
      [](TestGraph& g) {
        const Value x = AnyTensor(g, 3);
        return Slice(x, RandomRegion(g, x.shape()));
      },
      16);
  table.Add(
      "overlapping slices",
      [](TestGraph& g) {
        const Value x = g.Input({5, 4, EdgyCount(g)}) * 2;
        Values parts;
        for (int i = 0; i < 4; ++i)
          parts.push_back(Reshape(Slice(x, RandomRegion(g, x.shape())), {-1}));
        return Concat(parts, 0);
      },
      8);
  table.Add(
      "pad",
      [](TestGraph& g) {
        const Value x = AnyTensor(g, 3);
        return Pad(x, {g.Between(0, 2), -1, 0}, {0, 3, g.Between(0, 2)}, g.Flip() ? 7 : 0);
      },
      8);
  table.Add("add a large pad", [](TestGraph& g) {
    const Value base = g.Input({131, 140});
    return base + Pad(g.Input({130, 137}), {1, 2}, {0, 1});
  });
  table.Add(
      "broadcast",
      [](TestGraph& g) {
        const Shape shape = {3, g.Between(1, 5), EdgyCount(g)};
        const Shape narrow = RandomlyNarrowed(g, shape);
        return Broadcast(g.Input(narrow, AnyType(g)), shape);
      },
      8);
  table.Add("fill", [](TestGraph& g) { return Broadcast(g.Input(Shape{}), {20'001}); });
  table.Add("concat", RandomConcat, 12);
}

struct Picking {
  Shape table;
  Value indices;
  int64_t axis;
  int64_t batch_axes;
};

Picking RandomPicking(TestGraph& g) {
  Shape table = RandomShape(g, 3, 4);
  if (g.Flip()) table[2] = EdgyCount(g);
  const int64_t axis = g.Between(0, 2);
  const int64_t batch_axes = g.Between(0, axis);
  Shape shape = RandomShape(g, g.Between(0, 2), 4);
  shape.insert(shape.begin(), table.begin(), table.begin() + batch_axes);
  const auto size = static_cast<double>(table[axis]);
  const TestGraph::Spread spread = {-size, size - 1, g.Flip() ? DType::kInt32 : DType::kInt64};
  return {table, g.Flip() ? g.Input(shape, spread) : g.Constant(shape, spread), axis, batch_axes};
}

Value RandomScatter(TestGraph& g, ScatterMode mode, const TestGraph::Spread& spread) {
  const auto [table, indices, axis, batch_axes] = RandomPicking(g);
  const Value base = g.Input(table, spread);
  const Value updates = g.Input(Gather(base, indices, axis, batch_axes).shape(), spread);
  return Scatter(base, indices, updates, axis, mode, batch_axes);
}

void AddIndexingCases(OperatorTable& table) {
  table.Add(
      "gather",
      [](TestGraph& g) {
        const auto [shape, indices, axis, batch_axes] = RandomPicking(g);
        return Gather(g.Flip() ? g.Weights(shape) : g.Input(shape, AnyType(g)), indices, axis,
                      batch_axes);
      },
      24);
  table.Add("embedding", [](TestGraph& g) {
    const Value rows = g.Weights({50, 131});
    return Gather(rows, g.Input({2, 70}, {0, 49, DType::kInt32}), 0);
  });
  table.Add("gather by coordinates", [](TestGraph& g) {
    const Value x = g.Input({2, 3, 4, 5});
    return GatherNd(x, g.Input({2, 6, 2}, {-3, 2, DType::kInt32}), 1);
  });
  using enum ScatterMode;
  for (const ScatterMode mode : {kReplace, kAdd, kMul, kMin, kMax}) {
    const std::string name = "scatter in mode " + std::to_string(static_cast<int>(mode));
    table.Add(name, [=](TestGraph& g) { return RandomScatter(g, mode, {}); }, 6);
    table.Add(name + " of int32",
              [=](TestGraph& g) { return RandomScatter(g, mode, {-2, 2, DType::kInt32}); });
  }
}

void AddResampleCases(OperatorTable& table) {
  table.Add(
      "resample",
      [](TestGraph& g) {
        const Value x = g.Input({3, g.Between(1, 6), g.Flip() ? 1 : EdgyCount(g)});
        const int axis = static_cast<int>(g.Between(0, 2));
        return Resample(x, axis, g.Between(1, 9), [&](int64_t /*position*/) {
          std::vector<Tap> taps(g.Between(0, 3));
          for (Tap& tap : taps)
            tap = {static_cast<int32_t>(g.Between(0, x.dim(axis) - 1)),
                   static_cast<float>(g.Between(-4, 4)) / 3};
          return taps;
        });
      },
      12);
  table.Add("mirrored padding on threads", [](TestGraph& g) {
    return PadFromEdges(g.Input({21, 19, 22}), {2, 1, 0}, {0, 3, 0}, EdgeMode::kReflect);
  });
}

}  // namespace

void AddMovementCases(OperatorTable& table) {
  AddCopyCases(table);
  AddIndexingCases(table);
  AddResampleCases(table);
}

}  // namespace snugfit
