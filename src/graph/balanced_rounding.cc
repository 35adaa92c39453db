#include "graph/balanced_rounding.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace snugfit {

void RoundKeepingSum(std::span<float> weights, float step) {
  struct Rounded {
    float* weight;
    float steps;
    float loss;
  };
  std::vector<Rounded> all;
  all.reserve(weights.size());
  float lost = 0;
  for (float& weight : weights) {
    const float steps = std::round(weight / step);
    all.push_back({&weight, steps, weight / step - steps});
    lost += all.back().loss;
  }
  const float way = std::copysign(1.0F, lost);
  const auto further = [&](const Rounded& rounded) { return way * rounded.steps; };
  const float furthest = further(std::ranges::max(all, {}, further));
  std::ranges::stable_sort(all, {}, [&](const Rounded& rounded) { return -way * rounded.loss; });
  for (Rounded& rounded : all) {
    if (way * lost > 0.5F && way * rounded.loss > 0 && further(rounded) < furthest) {
      rounded.steps += way;
      lost -= way;
    }
    *rounded.weight = rounded.steps * step;
  }
}

}  // namespace snugfit
