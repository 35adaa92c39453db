#include "formats/tflite/sparse.h"

#include <limits>

#include "base/fail.h"

namespace snugfit::tflite {
namespace {

void Require(bool holds) {
  if (!holds) Reject("the index of a sparse tensor is damaged");
}

template <class T>
Shape Widen(const void* table) {
  const auto* values = static_cast<const T*>(table)->values();
  return values == nullptr ? Shape() : Shape(values->begin(), values->end());
}

Shape ReadIndexVector(fb::IndexVector type, const void* table) {
  Require(table != nullptr);
  if (type == fb::IndexVector::Uint8Vector) return Widen<fb::Uint8Vector>(table);
  if (type == fb::IndexVector::Uint16Vector) return Widen<fb::Uint16Vector>(table);
  Require(type == fb::IndexVector::Int32Vector);
  return Widen<fb::Int32Vector>(table);
}

// How one level of the storage steps through the dense tensor.
struct Axis {
  int64_t size = 0;
  int64_t stride = 0;
};

// The tensor's own axes, counted in blocks, and then the axes within a block.
std::vector<Axis> BlockedAxes(const Shape& shape, const fb::Sparsity& sparsity) {
  const std::span order = Items(sparsity.traversal_order());
  const std::vector levels = Tables(sparsity.levels());
  std::vector<Axis> axes;
  axes.reserve(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    axes.push_back({shape[axis], ElementCount(std::span(shape).subspan(axis + 1))});
  }
  for (const int blocked : Items(sparsity.block_map())) {
    const size_t level = std::ranges::find(order, std::ssize(axes)) - order.begin();
    Require(level < levels.size() && blocked >= 0 && blocked < std::ssize(shape));
    const int64_t size = levels[level]->dense_size();
    Require(size > 0 && axes[blocked].size % size == 0);
    axes.push_back({size, axes[blocked].stride});
    axes[blocked] = {axes[blocked].size / size, axes[blocked].stride * size};
  }
  std::vector<int> sorted(order.begin(), order.end());
  std::ranges::sort(sorted);
  Require(sorted.size() == axes.size() && levels.size() == axes.size());
  for (int axis = 0; axis < std::ssize(sorted); ++axis) Require(sorted[axis] == axis);
  return axes;
}

// From the positions that the levels above reach, to those that this one does.
std::vector<int32_t> Descend(const std::vector<int32_t>& starts, const fb::SparseLevel& level,
                             Axis axis) {
  std::vector<int32_t> positions;
  if (!level.compressed()) {
    for (const int32_t start : starts) {
      for (int64_t index = 0; index < axis.size; ++index)
        positions.push_back(start + index * axis.stride);
    }
    return positions;
  }
  const Shape segments = ReadIndexVector(level.segments_type(), level.segments());
  const Shape indices = ReadIndexVector(level.indices_type(), level.indices());
  Require(segments.size() == starts.size() + 1 && segments[0] == 0 &&
          std::ranges::is_sorted(segments) && segments.back() == std::ssize(indices));
  for (size_t row = 0; row < starts.size(); ++row) {
    for (int64_t i = segments[row]; i < segments[row + 1]; ++i) {
      Require(indices[i] >= 0 && indices[i] < axis.size);
      positions.push_back(starts[row] + indices[i] * axis.stride);
    }
  }
  return positions;
}

}  // namespace

std::vector<int32_t> SparsePositions(const fb::Tensor& tensor, int64_t file_bytes) {
  constexpr size_t kMaxLevels = 16;
  const Shape shape = ToShape(tensor.shape());
  const fb::Sparsity& sparsity = *tensor.sparsity();
  const std::span order = Items(sparsity.traversal_order());
  Require(std::max(order.size(), shape.size()) <= kMaxLevels && ElementCount(shape) > 0 &&
          ElementCount(shape) <= std::numeric_limits<int32_t>::max());
  const std::vector<Axis> axes = BlockedAxes(shape, sparsity);
  std::vector<int32_t> positions = {0};
  for (size_t index = 0; index < order.size(); ++index) {
    const fb::SparseLevel& level = *sparsity.levels()->Get(index);
    const Axis axis = axes[order[index]];
    // Each position stands for a stored element or index, so there are fewer than bytes.
    Require(level.compressed() || std::ssize(positions) * axis.size <= file_bytes);
    positions = Descend(positions, level, axis);
  }
  return positions;
}

}  // namespace snugfit::tflite
