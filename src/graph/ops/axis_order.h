#pragma once

#include <optional>
#include <vector>

#include "snugfit/array.h"

namespace snugfit {

// An order is a permutation that lists a tensor's axes from the outermost in memory.

std::vector<int> IdentityPermutation(int rank);
std::vector<int> InversePermutation(const std::vector<int>& permutation);

template <class T>
std::vector<T> Permute(const std::vector<T>& items, const std::vector<int>& permutation) {
  std::vector<T> result;
  result.reserve(permutation.size());
  for (const int index : permutation) result.push_back(items[index]);
  return result;
}

// The order without the axes of size 1, whose place in it moves no element.
std::vector<int> EffectiveOrder(std::vector<int> order, const Shape& shape);

// Given elements of shape `from` that lie in `order`, the order in which they lie when reshaped to
// `to`. None if the reshape merges axes that are not neighbours in memory.
std::optional<std::vector<int>> OrderAfterReshape(const std::vector<int>& order, const Shape& from,
                                                  const Shape& to);

}  // namespace snugfit
