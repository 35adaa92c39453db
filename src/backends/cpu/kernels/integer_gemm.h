#pragma once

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
  kQuads,  // four bytes, for VNNI and Arm's dot product. Weights must have no zero point
  // As kPairs, but each column has activations of its own: a word for each channel, which holds the
  // pixels of two rows
  kDepthwise,
};

constexpr int64_t ElementsInWord(DotKind kind) { return kind == DotKind::kQuads ? 4 : 2; }

// Whether this CPU has an instruction for kQuads.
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

// The byte that fills a frame with zeros.
uint8_t FrameZero(DotKind kind, const Grid& grid);
// For kPairs and kQuads.
void CopyToFrame(DotKind kind, const Grid& grid, const std::byte* x, int64_t count,
                 std::byte* frame);
// For kDepthwise. A row that is null counts as zeros.
void PairRowsInFrame(const Grid& grid, const std::byte* first, const std::byte* second,
                     int64_t count, std::byte* frame);

// Row i of the left operand is the words at frame + row_offsets[i] + each run's offset, in bytes.
struct IntegerProduct {
  DotKind kind;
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
