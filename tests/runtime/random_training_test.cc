// However a step is split, placed and recomputed, it must move the weights in the same way.

#include <cmath>

#include "base/format.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"
#include "graph/ops/pool.h"
#include "graph/ops/reduce.h"
#include "runtime/replay.h"
#include "runtime/training_case.h"

namespace snugfit {
namespace {

constexpr int64_t kBatch = 5;

// Grows a network of images [1, H, W, C]. Each layer reads the newest, and perhaps an older one.
class RandomNetwork {
 public:
  explicit RandomNetwork(TestGraph& g) : g_(g), made_({g.Input({1, Size(), Size(), Channels()})}) {}

  Value Grow(int64_t layers) {
    using Layer = Value (RandomNetwork::*)(Value);
    constexpr Layer kLayers[] = {
        &RandomNetwork::Convolve,     &RandomNetwork::Convolve, &RandomNetwork::Filter,
        &RandomNetwork::Activate,     &RandomNetwork::Combine,  &RandomNetwork::Combine,
        &RandomNetwork::JoinChannels, &RandomNetwork::JoinRows, &RandomNetwork::ShareWeights,
        &RandomNetwork::View,         &RandomNetwork::Embed};
    made_.push_back(Convolve(made_[0]));
    while (layers-- > 0)
      made_.push_back((this->*kLayers[g_.Between(0, std::ssize(kLayers) - 1)])(made_.back()));
    return Unary(UnaryKind::kTanh, made_.back());
  }

 private:
  // Some are large enough for Winograd.
  int64_t Size() { return g_.Flip() ? 8 : g_.Between(2, 5); }
  int64_t Channels() { return g_.Flip() ? 16 : g_.Between(1, 9); }
  Value Older() { return made_[g_.Between(0, std::ssize(made_) - 1)]; }
  Value Like(Value x) {
    const Value older = Older();
    return older.shape() == x.shape() ? older : SameConv(g_, older, x.dim(3), 1);
  }

  Value Convolve(Value x) {
    const int64_t channels = g_.Flip() ? x.dim(3) : Channels();
    const Value y = SameConv(g_, x, channels, g_.Flip() ? 3 : 1);
    return g_.Flip() ? Clamp(y, 0) : y;
  }

  Value Filter(Value x) {
    const WindowAxis axis{.size = 3, .pad_before = 1, .pad_after = 1};
    if (g_.Flip()) return Pool(g_.Flip() ? PoolKind::kMax : PoolKind::kAverage, x, {axis, axis});
    return Clamp(Conv(x, g_.Weights({x.dim(3), 3, 3, 1}, {-0.6, 0.6}), {}, {axis, axis}, x.dim(3)),
                 -0.5F, 1);
  }

  Value Activate(Value x) {
    if (g_.Flip()) return Clamp(x, -0.3F);
    return g_.Flip() ? Unary(UnaryKind::kTanh, x) : x * Unary(UnaryKind::kSigmoid, x);
  }

  Value Combine(Value x) {
    if (g_.Between(0, 3) == 0)
      return x * Unary(UnaryKind::kSigmoid, Reduce(ReduceKind::kMean, x, {1, 2}, true));
    const Value other = Like(x);
    const Value sum = (g_.Flip() ? SameConv(g_, x, x.dim(3)) : x) + other;
    return g_.Flip() ? Clamp(sum, 0) : sum * 0.5;
  }

  Value JoinChannels(Value x) {
    Values parts = {Convolve(x), g_.Flip() ? x : Older()};
    if (g_.Flip()) parts.push_back(Concat({Convolve(Older()), Activate(x)}, 3));
    return SameConv(g_, Concat(parts, 3), Channels(), 1);
  }

  // Stacks images, which at a micro-batch of one are whole stretches of the result, and folds them.
  Value JoinRows(Value x) {
    const Value inner = Concat({Activate(x), Like(x)}, 1);
    const Value rows = Concat({g_.Flip() ? Activate(inner) : inner, x}, 1);
    return Reduce(ReduceKind::kMean, Reshape(rows, {1, 3, x.dim(1), x.dim(2), x.dim(3)}), {1},
                  false);
  }

  // Once as they are, and once through a step that depends on no sample.
  Value ShareWeights(Value x) {
    const double limit = std::sqrt(3.0 / static_cast<double>(x.dim(3)));
    const Value weights = g_.Weights({x.dim(3), x.dim(3)}, {-limit, limit});
    const Value hidden = Activate(Dense(x, weights, {}));
    return Dense(hidden, g_.Flip() ? weights : Transpose(weights, {1, 0}), {});
  }

  Value View(Value x) {
    const Value flat = Activate(Reshape(x, {1, -1}));
    const int64_t cut = g_.Between(1, flat.dim(1) - 1);
    const Value tail = Activate(Slice(flat, 1, {cut, flat.dim(1) - cut}));
    return Reshape(Concat({tail, Slice(flat, 1, {0, cut})}, 1), x.shape());
  }

  // The input's first channel picks rows of a table, of which a batch may touch all or few.
  Value Embed(Value x) {
    const int64_t rows = g_.Flip() ? 7 : 500;
    const Value picks =
        Cast((Slice(made_[0], 3, {0, 1}) + 1) * (0.49 * static_cast<double>(rows)), DType::kInt32);
    return x + Reshape(Gather(g_.Weights({rows, x.dim(3)}), picks, 0), x.shape());
  }

  TestGraph& g_;
  Values made_;
};

testing::AssertionResult MoveAlike(const std::vector<double>& found,
                                   const std::vector<double>& expected) {
  double largest = 0;
  for (const double move : expected) largest = std::max(largest, std::abs(move));
  if (largest == 0) return testing::AssertionFailure() << "no weight moved";
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(found[i] - expected[i]) <= 1e-4 * largest + 3e-7) continue;
    return testing::AssertionFailure()
           << "weight " << i << " moved by " << found[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

class RandomTraining : public testing::TestWithParam<uint32_t> {
 protected:
  void ExpectTheSameMoves(const Plan& plan) const {
    const BatchSplit& split = plan.schedule.split;
    SCOPED_TRACE(Format("micro-batch {}, {} lanes, {} threads, {} steps", split.micro_batch,
                        split.lanes, split.threads, plan.schedule.steps.size()));
    EXPECT_TRUE(ReplaysSafely(plan));
    EXPECT_TRUE(MoveAlike(case_.Train(plan), expected_));
  }

  const TrainingCase case_{[](TestGraph& g) { return RandomNetwork(g).Grow(g.Between(3, 8)); },
                           GetParam()};
  const std::vector<double> expected_ =
      case_.Train(case_.PlanFor({kBatch, kBatch}, Planner::kBump));
};

TEST_P(RandomTraining, IsTheSameUnderEveryPlanner) {
  for (const Planner planner : {Planner::kBest, Planner::kWic, Planner::kFirstFit}) {
    const Plan plan = case_.PlanFor({kBatch, kBatch}, planner);
    EXPECT_TRUE(ReplaysSafely(plan));
    EXPECT_EQ(case_.Train(plan), expected_);
  }
}

TEST_P(RandomTraining, IsTheSameUnderEverySplit) {
  for (const BatchSplit& split : {BatchSplit{kBatch, 1, 3, 3},
                                  {kBatch, 2, 1, 2},
                                  {kBatch, 3, 2, 3},
                                  {kBatch, 4},
                                  {kBatch, kBatch, 1, 3}}) {
    ExpectTheSameMoves(case_.PlanFor(split));
  }
}

TEST_P(RandomTraining, IsTheSameOnEveryRungOfRecomputation) {
  for (const BatchSplit& split : {BatchSplit{kBatch, 1}, {kBatch, 2, 2, 2}, {kBatch, kBatch}}) {
    for (const Plan& plan : case_.Ladder(split)) ExpectTheSameMoves(plan);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomTraining, testing::Range(0U, 24U));

}  // namespace
}  // namespace snugfit
