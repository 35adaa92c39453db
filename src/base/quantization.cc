#include "base/quantization.h"

#include <array>

#include "base/convert.h"

namespace snugfit {
namespace {

constexpr int64_t kConversionPiece = 256;

int AxisOf(const Shape& shape, const Quantization& quantization) {
  const auto rank = static_cast<int>(shape.size());
  if (quantization.axis < -rank || quantization.axis >= rank) {
    Reject("a tensor of shape {} has no axis {} to quantise along", ToString(shape),
           quantization.axis);
  }
  return quantization.axis < 0 ? quantization.axis + rank : quantization.axis;
}

size_t ChannelOf(const Quantization& quantization, int64_t run, int64_t element) {
  return quantization.per_tensor() ? 0 : element / run % quantization.scales.size();
}

}  // namespace

IntegerRange RangeOf(DType dtype) {
  return VisitDType(dtype, []<class T>(T /*zero*/) {
    using Limits = std::numeric_limits<std::conditional_t<std::is_integral_v<T>, T, double>>;
    return IntegerRange{static_cast<double>(Limits::lowest()), static_cast<double>(Limits::max())};
  });
}

void RequireQuantizable(const TensorType& type, const Quantization& quantization) {
  if (IsFloat(type.dtype) || type.dtype == DType::kBool) {
    Reject("{} cannot hold quantised numbers", ToString(type));
  }
  const auto count = std::ssize(quantization.scales);
  if (count == 0 || std::ssize(quantization.zero_points) != count) {
    Reject("a quantisation has {} scales and {} zero points", count,
           quantization.zero_points.size());
  }
  if (count > 1 && type.shape[AxisOf(type.shape, quantization)] != count) {
    Reject("{} has {} scales along axis {}", ToString(type), count,
           AxisOf(type.shape, quantization));
  }
  for (const float scale : quantization.scales) {
    if (!std::isfinite(scale) || scale < 0) Reject("a quantisation has the scale {}", scale);
  }
  for (const int32_t zero_point : quantization.zero_points) {
    if (!IsInRange(zero_point, type.dtype)) {
      Reject("{} cannot hold the zero point {}", NameOf(type.dtype), zero_point);
    }
  }
}

int64_t RunOfOneScale(const Shape& shape, const Quantization& quantization) {
  const int first = quantization.per_tensor() ? 0 : AxisOf(shape, quantization) + 1;
  return ElementCount(std::span(shape).subspan(first));
}

void QuantizeElements(const Quantization& quantization, int64_t run, int64_t first, int64_t count,
                      DType from, const void* reals, DType to, void* integers, Rounding rounding) {
  const IntegerRange range = RangeOf(to);
  std::array<float, kConversionPiece> piece{};
  std::array<double, kConversionPiece> whole{};
  for (int64_t done = 0; done < count; done += kConversionPiece) {
    const int64_t size = std::min(kConversionPiece, count - done);
    ConvertElements(from, static_cast<const std::byte*>(reals) + done * SizeOf(from),
                    DType::kFloat32, piece.data(), size);
    for (int64_t i = 0; i < size; ++i) {
      const size_t channel = ChannelOf(quantization, run, first + done + i);
      whole[i] = QuantizeOne(piece[i], quantization.scales[channel],
                             quantization.zero_points[channel], range, rounding);
    }
    ConvertElements(DType::kFloat64, whole.data(), to,
                    static_cast<std::byte*>(integers) + done * SizeOf(to), size);
  }
}

void DequantizeElements(const Quantization& quantization, int64_t run, int64_t first, int64_t count,
                        DType from, const void* integers, float* reals) {
  std::array<double, kConversionPiece> whole{};
  for (int64_t done = 0; done < count; done += kConversionPiece) {
    const int64_t size = std::min(kConversionPiece, count - done);
    ConvertElements(from, static_cast<const std::byte*>(integers) + done * SizeOf(from),
                    DType::kFloat64, whole.data(), size);
    for (int64_t i = 0; i < size; ++i) {
      const size_t channel = ChannelOf(quantization, run, first + done + i);
      reals[done + i] = static_cast<float>((whole[i] - quantization.zero_points[channel]) *
                                           quantization.scales[channel]);
    }
  }
}

Array Dequantized(const Array& integers, const Quantization& quantization) {
  RequireQuantizable(integers.type(), quantization);
  Array reals = Array::Zeros({DType::kFloat32, integers.shape()});
  DequantizeElements(quantization, RunOfOneScale(integers.shape(), quantization), 0,
                     integers.type().elements(), integers.dtype(), integers.bytes().data(),
                     reals.values<float>().data());
  return reals;
}

Array Quantized(const Array& reals, const Quantization& quantization, DType dtype) {
  Array integers = Array::Zeros({dtype, reals.shape()});
  RequireQuantizable(integers.type(), quantization);
  QuantizeElements(quantization, RunOfOneScale(reals.shape(), quantization), 0,
                   reals.type().elements(), reals.dtype(), reals.bytes().data(), dtype,
                   integers.bytes().data());
  return integers;
}

}  // namespace snugfit
