#include "backends/cpu/lower/matrix_product.h"

#include <array>

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/kernels/target.h"
#include "backends/cpu/lower/lowering.h"
#include "backends/cpu/lower/panels.h"

namespace snugfit::cpu {
namespace {

// The most rows or depth of one call of the core, whose offset tables are on the stack. A multiple
// of every tile's height, at which the widest panel about fills the first-level cache.
constexpr int64_t kMostSteps = 192;

// 0, stride, 2 * stride..., for as long as the core's 32-bit offsets reach.
class Offsets {
 public:
  Offsets(int64_t stride, int64_t wanted)
      : count_(std::min({wanted, kMostSteps, INT32_MAX / std::max<int64_t>(stride, 1) + 1})) {
    for (int64_t i = 0; i < count_; ++i) table_[i] = static_cast<int32_t>(i * stride);
  }

  int64_t count() const { return count_; }
  std::span<const int32_t> First(int64_t count) const { return std::span(table_).first(count); }

 private:
  int64_t count_;
  std::array<int32_t, kMostSteps> table_;
};

void PackPanel(const Matrix& b, int64_t depth, int64_t columns, int64_t lanes, float* panel) {
  if (!b.transposed) return PadRows(b.data, b.stride, depth, columns, panel);
  const int64_t width = RoundUp(columns, lanes);
  if (columns < width) std::fill_n(panel, depth * width, 0.0F);
  TransposeRows(b.data, b.stride, columns, depth, panel, width);
}

void MultiplyByPanel(const ProductSize& size, const Matrix& a, const Offsets& offsets,
                     const float* panel, const Sink& sink) {
  if (a.transposed) {
    return MultiplyPanel(ColumnMajorA{a.data, size.rows, offsets.First(size.depth)}, panel,
                         size.columns, sink);
  }
  for (int64_t row = 0; row < size.rows; row += offsets.count()) {
    const RowMajorA rows{a.At(row, 0).data,
                         offsets.First(std::min(offsets.count(), size.rows - row)),
                         offsets.First(1), size.depth};
    MultiplyPanel(rows, panel, size.columns, sink.At(row));
  }
}

}  // namespace

double ProductSize::Work() const {
  const auto panel = static_cast<double>(depth * RoundUp(columns, ActiveVectorUnit().lanes));
  return panel * (2 * static_cast<double>(rows) + 2 * kWorkPerElement);
}

int64_t ProductSize::ScratchFloats() const {
  const VectorUnit unit = ActiveVectorUnit();
  return std::min(depth, kMostSteps) *
         std::min(RoundUp(columns, unit.lanes), unit.tile_vectors * unit.lanes);
}

void Multiply(const ProductSize& size, const Matrix& a, const Matrix& b, const Sink& sink,
              float* scratch) {
  const int64_t lanes = ActiveVectorUnit().lanes;
  const int64_t width = PanelWidthFor(size.columns);
  const Offsets offsets(a.stride, a.transposed ? size.depth : size.rows);
  const int64_t most_depth = a.transposed ? offsets.count() : kMostSteps;
  for (int64_t column = 0; column < size.columns; column += width) {
    const int64_t columns = std::min(width, size.columns - column);
    int64_t k = 0;
    do {
      const int64_t depth = std::min(most_depth, size.depth - k);
      PackPanel(b.At(k, column), depth, columns, lanes, scratch);
      MultiplyByPanel({size.rows, depth, columns}, a.At(0, k), offsets, scratch,
                      sink.At(0, column).ForPass(k == 0, k + depth == size.depth));
      k += depth;
    } while (k < size.depth);
  }
}

}  // namespace snugfit::cpu
