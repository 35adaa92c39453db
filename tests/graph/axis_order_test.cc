#include "graph/ops/axis_order.h"

#include <gtest/gtest.h>

#include "support/reference.h"

namespace snugfit {
namespace {

// The row-major positions of a tensor's elements, in the order in which they lie in memory.
std::vector<int64_t> Arrangement(const Shape& shape, const std::vector<int>& order) {
  const reference::Reals tensor{shape};
  const std::vector<int> places = InversePermutation(order);
  std::vector<int64_t> positions;
  reference::ForEachIndex(Permute(shape, order), [&](const Shape& index) {
    positions.push_back(tensor.Position(Permute(index, places)));
  });
  return positions;
}

std::vector<std::vector<int>> AllOrders(const Shape& shape) {
  std::vector<int> order = IdentityPermutation(static_cast<int>(shape.size()));
  std::vector<std::vector<int>> orders = {order};
  while (std::ranges::next_permutation(order).found) orders.push_back(order);
  return orders;
}

TEST(AxisOrder, SurvivesAReshapeExactlyWhenSomeOrderFits) {
  const std::vector<Shape> shapes = {{24},       {4, 6},       {6, 4},      {2, 3, 4},
                                     {2, 1, 12}, {2, 2, 2, 3}, {1, 4, 3, 2}};
  for (const Shape& from : shapes) {
    for (const std::vector<int>& order : AllOrders(from)) {
      const std::vector<int64_t> arrangement = Arrangement(from, order);
      for (const Shape& to : shapes) {
        const auto fits = [&](const std::vector<int>& other) {
          return Arrangement(to, other) == arrangement;
        };
        const auto found = OrderAfterReshape(order, from, to);
        EXPECT_TRUE(found ? fits(*found) : std::ranges::none_of(AllOrders(to), fits))
            << ToString(from) << " in order " << testing::PrintToString(order) << " to "
            << ToString(to);
      }
    }
  }
}

}  // namespace
}  // namespace snugfit
