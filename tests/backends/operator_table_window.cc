#include "backends/operator_table.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/pool.h"

namespace snugfit {
namespace {

struct Geometry {
  Shape x;
  int64_t outputs;
  Window window;
  int64_t groups = 1;

  Shape WeightShape() const { return {outputs, window[0].size, window[1].size, x.back() / groups}; }
};

Window Square(int64_t size, int64_t stride, int64_t padding) {
  const WindowAxis axis{size, stride, 1, padding, padding};
  return {axis, axis};
}

// Any window, over an image that it fits. Padding may exceed the window.
Geometry RandomGeometry(TestGraph& g) {
  Geometry layer{{g.Between(1, 2)}};
  for (WindowAxis& axis : layer.window) {
    axis = {g.Between(1, 4), g.Between(1, 3), g.Flip() ? 1 : g.Between(1, 3), g.Between(0, 2),
            g.Between(0, 2)};
    layer.x.push_back(std::max<int64_t>(axis.extent() - axis.pad_before - axis.pad_after, 1) +
                      g.Between(0, 5));
  }
  return layer;
}

Geometry RandomConvolution(TestGraph& g, int64_t groups) {
  Geometry layer = RandomGeometry(g);
  // One side is wide, and the other narrow to keep the reference quick.
  const bool wide_input = g.Flip();
  layer.x.push_back(groups * (wide_input ? EdgyCount(g) : g.Between(1, 5)));
  layer.outputs = groups * (wide_input ? g.Between(1, 5) : EdgyCount(g));
  layer.groups = groups;
  return layer;
}

Geometry RandomDepthwise(TestGraph& g, int64_t multiplier) {
  Geometry layer = RandomGeometry(g);
  layer.groups = multiplier == 1 ? EdgyCount(g) : g.Between(2, 9);
  layer.x.push_back(layer.groups);
  layer.outputs = layer.groups * multiplier;
  return layer;
}

// Any height of window, and every length of strip.
Geometry RandomThreeTaps(TestGraph& g) {
  Geometry layer = RandomGeometry(g);
  layer.window[1] = {3, g.Between(1, 2), 1, g.Between(0, 1), g.Between(0, 1)};
  layer.x[1] += g.Between(0, 9);
  layer.x[2] = g.Between(4, 9) * layer.window[1].stride + g.Between(0, 2);
  layer.outputs = layer.groups = 16 * g.Between(1, 2);
  layer.x.push_back(layer.groups);
  return layer;
}

Value Convolve(TestGraph& g, Value x, const Geometry& layer) {
  const Value weights = g.Weights(layer.WeightShape());
  const std::optional bias = g.Flip() ? std::optional(g.Weights({layer.outputs})) : std::nullopt;
  return Conv(x, weights, bias, layer.window, layer.groups);
}

Value Convolve(TestGraph& g, const Geometry& layer) { return Convolve(g, g.Input(layer.x), layer); }

Value Transposed(TestGraph& g, const Geometry& layer) {
  Shape shape = SlideWindow(layer.window, {DType::kFloat32, layer.x});
  shape.back() = layer.outputs;
  const op::ConvInputGrad transposed{{layer.window, layer.groups}, {layer.x[1], layer.x[2]}};
  return g.graph.ApplyOne(transposed, {g.Input(shape), g.Weights(layer.WeightShape())});
}

void AddConvolutions(OperatorTable& table) {
  table.Add("conv", [](TestGraph& g) { return Convolve(g, RandomConvolution(g, 1)); }, 40);
  table.Add(
      "grouped conv",
      [](TestGraph& g) { return Convolve(g, RandomConvolution(g, g.Between(2, 3))); }, 12);
  table.Add("depthwise", [](TestGraph& g) { return Convolve(g, RandomDepthwise(g, 1)); }, 30);
  table.Add(
      "depthwise in strips", [](TestGraph& g) { return Convolve(g, RandomThreeTaps(g)); }, 16);
  table.Add(
      "depthwise with a multiplier",
      [](TestGraph& g) { return Convolve(g, RandomDepthwise(g, g.Between(2, 3))); }, 4);
  table.Add(
      "transposed conv",
      [](TestGraph& g) { return Transposed(g, RandomConvolution(g, g.Between(1, 2))); }, 12);
  table.Add(
      "transposed depthwise", [](TestGraph& g) { return Transposed(g, RandomDepthwise(g, 1)); }, 4);
  table.Add(
      "conv with weights for each sample",
      [](TestGraph& g) {
        const Geometry layer = RandomConvolution(g, 1);
        const Value x = InputOrWeights(g, layer.x);
        return Conv(x, g.Input(layer.WeightShape()) * 2, std::nullopt, layer.window);
      },
      4);

  // Past the limits at which the kernels cut their work into blocks, passes and shares.
  const std::vector<std::pair<std::string, Geometry>> large = {
      {"many pixels", {{2, 47, 41, 3}, 7, Square(3, 1, 1)}},
      {"many pixels, strided", {{3, 53, 59, 3}, 9, Square(3, 2, 1)}},
      {"many pixels, pointwise", {{1, 61, 67, 17}, 5, Square(1, 1, 0)}},
      {"deep", {{1, 4, 3, 130}, 35, Square(3, 1, 1)}},
      {"deep rows", {{1, 3, 4, 350}, 18, Square(3, 1, 0)}},
      {"many outputs", {{1, 3, 3, 18}, 131, Square(3, 1, 1)}},
      {"many groups", {{1, 7, 6, 72}, 96, Square(3, 1, 1), 6}},
      {"wide depthwise", {{2, 19, 29, 35}, 35, Square(3, 1, 1), 35}},
      {"strided depthwise", {{1, 31, 33, 40}, 40, Square(5, 2, 2), 40}},
      {"no images", {{0, 5, 5, 3}, 4, Square(3, 1, 1)}},
  };
  for (const auto& [name, layer] : large) {
    table.Add("conv: " + name, [layer = layer](TestGraph& g) { return Convolve(g, layer); });
  }
}

Value DenseLayer(TestGraph& g, Value x, int64_t outputs) {
  const Value weights = g.Weights({outputs, x.dim(-1)});
  return Dense(x, weights, g.Flip() ? std::optional(g.Weights({outputs})) : std::nullopt);
}

void AddDenseLayers(OperatorTable& table) {
  table.Add(
      "dense",
      [](TestGraph& g) {
        const Value x = g.Input({g.Between(1, 14), EdgyCount(g)});
        return DenseLayer(g, x, EdgyCount(g));
      },
      24);
  for (const Shape& size : {Shape{3, 1100, 70}, Shape{5, 37, 1050}, Shape{301, 33, 49}}) {
    table.Add("dense " + ToString(size),
              [=](TestGraph& g) { return DenseLayer(g, g.Input({size[0], size[1]}), size[2]); });
  }
  table.Add(
      "dense with shared weights",
      [](TestGraph& g) {
        Value x = g.Input({3, EdgyCount(g)});
        const Value weights = g.Weights({x.dim(1), x.dim(1)}, {-0.3, 0.3});
        const Value bias = g.Weights({x.dim(1)});
        for (int step = 0; step < 3; ++step) x = Unary(UnaryKind::kTanh, Dense(x, weights, bias));
        return g.Flip() ? x : x * Slice(weights, 0, {0, 1});
      },
      6);
}

Value RandomPool(TestGraph& g, PoolKind kind) {
  Geometry layer = RandomGeometry(g);
  layer.x.push_back(EdgyCount(g));
  // Every window must hold a pixel.
  for (int axis = 0; axis < 2; ++axis) {
    WindowAxis& window = layer.window[axis];
    window.pad_before = std::min(window.pad_before, window.size - 1);
    window.pad_after = std::min(window.pad_after, window.size - 1);
    layer.x[1 + axis] = window.extent() + g.Between(0, 5);
  }
  return Pool(kind, g.Input(layer.x), layer.window);
}

void AddPools(OperatorTable& table) {
  for (const PoolKind kind : {PoolKind::kMax, PoolKind::kAverage}) {
    const std::string name = op::Pool{kind}.Name();
    table.Add(name, [=](TestGraph& g) { return RandomPool(g, kind); }, 20);
    table.Add(name + " on threads", [=](TestGraph& g) {
      return Pool(kind, g.Input({2, 25, 23, 19}, {-99, 99}), Square(3, 2, 1));
    });
    table.Add("global " + name,
              [=](TestGraph& g) { return Pool(kind, g.Input({2, 5, 5, 21}), Square(5, 1, 0)); });
  }
}

// Layers with every kind of follower that an epilogue can take in, and readers that prevent it.
Value RandomChain(TestGraph& g) {
  const int64_t channels = g.Flip() ? g.Between(1, 9) * 2 : 32;
  const Shape shape = {1, g.Between(1, 4), g.Between(1, 5), channels};
  Values earlier = {g.Input(shape)};
  for (int count = 0; count < 3; ++count) {
    const int64_t groups[] = {1, 2, channels};
    const int64_t size = g.Flip() ? 1 : 3;
    Value y = Convolve(g, earlier.back(),
                       {shape, channels, Square(size, 1, size / 2), groups[g.Between(0, 2)]});
    if (g.Between(0, 4) == 0) earlier.push_back(y);
    if (g.Between(0, 3) == 0) y = y + g.Weights({channels});
    if (g.Flip()) y = y + earlier[g.Between(0, std::ssize(earlier) - 1)];
    if (g.Between(0, 3) > 0) y = Clamp(y, 0, g.Flip() ? 2 : kInfinity);
    if (g.Between(0, 4) == 0) y = Reshape(Clamp(Reshape(y, {-1}), -1, 1), shape);
    earlier.push_back(y);
  }
  return g.Flip() ? earlier.back() : Concat({earlier.back(), earlier[1]}, g.Flip() ? 3 : 1);
}

}  // namespace

void AddWindowCases(OperatorTable& table) {
  AddConvolutions(table);
  AddDenseLayers(table);
  AddPools(table);
  table.Add("fused chain", RandomChain, 40);
}

}  // namespace snugfit
