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
// element of each word. A column's share of the header is its scale, offset and zero point.
inline constexpr int64_t kHeaderBytesOfColumn = 3 * kWordBytes;

struct IntegerWeights {
  DotKind kind;
  const op::IntegerConv& layer;
  DType dtype;
  const std::byte* weights;  // [output channels, depth]
  const float* bias;         // or null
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

// Row i of the left operand is the words at frame + row_offsets[i] + each run's offset, in bytes.
struct IntegerProduct {
  DotKind kind;
  bool depthwise;
  const std::byte* frame;  // may be read for a vector beyond its end
  std::span<const int32_t> row_offsets;
  std::span<const int32_t> run_offsets;
  int64_t run_bytes;
  const std::byte* records;
  int64_t record_bytes;
  int64_t columns;
  std::byte* y;
  int64_t y_stride;
  int32_t low;
  int32_t high;
  bool has_zero_points;  // among the weights
};

void MultiplyIntegers(const IntegerProduct& product);

}  // namespace snugfit::cpu
