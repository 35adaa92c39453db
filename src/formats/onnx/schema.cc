#include "formats/onnx/schema.h"

#include <array>

#include "base/fail.h"

namespace snugfit::onnx {
namespace {

// By code. Those that snugfit has are spelled as NameOf() spells them.
constexpr std::array<std::string_view, 27> kNames = {
    "undefined",      "float32",  "uint8",        "int8",           "uint16",
    "int16",          "int32",    "int64",        "string",         "bool",
    "float16",        "float64",  "uint32",       "uint64",         "complex64",
    "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
    "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",     "float8e8m0",
    "uint2",          "int2"};

}  // namespace

std::optional<DType> DTypeFromCode(int64_t code) {
  for (int index = 0; index <= static_cast<int>(DType::kBool); ++index) {
    if (CodeOf(static_cast<DType>(index)) == code) return static_cast<DType>(index);
  }
  return std::nullopt;
}

DType RequireDType(int64_t code) {
  const std::optional<DType> dtype = DTypeFromCode(code);
  if (!dtype) Reject("{} is not supported", NameOfCode(code));
  return *dtype;
}

int64_t CodeOf(DType dtype) { return std::ranges::find(kNames, NameOf(dtype)) - kNames.begin(); }

std::string NameOfCode(int64_t code) {
  if (code < 0 || code >= std::ssize(kNames)) return Format("element type {}", code);
  return std::string(kNames[code]);
}

}  // namespace snugfit::onnx
