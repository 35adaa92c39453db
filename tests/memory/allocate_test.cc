#include <gmock/gmock.h>

#include "base/arithmetic.h"
#include "memory/sample_problems.h"
#include "snugfit/allocation.h"
#include "support/errors.h"

namespace snugfit {
namespace {

using testing::ElementsAre;

int64_t LargestLiveSum(std::span<const Block> blocks, int64_t alignment) {
  int64_t largest = 0;
  for (const Block& claim : blocks) {
    int64_t sum = 0;
    for (const Block& block : blocks) {
      const bool live = block.lower <= claim.lower && claim.lower < block.upper;
      if (live) sum += RoundUp(block.size, alignment);
    }
    largest = std::max(largest, sum);
  }
  return largest;
}

class EveryPlanner : public testing::TestWithParam<Planner> {};

INSTANTIATE_TEST_SUITE_P(Allocate, EveryPlanner,
                         testing::Values(Planner::kBest, Planner::kWic, Planner::kFirstFit,
                                         Planner::kBump));

TEST_P(EveryPlanner, GivesValidRepeatablePlansThatBestNeverExceeds) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<Block> blocks = seed % 2 == 0
                                          ? RandomBlocks(seed, seed / 2, 1 + seed % 50, 1 + seed)
                                          : TrainingStep(seed, 1 + seed % 20);
    const int64_t alignment = std::array{1, 3, 16, 64, 1}[seed % 5];
    AllocationOptions options{GetParam(), alignment, {}, /*effort=*/seed % 7 * 30'000};
    const Allocation allocation = Allocate(blocks, options);
    ValidateAllocation(blocks, allocation, alignment);
    ASSERT_EQ(allocation.lower_bound_bytes, LargestLiveSum(blocks, alignment));
    ASSERT_EQ(allocation.offsets, Allocate(blocks, options).offsets);
    options.planner = Planner::kBest;
    ASSERT_LE(Allocate(blocks, options).arena_bytes, allocation.arena_bytes);
  }
}

TEST_P(EveryPlanner, NeedsNoArenaForNoBytes) {
  EXPECT_EQ(Allocate({}, {GetParam()}).arena_bytes, 0);
  const Allocation allocation = Allocate({{{0, 1, 0}, {0, 2, 0}}}, {GetParam(), 64});
  EXPECT_EQ(allocation.arena_bytes, 0);
  EXPECT_THAT(allocation.offsets, ElementsAre(0, 0));
}

TEST_P(EveryPlanner, TakesExtremeTimesAndSizes) {
  constexpr int64_t kHuge = int64_t{1} << 61;
  const std::vector<Block> blocks = {
      {INT64_MIN, 0, kHuge}, {-1, INT64_MAX, kHuge + 1}, {INT64_MAX - 1, INT64_MAX, kHuge}};
  const Allocation allocation = Allocate(blocks, {GetParam()});
  ValidateAllocation(blocks, allocation, 1);
  EXPECT_EQ(allocation.lower_bound_bytes, 2 * kHuge + 1);
}

// Given in an order other than that of the claims.
constexpr Block kExample[] = {{2, 4, 1}, {0, 2, 2}, {1, 4, 3}, {2, 4, 4}};

TEST(Allocate, BumpAppendsEachClaim) {
  EXPECT_THAT(Allocate(kExample, {Planner::kBump}).offsets, ElementsAre(5, 0, 2, 6));
}

TEST(Allocate, FirstFitGivesEachClaimTheLowestGap) {
  EXPECT_THAT(Allocate(kExample, {Planner::kFirstFit}).offsets, ElementsAre(0, 0, 2, 5));
}

TEST(Allocate, WicPlacesTheLargestFirstAndEqualOnesAsClaimed) {
  EXPECT_THAT(Allocate(kExample, {Planner::kWic}).offsets, ElementsAre(7, 0, 4, 0));
  EXPECT_THAT(Allocate({{{1, 3, 2}, {0, 2, 2}}}, {Planner::kWic}).offsets, ElementsAre(2, 0));
}

TEST(Allocate, RefusesWhatMakesNoSense) {
  EXPECT_TRUE(IsRejected([] { Allocate({{{0, 1, 1}, {0, 1, -3}}}); }, {"block 1", "-3"}));
  EXPECT_TRUE(IsRejected([] { Allocate({{{5, 5, 1}}}); }, {"block 0", "ends at 5"}));
  EXPECT_TRUE(IsRejected([] { Allocate({}, {.alignment = 0}); }, {"alignment is 0"}));
  EXPECT_TRUE(IsRejected([] { Allocate({{{0, 1, INT64_MAX - 9}, {0, 1, 10}}}); }, {"too large"}));
  EXPECT_TRUE(
      IsRejected([] { Allocate({{{0, 1, INT64_MAX - 9}}}, {.alignment = 64}); }, {"too large"}));
  EXPECT_TRUE(
      IsRejected([] { Allocate(std::vector(kMaxBlocks + 1, Block{0, 1, 1})); }, {"at most"}));
}

}  // namespace
}  // namespace snugfit
