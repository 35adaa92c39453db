#include "backends/cpu/lower/strided_walk.h"

#include "graph/graph.h"

namespace snugfit::cpu {

Shape DenseStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (auto axis = std::ssize(shape) - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

Shape BroadcastStrides(const Shape& shape) {
  Shape strides = DenseStrides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

int64_t OffsetAt(int64_t index, const Shape& shape, const Shape& strides) {
  int64_t offset = 0;
  for (auto axis = std::ssize(shape) - 1; index > 0; index /= shape[axis--]) {
    offset += index % shape[axis] * strides[axis];
  }
  return offset;
}

StridedWalk::StridedWalk(const Shape& shape, const std::vector<Shape>& strides)
    : elements_(ElementCount(shape)) {
  for (size_t index = 0; index < shape.size(); ++index) {
    if (shape[index] == 1) continue;
    Axis axis{shape[index], {}};
    bool merges = !axes_.empty();
    for (size_t array = 0; array < strides.size(); ++array) {
      axis.strides[array] = strides[array][index];
      merges = merges && axes_.back().strides[array] == axis.strides[array] * axis.size;
    }
    if (merges) {
      axes_.back() = {axes_.back().size * axis.size, axis.strides};
    } else {
      axes_.push_back(axis);
    }
  }
  while (axes_.size() < 2) axes_.insert(axes_.begin(), {1, {1, 1, 1, 1}});
}

void StridedWalk::Run(const KernelCall& call, FunctionRef<void(const Block&)> body) const {
  const int inner = static_cast<int>(axes_.size()) - 1;
  call.ParallelRange(elements_, 1, [&](int64_t begin, int64_t end) {
    std::array<int64_t, Graph::kMaxRank> index{};
    Offsets offsets{};
    const auto move = [&](int axis, int64_t distance) {
      index[axis] += distance;
      for (int i = 0; i < kArrays; ++i) offsets[i] += distance * axes_[axis].strides[i];
    };
    for (int64_t axis = inner, rest = begin; rest > 0; rest /= axes_[axis--].size) {
      move(axis, rest % axes_[axis].size);
    }
    while (begin < end) {
      const int64_t columns = std::min(axes_[inner].size - index[inner], end - begin);
      const bool whole_rows = columns == axes_[inner].size;
      const int64_t rows =
          whole_rows ? std::min(axes_[inner - 1].size - index[inner - 1], (end - begin) / columns)
                     : 1;
      body({offsets, rows, columns});
      begin += rows * columns;
      move(inner - 1, rows - 1);
      move(inner, columns);
      for (int axis = inner; axis > 0 && index[axis] == axes_[axis].size; --axis) {
        move(axis, -axes_[axis].size);
        move(axis - 1, 1);
      }
    }
  });
}

}  // namespace snugfit::cpu
