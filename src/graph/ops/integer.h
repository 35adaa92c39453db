#pragma once

#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/pool.h"
#include "graph/ops/quantize.h"

// What quantised layers are fused into once nothing will be differentiated any more. An integer
// result is within one step of the Dequantize, float operator and Quantize that it replaces.

namespace snugfit {

// The integers of a tensor that has one scale.
struct Grid {
  DType dtype = DType::kInt8;
  float scale = 1;
  int32_t zero_point = 0;

  bool operator==(const Grid&) const = default;
};

// A result is rounded to `grid`, and kept from the integer `low` to `high`.
struct ClampedGrid {
  Grid grid;
  int32_t low = 0;
  int32_t high = 0;
};

namespace op {

// (8-bit x, 8-bit weights, float32 bias if any), shaped as for a Conv.
struct IntegerConv {
  static constexpr int64_t kMaxDepth = 32768;  // at which no sum overflows int32

  Conv conv;
  Grid x;
  Quantization weights;  // for all output channels, or for each
  ClampedGrid y;

  std::string Name() const { return "integer " + conv.Name(); }
  Types Infer(const Types& inputs) const;
};

// float32 -> (uint8, float32 [runs, 2]). Each run of elements gets the scale and the zero point
// that just hold it, and zero.
struct QuantizeRuns {
  int64_t run = 1;

  std::string Name() const { return "quantize by range"; }
  Types Infer(const Types& inputs) const;
};

// (the bytes of a QuantizeRuns, int8 weights, its scales, float32 bias if any) -> float32. A run is
// an image, which must need no padding, or the row of a dense layer.
struct HybridConv {
  Conv conv;
  Quantization weights;  // symmetric

  std::string Name() const { return "hybrid " + conv.Name(); }
  Types Infer(const Types& inputs) const;
};

// Adds, subtracts or multiplies 8-bit tensors, which broadcast.
struct IntegerBinary {
  Binary binary;
  Grid a;
  Grid b;
  ClampedGrid y;

  std::string Name() const { return "integer " + binary.Name(); }
  Types Infer(const Types& inputs) const;
};

struct IntegerAveragePool {
  static constexpr int64_t kMaxWindow = 65536;  // at which a sum is exact as a float

  Window window;
  Grid x;
  ClampedGrid y;

  std::string Name() const { return "integer average pool"; }
  Types Infer(const Types& inputs) const;
};

// Of 8-bit integers, whatever they stand for.
struct IntegerMaxPool {
  Window window;

  std::string Name() const { return "integer max pool"; }
  Types Infer(const Types& inputs) const;
};

// (8-bit x, an 8-bit table of kEntries) -> the entry at each element's bits, taken as unsigned.
struct LookUp {
  static constexpr int64_t kEntries = 256;

  std::string Name() const { return "look-up"; }
  Types Infer(const Types& inputs) const { return {{inputs[1].dtype, inputs[0].shape}}; }
};

// (float32 x [..., C], weights [O, ...], float32 bias if any) -> float32 [..., O]. It converts the
// weights as it reads them, which is quickest for a few rows of x.
struct NarrowDense {
  static constexpr int64_t kMinDepth = 16;

  std::vector<float> scales;          // of int8 weights: for all outputs, or for each
  std::optional<BlockFormat> format;  // or else the weights are such blocks

  std::string Name() const { return "dense on quantised weights"; }
  Types Infer(const Types& inputs) const;
};

}  // namespace op
}  // namespace snugfit
