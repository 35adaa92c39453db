#pragma once

#include <array>
#include <span>

#include "base/function_ref.h"
#include "graph/ops/integer.h"

// The register-tiled core of 8-bit convolutions. One instruction multiplies a *word* of activations
// with as many weights for each column, and adds up the products in 32 bits. Activations are first
// copied into a frame of such words, which also holds the padding.

namespace snugfit::cpu {

inline constexpr int64_t kWordBytes = 4;
inline constexpr int64_t kWidestVectorBytes = 64;

enum class DotKind : uint8_t {
  kPairs,  // two 16-bit numbers, less their zero points; no product saturates
  // Four bytes, for VNNI and Arm's dot product. Zero points among the weights cost a further
  // product, so the columns that share activations must share one.
  kQuads,
};

constexpr int64_t ElementsInWord(DotKind kind) { return kind == DotKind::kQuads ? 4 : 2; }

// Whether this CPU has an instruction for kQuads, and SNUGFIT_DOT_PRODUCT is not 0.
bool HasQuadProducts();

// Packed weights are a record for each vector of columns: a header, and then a byte for each
// element of each word. The header has a word of each column's zero point, and then the int32 sum
// of each column's weights, less that zero point.
inline constexpr int64_t kHeaderBytesOfColumn = 2 * kWordBytes;

struct IntegerWeights {
  DotKind kind;
  const Quantization& quantization;
  DType dtype;
  const std::byte* weights;  // [output channels, depth]
  int64_t depth;
  int64_t words;
  // Which of the `depth` weights goes with an element of the words; negative for none.
  FunctionRef<int64_t(int64_t element)> weight_at;
};

// One record, of `columns` output channels from `first` on.
void PackIntegerRecord(const IntegerWeights& source, int64_t first, int64_t columns,
                       std::byte* record);

// What is added to an activation to make it a byte of kQuads: signed for Arm, unsigned for x86.
constexpr int QuadShift(DType dtype) {
#ifdef __aarch64__
  return dtype == DType::kInt8 ? 0 : -128;
#else
  return dtype == DType::kInt8 ? 128 : 0;
#endif
}

// The byte that fills a frame with zeros.
constexpr uint8_t FrameZero(DotKind kind, const Grid& grid) {
  return kind == DotKind::kQuads ? grid.zero_point + QuadShift(grid.dtype) : 0;
}

void CopyToFrame(DotKind kind, const Grid& grid, const std::byte* x, int64_t count,
                 std::byte* frame);
// For depthwise layers, where each column has activations of its own: a word takes one element
// from each of ElementsInWord() rows. A row that is null counts as zeros.
using WordRows = std::array<const std::byte*, 4>;
void InterleaveInFrame(DotKind kind, const Grid& grid, const WordRows& rows, int64_t count,
                       std::byte* frame);

// How sums become results. The pointers are to the product's first row and column.
struct IntegerResult {
  std::byte* data;
  int64_t stride;  // in elements
  Grid x;
  Grid y;
  float low;  // the limits, as `y` stores them
  float high;
  const float* scales;  // of the weights
  int64_t scale_step;   // 1, or 0 where columns share one
  const float* bias;    // or null
  // Null for bytes. For floats, a further scale and zero point of each row's activations.
  const float* row_grids = nullptr;
  int64_t grid_step = 0;  // 2, or 0 where rows share them
};

// Row i of the left operand is the words at frame + row_offsets[i] + each run's offset, in bytes.
struct IntegerProduct {
  DotKind kind;
  bool depthwise;
  bool has_zero_points;    // among the weights. Neither this nor `depthwise` can give floats
  const std::byte* frame;  // may be read for a vector beyond its end
  std::span<const int32_t> row_offsets;
  std::span<const int32_t> run_offsets;
  int64_t run_bytes;
  const std::byte* records;
  int64_t record_bytes;
  int64_t columns;
  IntegerResult result;
};

void MultiplyIntegers(const IntegerProduct& product);

}  // namespace snugfit::cpu
