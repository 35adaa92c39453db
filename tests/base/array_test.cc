#include "snugfit/array.h"

#include "support/errors.h"

namespace snugfit {
namespace {

TEST(Shape, CountsElementsWithoutOverflow) {
  EXPECT_EQ(ElementCount(Shape{}), 1);
  EXPECT_EQ(ElementCount(Shape{2, 0, 3}), 0);
  EXPECT_TRUE(IsRejected([] { ElementCount(Shape{2, -1}); }, {"[2, -1]"}));
  EXPECT_TRUE(IsRejected([] { ElementCount(Shape{INT64_MAX, 2}); }, {"too large"}));
  const TensorType type{DType::kFloat32, {INT64_MAX / 2}};
  EXPECT_TRUE(IsRejected([&] { type.bytes(); }, {"too large"}));
}

TEST(Array, RefusesTheWrongSizeOrType) {
  EXPECT_TRUE(IsRejected([] { Array({3}, std::vector{1.0F}).type(); }, {"12 bytes", "4"}));
  const Array array({1}, std::vector{1.0F});
  EXPECT_TRUE(IsRejected([&] { array.values<int32_t>(); }, {"float32", "int32"}));
}

}  // namespace
}  // namespace snugfit
