// Seeded random graphs of the kind that importers make, checked with and without the passes.

#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "graph/ops/pool.h"
#include "graph/ops/reduce.h"
#include "graph/ops/resample.h"
#include "graph/ops/softmax.h"
#include "passes/simplify.h"
#include "passes/spelt_out.h"
#include "support/oracle.h"

namespace snugfit {
namespace {

// Grows a graph of tensors with four axes. Each step reads the newest, and perhaps an older one.
class RandomGraph {
 public:
  explicit RandomGraph(TestGraph& g)
      : g_(g), made_({g.Input({g.Between(1, 2), Size(), Size(), Size()})}) {}

  Value Grow(int64_t steps) {
    using Step = Value (RandomGraph::*)(Value);
    constexpr Step kSteps[] = {&RandomGraph::Convolve,  &RandomGraph::Convolve,
                               &RandomGraph::Activate,  &RandomGraph::Combine,
                               &RandomGraph::Combine,   &RandomGraph::Join,
                               &RandomGraph::Rearrange, &RandomGraph::Resize,
                               &RandomGraph::AlongAxis, &RandomGraph::Multiply};
    while (steps-- > 0) {
      const Step step = kSteps[g_.Between(0, std::ssize(kSteps) - 1)];
      made_.push_back((this->*step)(made_.back()));
    }
    return made_.back();
  }

 private:
  int64_t Size() { return g_.Between(1, 5); }
  int Axis() { return static_cast<int>(g_.Between(0, 3)); }

  // An older tensor, cut or padded to `shape`.
  Value Older(const Shape& shape) {
    const Value x = made_[g_.Between(0, std::ssize(made_) - 1)];
    Shape after = shape;
    for (int axis = 0; axis < 4; ++axis) after[axis] -= x.dim(axis);
    return Pad(x, Shape(4, 0), after);
  }

  Value Convolve(Value x) {
    Window window;
    for (WindowAxis& axis : window) {
      axis = {g_.Between(1, 3), g_.Between(1, 2)};
      axis.pad_before = axis.size - 1;
    }
    if (g_.Between(0, 3) == 0) {
      return MoveAxis(
          Pool(g_.Flip() ? PoolKind::kMax : PoolKind::kAverage, MoveAxis(x, 1, -1), window), -1, 1);
    }
    return ChannelsFirstConv(g_, x, Size(), window);
  }

  Value Activate(Value x) {
    // clang-format off
    switch (g_.Between(0, 5)) {
      case 0: return SpeltOutGelu(x);
      case 1: return x * Unary(UnaryKind::kSigmoid, x);
      case 2: return x * HardSigmoid(x, 1.0 / 6, 0.5);
      case 3: return Power(Unary(UnaryKind::kTanh, x), 2);
      case 4: return Select(Less(x, Scalar(x, 0.1)), x * 0.3, x);
      default: return Clamp(x, -0.1F);
    }
    // clang-format on
  }

  Value Combine(Value x) {
    Shape shape = x.shape();
    const bool with_weights = g_.Flip();
    if (with_weights || g_.Flip()) {
      for (int64_t& size : shape) size = g_.Between(0, 2) == 0 ? size : 1;
    }
    const Value other = with_weights ? g_.Weights(shape) : Older(shape);
    return Binary(g_.Flip()   ? BinaryKind::kAdd
                  : g_.Flip() ? BinaryKind::kMul
                              : BinaryKind::kSub,
                  x, other);
  }

  Value Join(Value x) {
    const int axis = Axis();
    Shape shape = x.shape();
    shape[axis] = g_.Between(1, 2);
    return Concat({Older(shape), x}, axis);
  }

  Value Rearrange(Value x) {
    const int from = Axis();
    const int to = Axis();
    if (g_.Flip()) return MoveAxis(x, from, to);
    Shape shape = x.shape();
    const int64_t factor = shape[from] % 2 == 0 ? 2 : shape[from];
    shape[from] /= factor;
    shape[to] *= factor;
    return Reshape(x, shape);
  }

  Value Resize(Value x) {
    const int axis = Axis();
    Shape amounts(4, 0);
    amounts[axis] = 1;
    // clang-format off
    switch (g_.Between(0, 3)) {
      case 0: return Pad(x, amounts, amounts);
      case 1: return PadFromEdges(x, amounts, amounts, EdgeMode::kReflect);
      case 2: return Slice(x, axis, {x.dim(axis) - 1, (x.dim(axis) + 1) / 2, -2});
      default: return Gather(x, g_.Constant({3}, {0, x.dim(axis) - 1.0, DType::kInt32}), axis);
    }
    // clang-format on
  }

  Value AlongAxis(Value x) {
    const int axis = Axis();
    // clang-format off
    switch (g_.Between(0, 4)) {
      case 0: return Softmax(x, axis);
      case 1: return SpeltOutLayerNorm(g_, x, axis);
      case 2: return CumSum(x, axis);
      case 3: return x * Reduce(ReduceKind::kMax, x, {axis}, true);
      default: return x + Reduce(ReduceKind::kMean, x, {axis, Axis()}, true);
    }
    // clang-format on
  }

  Value Multiply(Value x) {
    if (g_.Flip()) {
      const Value y = MatMul(x, g_.Weights({x.dim(3), Size()}));
      return y + g_.Weights({y.dim(3)});
    }
    const Value keys = Older({x.dim(0), g_.Flip() ? x.dim(1) : 1, Size(), x.dim(3)});
    Value scores = MatMul(x, MoveAxis(keys, 2, 3)) * 0.5;
    if (g_.Flip()) scores = scores + Older({1, 1, x.dim(2), g_.Flip() ? keys.dim(2) : 1});
    return MatMul(Softmax(scores), keys);
  }

  TestGraph& g_;
  Values made_;
};

TEST(RandomGraphs, KeepTheirValuesAndGradientsThroughThePasses) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    const Oracle oracle([](TestGraph& g) { return RandomGraph(g).Grow(g.Between(3, 12)); }, seed);
    EXPECT_TRUE(oracle.Accepts(oracle.graph()));
    Graph simplified = oracle.graph();
    Simplify(simplified);
    EXPECT_TRUE(oracle.Accepts(simplified));
    EXPECT_TRUE(oracle.AcceptsBatched(simplified));
  }
}

}  // namespace
}  // namespace snugfit
