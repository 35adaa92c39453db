#pragma once

#include <cstdint>
#include <limits>

#include "base/fail.h"
#include "snugfit/array.h"

namespace snugfit {

// IEEE 754 binary16, as stored. Arithmetic goes through float.
struct Half {
  uint16_t bits = 0;

  Half() = default;
  explicit Half(float value);  // to nearest, ties to even
  explicit operator float() const;
};

// Calls `visit` with a zero of the C++ type that holds `dtype`.
template <class Visitor>
decltype(auto) VisitDType(DType dtype, Visitor&& visit) {
  // clang-format off
  switch (dtype) {
    case DType::kFloat32: return visit(float{});
    case DType::kFloat16: return visit(Half{});
    case DType::kFloat64: return visit(double{});
    case DType::kInt8: return visit(int8_t{});
    case DType::kUint8: return visit(uint8_t{});
    case DType::kInt16: return visit(int16_t{});
    case DType::kUint16: return visit(uint16_t{});
    case DType::kInt32: return visit(int32_t{});
    case DType::kUint32: return visit(uint32_t{});
    case DType::kInt64: return visit(int64_t{});
    case DType::kUint64: return visit(uint64_t{});
    case DType::kBool: return visit(bool{});
  }
  // clang-format on
  Reject("unknown element type {}", static_cast<int>(dtype));
}

// False for a number that would wrap on its way to an integer type.
inline bool IsInRange(double number, DType dtype) {
  return VisitDType(dtype, [number]<class T>(T /*zero*/) {
    using Limits = std::numeric_limits<std::conditional_t<std::is_integral_v<T>, T, double>>;
    return number >= static_cast<double>(Limits::lowest()) &&
           number <= static_cast<double>(Limits::max());
  });
}

// Converts `count` elements between ranges that do not overlap and need not be aligned. Floats
// truncate and saturate on their way to integers, and NaN becomes 0; integers wrap.
void ConvertElements(DType from, const void* source, DType to, void* target, int64_t count);

}  // namespace snugfit
