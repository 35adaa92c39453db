#include "graph/ops/axis_order.h"

#include <numeric>

namespace snugfit {

std::vector<int> IdentityPermutation(int rank) {
  std::vector<int> permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  return permutation;
}

std::vector<int> InversePermutation(const std::vector<int>& permutation) {
  std::vector<int> inverse(permutation.size());
  for (int axis = 0; axis < std::ssize(permutation); ++axis) inverse[permutation[axis]] = axis;
  return inverse;
}

std::vector<int> EffectiveOrder(std::vector<int> order, const Shape& shape) {
  std::erase_if(order, [&](int axis) { return shape[axis] == 1; });
  return order;
}

std::optional<std::vector<int>> OrderAfterReshape(const std::vector<int>& order, const Shape& from,
                                                  const Shape& to) {
  if (ElementCount(from) == 0) return std::nullopt;
  // An axis is known by the elements that one step along it, and all of it, span before the
  // transposition. A run of neighbours in memory spans a range that whole axes of `to` must fill.
  const auto span_from = [](const Shape& shape, int axis) {
    return ElementCount(std::span(shape).subspan(axis));
  };
  std::vector<int> result;
  for (int axis = 0; axis < std::ssize(to); ++axis) {
    if (to[axis] == 1) result.push_back(axis);
  }
  const std::vector<int> axes = EffectiveOrder(order, from);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t outer = span_from(from, axes[i]);
    while (i + 1 < axes.size() && span_from(from, axes[i] + 1) == span_from(from, axes[i + 1])) ++i;
    const int64_t inner = span_from(from, axes[i] + 1);
    for (int axis = 0; axis < std::ssize(to); ++axis) {
      if (to[axis] > 1 && span_from(to, axis) <= outer && span_from(to, axis + 1) >= inner) {
        result.push_back(axis);
      }
    }
  }
  if (result.size() != to.size()) return std::nullopt;
  return result;
}

}  // namespace snugfit
