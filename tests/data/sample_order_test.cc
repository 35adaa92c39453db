#include "data/sample_order.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace snugfit {
namespace {

std::vector<int64_t> Listed(const SampleOrder& order) {
  std::vector<int64_t> listed(order.size());
  for (int64_t position = 0; position < order.size(); ++position)
    listed[position] = order[position];
  return listed;
}

std::vector<int64_t> Listed(SampleShare share) { return Listed(SampleOrder(share)); }

TEST(SampleOrder, IsAPermutation) {
  for (const int64_t samples : {1, 2, 3, 63, 64, 65, 255, 256, 257, 1000, 4097}) {
    std::vector<int64_t> shuffled = Listed({SampleShare(samples), 5, 1});
    std::ranges::sort(shuffled);
    EXPECT_EQ(shuffled, Listed(SampleShare(samples))) << samples << " samples";
  }
}

TEST(SampleOrder, DependsOnTheSeedAndTheEpochAlone) {
  const SampleShare all(100);
  const std::vector<int64_t> order = Listed({all, 1, 2});
  EXPECT_EQ(Listed({all, 1, 2}), order);
  EXPECT_NE(Listed({all, 1, 3}), order);
  EXPECT_NE(Listed({all, 2, 2}), order);
  EXPECT_NE(Listed({all, 2, 1}), order);
}

TEST(SampleShare, WhatIsHeldOutAndTheRestMakeUpAllInTheirOrder) {
  for (int64_t samples = 2; samples < 40; ++samples) {
    for (int64_t held = 1; held < samples; ++held) {
      std::vector<int64_t> all;
      std::ranges::merge(Listed(SampleShare::HeldOut(samples, held)),
                         Listed(SampleShare::AllBut(samples, held)), std::back_inserter(all));
      ASSERT_EQ(all, Listed(SampleShare(samples))) << held << " of " << samples;
    }
  }
}

TEST(SampleShare, HoldsOutOfEachClassWhetherClassesAreSortedOrTakeTurns) {
  std::vector<int> sorted(10);
  std::vector<int> in_turns(10);
  for (const int64_t sample : Listed(SampleShare::HeldOut(10000, 1000))) {
    ++sorted[sample / 1000];
    ++in_turns[sample % 10];
  }
  EXPECT_EQ(sorted, std::vector(10, 100));
  for (const int count : in_turns) EXPECT_NEAR(count, 100, 35);
}

// Each count is 400 on average, with a standard deviation of 19.
TEST(SampleOrder, PutsEachSampleEverywhereAboutEquallyOften) {
  constexpr int64_t kSamples = 10;
  std::vector<int> counts(kSamples * kSamples);
  for (int64_t epoch = 0; epoch < 4000; ++epoch) {
    const SampleOrder order(SampleShare(kSamples), 0, epoch);
    for (int64_t position = 0; position < kSamples; ++position)
      ++counts[position * kSamples + order[position]];
  }
  for (const int count : counts) EXPECT_NEAR(count, 400, 80);
}

}  // namespace
}  // namespace snugfit
