#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace snugfit {

enum class DType : uint8_t {
  kFloat32,
  kFloat16,
  kFloat64,
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kBool,  // one byte, 0 or 1
};

int64_t SizeOf(DType dtype);
std::string_view NameOf(DType dtype);  // as NumPy spells it
bool IsFloat(DType dtype);

template <class T>
constexpr DType DTypeOf() {
  static_assert(std::is_arithmetic_v<T>);
  constexpr bool kSigned = std::is_signed_v<T>;
  if (std::is_same_v<T, bool>) return DType::kBool;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
  if (sizeof(T) == 1) return kSigned ? DType::kInt8 : DType::kUint8;
  if (sizeof(T) == 2) return kSigned ? DType::kInt16 : DType::kUint16;
  if (sizeof(T) == 4) return kSigned ? DType::kInt32 : DType::kUint32;
  return kSigned ? DType::kInt64 : DType::kUint64;
}

// Sizes of the axes, outermost first. Elements lie in row-major order.
using Shape = std::vector<int64_t>;

// Throws if a size is negative or the product overflows.
int64_t ElementCount(std::span<const int64_t> shape);
std::string ToString(std::span<const int64_t> shape);  // "[1, 32, 32, 3]"

struct TensorType {
  DType dtype = DType::kFloat32;
  Shape shape;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const { return ElementCount(shape); }
  int64_t bytes() const;
  bool operator==(const TensorType&) const = default;
};

std::string ToString(const TensorType& type);  // "float32[1, 10]"

// How integers stand for real numbers: real = scale * (integer - zero point).
struct Quantization {
  std::vector<float> scales;         // none for plain numbers; one, or one for each place on `axis`
  std::vector<int32_t> zero_points;  // as many as scales
  int axis = -1;                     // a negative one counts from the end

  bool empty() const { return scales.empty(); }
  bool per_tensor() const { return scales.size() == 1; }
  bool operator==(const Quantization&) const = default;
};

// An input or output of a model, as its file declares it.
struct TensorInfo {
  std::string name;
  std::string alias;  // its name in the model's signature, if it has one
  TensorType type;    // -1 marks an axis whose size the caller chooses
  Quantization quantization;
};

// Elements that the caller owns and keeps alive.
struct ArrayView {
  TensorType type;
  std::span<const std::byte> bytes;

  template <class T>
  static ArrayView Of(Shape shape, std::span<const T> values) {
    return {{DTypeOf<T>(), std::move(shape)}, std::as_bytes(values)};
  }
};

// A tensor that owns its elements.
class Array {
 public:
  Array() = default;
  static Array Zeros(TensorType type);
  explicit Array(const ArrayView& view);
  template <class T>
  Array(Shape shape, const std::vector<T>& values)
      : Array(ArrayView::Of<T>(std::move(shape), values)) {}

  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  std::span<std::byte> bytes() { return bytes_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  ArrayView view() const { return {type_, bytes_}; }

  // The elements in place. Throws unless T is their type.
  template <class T>
  std::span<T> values() {
    RequireType(DTypeOf<T>());
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  template <class T>
  std::span<const T> values() const {
    return const_cast<Array*>(this)->values<T>();
  }

  // Converted copies. Floats truncate and saturate on their way to integers.
  Array Cast(DType dtype) const;
  template <class T>
  std::vector<T> ToVector() const {
    const Array cast = Cast(DTypeOf<T>());
    return {cast.values<T>().begin(), cast.values<T>().end()};
  }

  bool operator==(const Array&) const = default;

 private:
  void RequireType(DType dtype) const;

  TensorType type_{DType::kFloat32, {0}};
  std::vector<std::byte> bytes_;
};

// The float32 numbers that integers stand for.
Array Dequantized(const Array& integers, const Quantization& quantization);
// The nearest integers of `dtype`, saturated. Ties go away from zero, and NaN to the zero point.
Array Quantized(const Array& reals, const Quantization& quantization, DType dtype);

}  // namespace snugfit
