#include "data/fortran_order.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace snugfit {
namespace {

constexpr int64_t kTileSide = 128;  // two tiles of float32 take 128 KiB

// Turns an index in which the first of `sizes` varies fastest into one in which the last does.
int64_t ReverseDigits(int64_t index, const Shape& sizes) {
  int64_t reversed = 0;
  for (const int64_t size : sizes) {
    reversed = reversed * size + index % size;
    index /= size;
  }
  return reversed;
}

// Calls `transfer(offset, bytes)` for the `rows` equal rows of `tile`, where row i lies in the file
// at `offset_of(i)`. Rows that are adjacent there go together, to save system calls.
template <class OffsetOf, class Transfer>
void TransferRows(std::span<std::byte> tile, int64_t rows, OffsetOf offset_of, Transfer transfer) {
  const int64_t row_bytes = std::ssize(tile) / rows;
  for (int64_t first = 0, count = 0; first < rows; first += count) {
    const int64_t offset = offset_of(first);
    count = 1;
    while (first + count < rows && offset_of(first + count) == offset + count * row_bytes) ++count;
    transfer(offset, tile.subspan(first * row_bytes, count * row_bytes));
  }
}

}  // namespace

bool OrderMatters(const Shape& shape) {
  return ElementCount(shape) > 0 &&
         std::ranges::count_if(shape, [](int64_t size) { return size > 1; }) > 1;
}

void AppendInCOrder(const ByteSource& source, const TensorType& type, SpillFile& target) {
  // The array as a matrix: leading axes, enough of them to fill a tile, count its rows in the order
  // that the source has them, and the rest its columns in the order that the target wants.
  auto split = type.shape.begin();
  int64_t rows = 1;
  while (rows < kTileSide && split + 1 < type.shape.end()) rows *= *split++;
  const Shape row_axes(type.shape.begin(), split);
  const Shape column_axes(type.shape.rbegin(), std::make_reverse_iterator(split));
  const int64_t columns = ElementCount(column_axes);

  const int64_t size = SizeOf(type.dtype);
  const int64_t start = target.size();
  std::vector<std::byte> by_column(kTileSide * kTileSide * size);
  std::vector<std::byte> by_row(by_column.size());
  for (int64_t row = 0; row < rows; row += kTileSide) {
    for (int64_t column = 0; column < columns; column += kTileSide) {
      const int64_t height = std::min(kTileSide, rows - row);
      const int64_t width = std::min(kTileSide, columns - column);
      TransferRows(
          std::span(by_column).first(height * width * size), width,
          [&](int64_t j) { return (ReverseDigits(column + j, column_axes) * rows + row) * size; },
          [&](int64_t offset, std::span<std::byte> bytes) { source.Read(offset, bytes); });
      for (int64_t i = 0; i < height; ++i) {
        for (int64_t j = 0; j < width; ++j) {
          std::memcpy(&by_row[(i * width + j) * size], &by_column[(j * height + i) * size], size);
        }
      }
      TransferRows(
          std::span(by_row).first(height * width * size), height,
          [&](int64_t i) { return (ReverseDigits(row + i, row_axes) * columns + column) * size; },
          [&](int64_t offset, std::span<std::byte> bytes) { target.Write(start + offset, bytes); });
    }
  }
}

}  // namespace snugfit
