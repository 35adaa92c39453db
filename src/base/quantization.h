#pragma once

#include <algorithm>
#include <cmath>

#include "snugfit/array.h"

namespace snugfit {

enum class Rounding : uint8_t { kHalfAway, kHalfEven };  // as TFLite, and as ONNX

struct IntegerRange {
  double low = 0;
  double high = 0;
};

// Of an integer type.
IntegerRange RangeOf(DType dtype);

// Throws unless a tensor of this type can have this quantisation: an integer type, a scale for each
// place on the axis or one for all, scales that are finite and not negative, and zero points that
// the type holds.
void RequireQuantizable(const TensorType& type, const Quantization& quantization);

// How many elements in a row share a scale. Element i has scale (i / that) % scales.size().
int64_t RunOfOneScale(const Shape& shape, const Quantization& quantization);

// NaN goes to the zero point.
inline double QuantizeOne(float real, float scale, int32_t zero_point, IntegerRange range,
                          Rounding rounding = Rounding::kHalfAway) {
  const float steps = real / scale;
  if (std::isnan(steps)) return zero_point;
  const double whole = rounding == Rounding::kHalfAway ? std::round(steps) : std::nearbyint(steps);
  return std::clamp(whole + zero_point, range.low, range.high);
}

// These convert elements that need not be aligned, and allocate nothing. `run` is RunOfOneScale(),
// and `first` is the place in its tensor of the first element.
void QuantizeElements(const Quantization& quantization, int64_t run, int64_t first, int64_t count,
                      DType from, const void* reals, DType to, void* integers,
                      Rounding rounding = Rounding::kHalfAway);
void DequantizeElements(const Quantization& quantization, int64_t run, int64_t first, int64_t count,
                        DType from, const void* integers, float* reals);

}  // namespace snugfit
