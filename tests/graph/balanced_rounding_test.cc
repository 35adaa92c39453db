#include "graph/balanced_rounding.h"

#include <gmock/gmock.h>

namespace snugfit {
namespace {

using testing::ElementsAre;

std::vector<float> RoundedToHalves(std::vector<float> weights) {
  RoundKeepingSum(weights, 0.5F);
  return weights;
}

TEST(RoundKeepingSum, LeavesWeightsOnTheGridAlone) {
  EXPECT_THAT(RoundedToHalves({-2, 0, 0.5F, 3}), ElementsAre(-2, 0, 0.5F, 3));
}

TEST(RoundKeepingSum, GivesSmallUpdatesToTheWeightThatMovedMost) {
  EXPECT_THAT(RoundedToHalves({-1.9F, 0.2F, 1.1F, 3.1F}), ElementsAre(-2, 0.5F, 1, 3));
  EXPECT_THAT(RoundedToHalves({1.9F, -0.2F, -1.1F, -3.1F}), ElementsAre(2, -0.5F, -1, -3));
}

TEST(RoundKeepingSum, DoesNotWidenTheRange) {
  EXPECT_THAT(RoundedToHalves({3.2F, 1.1F, 0.05F}), ElementsAre(3, 1.5F, 0));
  EXPECT_THAT(RoundedToHalves({3.2F, 3.2F}), ElementsAre(3, 3));
}

}  // namespace
}  // namespace snugfit
