#include <gtest/gtest.h>

#include <random>

#include "memory/sample_problems.h"
#include "snugfit/allocation.h"
#include "support/errors.h"

namespace snugfit {
namespace {

constexpr Block kBlocks[] = {{0, 2, 4}, {1, 3, 4}, {2, 4, 4}, {0, 4, 0}};

testing::AssertionResult IsBroken(const Allocation& allocation, int64_t alignment,
                                  std::initializer_list<std::string_view> parts) {
  return FailsWith(
      ErrorCode::kInternal, [&] { ValidateAllocation(kBlocks, allocation, alignment); }, parts);
}

bool AnyPairOverlaps(std::span<const Block> blocks, std::span<const int64_t> offsets) {
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const Block &a = blocks[i], &b = blocks[j];
      if (std::max(a.lower, b.lower) < std::min(a.upper, b.upper) &&
          std::max(offsets[i], offsets[j]) < std::min(offsets[i] + a.size, offsets[j] + b.size)) {
        return true;
      }
    }
  }
  return false;
}

TEST(ValidateAllocation, AcceptsBlocksThatOnlyTouch) {
  EXPECT_NO_THROW(ValidateAllocation(kBlocks, {{0, 4, 0, 2}, 8, 8}, 2));
}

TEST(ValidateAllocation, NamesTheBrokenProperty) {
  EXPECT_TRUE(IsBroken({{0, 4, 0}, 8, 8}, 1, {"3 offsets for 4 blocks"}));
  EXPECT_TRUE(IsBroken({{0, 4, -1, 0}, 8, 8}, 1, {"block 2", "outside"}));
  EXPECT_TRUE(IsBroken({{0, 5, 0, 0}, 8, 8}, 1, {"block 1", "outside"}));
  EXPECT_TRUE(IsBroken({{0, INT64_MAX, 0, 0}, INT64_MAX, 8}, 1, {"block 1", "outside"}));
  EXPECT_TRUE(IsBroken({{0, 4, 0, 0}, 8, 8}, 8, {"block 1", "aligned to 8"}));
  EXPECT_TRUE(IsBroken({{0, 4, 1, 0}, 8, 8}, 1, {"blocks 1 and 2 overlap at time 2"}));
  EXPECT_TRUE(IsBroken({{0, 4, 0, 0}, 8, 9}, 1, {"lower bound 9"}));
}

TEST(ValidateAllocation, AgreesWithComparingEveryPair) {
  constexpr int kCases = 2000;
  int overlapping = 0;
  for (uint32_t seed = 0; seed < kCases; ++seed) {
    const std::vector<Block> blocks = RandomBlocks(seed, 6, 6, 5);
    Allocation allocation{{}, 20, 0};
    std::mt19937 random(seed);
    for (size_t i = 0; i < blocks.size(); ++i) allocation.offsets.push_back(random() % 16);
    const bool overlaps = AnyPairOverlaps(blocks, allocation.offsets);
    overlapping += overlaps;
    const auto validate = [&] { ValidateAllocation(blocks, allocation, 1); };
    ASSERT_EQ(bool(FailsWith(ErrorCode::kInternal, validate, {"overlap"})), overlaps) << seed;
  }
  EXPECT_GT(overlapping, kCases / 10);
  EXPECT_LT(overlapping, kCases - kCases / 10);
}

}  // namespace
}  // namespace snugfit
