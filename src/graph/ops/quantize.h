#pragma once

#include "base/quantization.h"
#include "graph/graph.h"

// A quantised constant is Dequantize(integer parameter), and a quantised operator is
// Quantize(float operator(Dequantize(inputs))). Backends fuse these into integer kernels.

namespace snugfit {

// Rows of 32-element blocks, each a float16 scale and then its integers, as ggml defines them.
enum class BlockFormat : uint8_t { kQ4, kQ8 };
inline constexpr int64_t kBlockElements = 32;
constexpr int64_t BytesOfBlock(BlockFormat format) {
  return 2 + (format == BlockFormat::kQ4 ? kBlockElements / 2 : kBlockElements);
}

namespace op {

// In both, a quantisation's axis counts from the end, so that it outlasts new leading axes.
// `origin` is the format's own number for the tensor whose quantisation this is, on the scale of
// Parameter::origin.

// float32 -> the nearest integers, saturated. NaN goes to the zero point.
struct Quantize {
  Quantization quantization;
  DType dtype = DType::kInt8;
  Rounding rounding = Rounding::kHalfAway;
  int origin = Parameter::kNotInFile;

  std::string Name() const { return "quantize"; }
  Types Infer(const Types& inputs) const;
};

// Integers -> float32.
struct Dequantize {
  Quantization quantization;
  int origin = Parameter::kNotInFile;
  // These are weights whose layer, in the file's own runtime, rounds its float input to 8 bits.
  bool hybrid = false;

  std::string Name() const { return "dequantize"; }
  Types Infer(const Types& inputs) const;
};

// uint8 [..., the bytes of n blocks] -> float32 [..., 32 n].
struct DequantizeBlocks {
  BlockFormat format = BlockFormat::kQ4;

  std::string Name() const { return "dequantize blocks"; }
  Types Infer(const Types& inputs) const;
};

}  // namespace op

// The axis may count from either end.
Value Quantize(Value x, Quantization quantization, DType dtype,
               Rounding rounding = Rounding::kHalfAway, int origin = Parameter::kNotInFile);
Value Dequantize(Value x, Quantization quantization, int origin = Parameter::kNotInFile);
Value DequantizeBlocks(Value bytes, BlockFormat format);

// A quantisation that is given as tensors, as in ONNX. The scale is one number, or a vector along
// `axis`; with a `block` size it has the rank of the data, and an element for each block on `axis`.
struct ScaleOperands {
  Value scale;
  std::optional<Value> zero_point;  // shaped like the scale
  int64_t axis = 1;
  int64_t block = 0;
};

// These make one node, which has the origin, from constants without blocks. Anything else is spelt
// out in float arithmetic around a node of scale 1 that has none.
Value Quantize(Value x, const ScaleOperands& operands, DType dtype, Rounding rounding,
               int origin = Parameter::kNotInFile);
Value Dequantize(Value x, const ScaleOperands& operands, int origin = Parameter::kNotInFile);

// The uint8 quantisation whose range just holds zero and all of `x`, computed at run time.
ScaleOperands DynamicScale(Value x);

}  // namespace snugfit
