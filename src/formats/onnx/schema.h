#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "snugfit/array.h"

// The numbers of onnx.proto, as far as they are read or written here.

namespace snugfit::onnx {

// clang-format off
struct ModelField {
  enum : uint8_t { kIrVersion = 1, kGraph = 7, kOpset = 8, kProperty = 14, kFunction = 25 };
};
struct OpsetField { enum : uint8_t { kDomain = 1, kVersion = 2 }; };
struct GraphField {
  enum : uint8_t {
    kNode = 1, kInitializer = 5, kInput = 11, kOutput = 12, kValueInfo = 13, kSparseInitializer = 15
  };
};
struct FunctionField {
  enum : uint8_t {
    kName = 1, kInput = 4, kOutput = 5, kNode = 7, kOpset = 9, kDomain = 10, kDefault = 11,
    kOverload = 13
  };
};
struct NodeField {
  enum : uint8_t {
    kInput = 1, kOutput = 2, kName = 3, kOperator = 4, kAttribute = 5, kDomain = 7, kOverload = 8
  };
};
struct AttributeField {
  enum : uint8_t {
    kName = 1, kFloat = 2, kInt = 3, kText = 4, kTensor = 5, kGraph = 6, kFloats = 7, kInts = 8,
    kTexts = 9, kType = 20, kReference = 21
  };
};
struct TensorField {
  enum : uint8_t {
    kDims = 1, kElementType = 2, kFloats = 4, kInt32s = 5, kInt64s = 7, kName = 8, kRaw = 9,
    kDoubles = 10, kUint64s = 11, kExternal = 13, kLocation = 14
  };
};
struct EntryField { enum : uint8_t { kKey = 1, kValue = 2 }; };
struct ValueInfoField { enum : uint8_t { kName = 1, kType = 2 }; };
struct TypeField { enum : uint8_t { kTensor = 1 }; };
struct TensorTypeField { enum : uint8_t { kElementType = 1, kShape = 2 }; };
struct ShapeField { enum : uint8_t { kDimension = 1 }; };
struct DimensionField { enum : uint8_t { kSize = 1 }; };
// clang-format on

inline constexpr int64_t kExternalLocation = 1;
inline constexpr int64_t kIntAttribute = 2;
inline constexpr int64_t kIntsAttribute = 7;

// Empty for an element type that snugfit lacks.
std::optional<DType> DTypeFromCode(int64_t code);
// Rejects such a type by its name.
DType RequireDType(int64_t code);
int64_t CodeOf(DType dtype);
std::string NameOfCode(int64_t code);

}  // namespace snugfit::onnx
