#include "snugfit/array.h"

#include <array>

#include "base/arithmetic.h"
#include "base/convert.h"
#include "base/text.h"

namespace snugfit {

int64_t SizeOf(DType dtype) {
  return VisitDType(dtype, [](auto zero) { return static_cast<int64_t>(sizeof(zero)); });
}

std::string_view NameOf(DType dtype) {
  static constexpr std::array kNames = {"float32", "float16", "float64", "int8",  "uint8",  "int16",
                                        "uint16",  "int32",   "uint32",  "int64", "uint64", "bool"};
  return kNames.at(static_cast<size_t>(dtype));
}

bool IsFloat(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat16 || dtype == DType::kFloat64;
}

int64_t ElementCount(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) Reject("shape {} has an axis of unknown size", ToString(shape));
    count = CheckedMul(count, size);
  }
  return count;
}

std::string ToString(std::span<const int64_t> shape) {
  return "[" + JoinNumbers(shape, ", ") + "]";
}

int64_t TensorType::bytes() const { return CheckedMul(elements(), SizeOf(dtype)); }

std::string ToString(const TensorType& type) {
  return std::string(NameOf(type.dtype)) + ToString(type.shape);
}

Array Array::Zeros(TensorType type) {
  Array array;
  array.bytes_.resize(type.bytes());
  array.type_ = std::move(type);
  return array;
}

Array::Array(const ArrayView& view)
    : type_(view.type), bytes_(view.bytes.begin(), view.bytes.end()) {
  if (std::ssize(bytes_) != type_.bytes()) {
    Reject("{} takes {} bytes, but {} were given", ToString(type_), type_.bytes(), bytes_.size());
  }
}

Array Array::Cast(DType dtype) const {
  Array result = Zeros({dtype, shape()});
  ConvertElements(type_.dtype, bytes_.data(), dtype, result.bytes_.data(), type_.elements());
  return result;
}

void Array::RequireType(DType dtype) const {
  if (dtype != type_.dtype)
    Reject("the array holds {}, not {}", NameOf(type_.dtype), NameOf(dtype));
}

}  // namespace snugfit
