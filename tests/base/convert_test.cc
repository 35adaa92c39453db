#include "base/convert.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace snugfit {
namespace {

using testing::ElementsAre;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr int kHalfInfinity = 0x7C00;
constexpr int kHalfSign = 0x8000;

// The standard's formula for a finite binary16 without its sign.
float HalfValue(int bits) {
  const int exponent = bits >> 10;
  const auto fraction = static_cast<float>(bits & 1023);
  return exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
}

TEST(Half, WidensEveryValueExactlyAndBack) {
  for (int bits = 0; bits <= 0xFFFF; ++bits) {
    Half half;
    half.bits = bits;
    const auto value = static_cast<float>(half);
    const int magnitude = bits & ~kHalfSign;
    if (magnitude > kHalfInfinity) {
      ASSERT_TRUE(std::isnan(value)) << bits;
      ASSERT_GT(Half(value).bits & ~kHalfSign, kHalfInfinity) << bits;
      continue;
    }
    ASSERT_EQ(std::abs(value), magnitude == kHalfInfinity ? kInfinity : HalfValue(magnitude));
    ASSERT_EQ(std::signbit(value), bits >= kHalfSign) << bits;
    ASSERT_EQ(Half(value).bits, bits);
  }
}

TEST(Half, RoundsToNearestWithTiesToEven) {
  for (int below = 0; below < kHalfInfinity; ++below) {
    const float tie = (HalfValue(below) + HalfValue(below + 1)) / 2;
    ASSERT_EQ(Half(std::nextafter(tie, 0.0F)).bits, below);
    ASSERT_EQ(Half(tie).bits, below + below % 2);
    ASSERT_EQ(Half(std::nextafter(tie, kInfinity)).bits, below + 1);
  }
  EXPECT_EQ(Half(-1e30F).bits, kHalfSign | kHalfInfinity);
}

template <class To, class From>
std::vector<To> Converted(const std::vector<From>& values) {
  std::vector<To> result(values.size());
  ConvertElements(DTypeOf<From>(), values.data(), DTypeOf<To>(), result.data(), values.size());
  return result;
}

TEST(ConvertElements, TruncatesAndSaturatesFloats) {
  const std::vector<float> values = {-1.9F, 1.9F, 300, -kInfinity, NAN};
  EXPECT_THAT(Converted<int8_t>(values), ElementsAre(-1, 1, 127, -128, 0));
  EXPECT_THAT(Converted<uint8_t>(values), ElementsAre(0, 1, 255, 0, 0));
  // These maxima round up as floats, which is where a plain cast overflows.
  EXPECT_THAT(Converted<int32_t>(std::vector{0x1p31F, 0x1.FFFFFEp30F}),
              ElementsAre(INT32_MAX, 2147483520));
  EXPECT_THAT(Converted<int64_t>(std::vector{0x1p63, -0x1p63}), ElementsAre(INT64_MAX, INT64_MIN));
  EXPECT_THAT(Converted<uint64_t>(std::vector{0x1p64}), ElementsAre(UINT64_MAX));
}

TEST(ConvertElements, WrapsIntegers) {
  EXPECT_THAT(Converted<uint8_t>(std::vector{-1, 256, 257}), ElementsAre(255, 0, 1));
  EXPECT_THAT(Converted<int64_t>(std::vector<int8_t>{-128}), ElementsAre(-128));
}

TEST(ConvertElements, ReadsAnyNonzeroByteAsTrue) {
  const std::array<uint8_t, 3> stored = {0, 1, 200};
  for (const DType to : {DType::kBool, DType::kUint8}) {
    std::array<uint8_t, 3> result{};
    ConvertElements(DType::kBool, stored.data(), to, result.data(), 3);
    EXPECT_THAT(result, ElementsAre(0, 1, 1));
  }
}

TEST(ConvertElements, NeedsNoAlignment) {
  alignas(8) const std::array<uint8_t, 3> source = {0, 0x00, 0x3E};  // 1.5 in binary16
  alignas(8) std::array<std::byte, 9> target{};
  ConvertElements(DType::kFloat16, &source[1], DType::kFloat64, &target[1], 1);
  double result = 0;
  std::memcpy(&result, &target[1], sizeof(result));
  EXPECT_EQ(result, 1.5);
}

}  // namespace
}  // namespace snugfit
