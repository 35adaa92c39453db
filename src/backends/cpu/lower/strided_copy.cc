#include "backends/cpu/lower/strided_copy.h"

#include "backends/cpu/kernels/rows.h"
#include "graph/ops/axis_order.h"

namespace snugfit::cpu {
namespace {

// Shorter runs are not worth a call or a vector.
constexpr int64_t kShortRun = 8;

template <class T>
void CopyRows(int64_t rows, int64_t columns, const T* source, Steps from, T* target, Steps to) {
  for (int64_t row = 0; row < rows; ++row, source += from.row, target += to.row) {
    if (from.column == 1 && to.column == 1) {
      std::copy_n(source, columns, target);
    } else if (from.column == 0 && to.column == 1) {
      // Doubling what is there fills a long run at the speed of the library's copy.
      const int64_t start = std::min<int64_t>(columns, 32);
      std::fill_n(target, start, *source);
      constexpr int64_t kInCache = 2048;
      for (int64_t done = start; done < columns; done += std::min(done, kInCache)) {
        std::copy_n(target, std::min({done, kInCache, columns - done}), target + done);
      }
    } else {
      for (int64_t i = 0; i < columns; ++i) target[i * to.column] = source[i * from.column];
    }
  }
}

template <class T>
void CopyAs(int64_t rows, int64_t columns, const std::byte* source_bytes, Steps from,
            std::byte* target_bytes, Steps to) {
  const auto* source = reinterpret_cast<const T*>(source_bytes);
  auto* target = reinterpret_cast<T*>(target_bytes);
  if (columns >= kShortRun || rows <= columns)
    return CopyRows(rows, columns, source, from, target, to);
  // Down the columns instead, in bands that stay in cache.
  constexpr int64_t kBand = 256;
  for (int64_t row = 0; row < rows; row += kBand) {
    CopyRows(columns, std::min(kBand, rows - row), source + row * from.row, {from.column, from.row},
             target + row * to.row, {to.column, to.row});
  }
}

// Row-major, but with the axis along which the source is contiguous next to last if it is not
// last. A block is then a matrix transposition.
StridedWalk WalkFor(const Shape& shape, const Shape& source_strides, const Shape& target_strides) {
  std::vector<int> order =
      EffectiveOrder(IdentityPermutation(static_cast<int>(shape.size())), shape);
  const auto contiguous =
      std::ranges::find_if(order, [&](int axis) { return source_strides[axis] == 1; });
  if (order.end() - contiguous > 2) std::rotate(contiguous, contiguous + 1, order.end() - 1);
  return {Permute(shape, order), {Permute(target_strides, order), Permute(source_strides, order)}};
}

}  // namespace

void CopyBlock(int64_t rows, int64_t columns, int64_t element_bytes, const std::byte* source,
               Steps from, std::byte* target, Steps to) {
  if (element_bytes == sizeof(float) && from.row == 1 && to.column == 1 && rows >= kShortRun &&
      (columns >= kShortRun || (columns == 3 && to.row == 3))) {
    return TransposeRows(reinterpret_cast<const float*>(source), from.column, columns, rows,
                         reinterpret_cast<float*>(target), to.row);
  }
  const auto copy = element_bytes == 1   ? CopyAs<uint8_t>
                    : element_bytes == 2 ? CopyAs<uint16_t>
                    : element_bytes == 4 ? CopyAs<uint32_t>
                                         : CopyAs<uint64_t>;
  copy(rows, columns, source, from, target, to);
}

StridedCopy::StridedCopy(const TensorType& type, const Shape& source_strides,
                         const Shape& target_strides)
    : walk_(WalkFor(type.shape, source_strides, target_strides)),
      element_bytes_(SizeOf(type.dtype)) {}

void StridedCopy::Run(const KernelCall& call, const std::byte* source, std::byte* target) const {
  const auto steps = [&](int array) {
    return Steps{walk_.row_steps()[array], walk_.steps()[array]};
  };
  walk_.Run(call, [&](const StridedWalk::Block& block) {
    CopyBlock(block.rows, block.columns, element_bytes_, source + block.at[1] * element_bytes_,
              steps(1), target + block.at[0] * element_bytes_, steps(0));
  });
}

void CopyUnlessInPlace(const KernelCall& call, int64_t bytes) {
  if (call.inputs[0].data == call.outputs[0].data) return;
  constexpr int64_t kLine = 64;
  call.ParallelRange(CeilDiv(bytes, kLine), kLine / sizeof(float), [&](int64_t begin, int64_t end) {
    std::copy(call.inputs[0].data + begin * kLine,
              call.inputs[0].data + std::min(end * kLine, bytes),
              call.outputs[0].data + begin * kLine);
  });
}

}  // namespace snugfit::cpu
