#include "base/convert.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace snugfit {
namespace {

template <class To, class From>
To ConvertOne(From value) {
  if constexpr (std::is_same_v<From, Half>) {
    return ConvertOne<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Half>) {
    return Half(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return value >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number
  }
}

template <class To, class From>
void ConvertAll(const std::byte* __restrict source, std::byte* __restrict target, int64_t count) {
  // A file's booleans may hold any byte, which is not a valid bool.
  using Stored = std::conditional_t<std::is_same_v<From, bool>, uint8_t, From>;
  for (int64_t i = 0; i < count; ++i) {
    Stored value;
    std::memcpy(&value, source + i * sizeof(Stored), sizeof(Stored));
    const To result = ConvertOne<To>(static_cast<From>(value));
    std::memcpy(target + i * sizeof(To), &result, sizeof(To));
  }
}

}  // namespace

Half::Half(float value) {
  const float magnitude = std::abs(value);
  const uint32_t word = std::bit_cast<uint32_t>(magnitude);
  if (std::isnan(value)) {
    bits = 0x7E00;
  } else if (magnitude >= 65520.0F) {
    bits = 0x7C00;
  } else if (magnitude < 0x1p-14F) {
    bits = static_cast<uint16_t>(std::lrint(magnitude * 0x1p24F));
  } else {
    const uint32_t rounded = word + 0xFFF + ((word >> 13) & 1);
    bits = (rounded >> 13) - ((127 - 15) << 10);
  }
  if (std::signbit(value)) bits |= 0x8000;
}

Half::operator float() const {
  const uint32_t rest = bits & 0x7FFFU;
  const uint32_t bias = rest >= 0x7C00 ? 255 - 31 : 127 - 15;
  const float magnitude = rest < 0x400 ? static_cast<float>(rest) * 0x1p-24F
                                       : std::bit_cast<float>((rest << 13) + (bias << 23));
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

void ConvertElements(DType from, const void* source, DType to, void* target, int64_t count) {
  if (count == 0) return;
  if (from == to && to != DType::kBool) {
    std::memcpy(target, source, count * SizeOf(to));
    return;
  }
  VisitDType(from, [&]<class From>(From) {
    VisitDType(to, [&]<class To>(To) {
      ConvertAll<To, From>(static_cast<const std::byte*>(source), static_cast<std::byte*>(target),
                           count);
    });
  });
}

}  // namespace snugfit
