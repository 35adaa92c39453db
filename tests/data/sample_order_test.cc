#include "data/sample_order.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace snugfit {
namespace {

std::vector<int64_t> Listed(const SampleOrder& order, int64_t samples) {
  std::vector<int64_t> listed(samples);
  for (int64_t position = 0; position < samples; ++position) listed[position] = order[position];
  return listed;
}

TEST(SampleOrder, IsAPermutation) {
  for (const int64_t samples : {1, 2, 3, 63, 64, 65, 255, 256, 257, 1000, 4097}) {
    std::vector<int64_t> shuffled = Listed({samples, 5, 1}, samples);
    std::ranges::sort(shuffled);
    EXPECT_EQ(shuffled, Listed({}, samples)) << samples << " samples";
  }
}

TEST(SampleOrder, DependsOnTheSeedAndTheEpochAlone) {
  const std::vector<int64_t> order = Listed({100, 1, 2}, 100);
  EXPECT_EQ(Listed({100, 1, 2}, 100), order);
  EXPECT_NE(Listed({100, 1, 3}, 100), order);
  EXPECT_NE(Listed({100, 2, 2}, 100), order);
  EXPECT_NE(Listed({100, 2, 1}, 100), order);
}

// Each count is 400 on average, with a standard deviation of 19.
TEST(SampleOrder, PutsEachSampleEverywhereAboutEquallyOften) {
  constexpr int64_t kSamples = 10;
  std::vector<int> counts(kSamples * kSamples);
  for (int64_t epoch = 0; epoch < 4000; ++epoch) {
    const SampleOrder order(kSamples, 0, epoch);
    for (int64_t position = 0; position < kSamples; ++position)
      ++counts[position * kSamples + order[position]];
  }
  for (const int count : counts) EXPECT_NEAR(count, 400, 80);
}

}  // namespace
}  // namespace snugfit
