#include "backends/cpu/lower/strided_copy.h"

#include <cstring>

#include "graph/graph.h"

namespace snugfit::cpu {
namespace {

template <class T>
void CopyRun(const std::byte* source, int64_t source_step, std::byte* target, int64_t target_step,
             int64_t length) {
  const T* from = reinterpret_cast<const T*>(source);
  T* to = reinterpret_cast<T*>(target);
  if (source_step == 1 && target_step == 1) {
    std::copy_n(from, length, to);
  } else if (source_step == 0 && target_step == 1) {
    std::fill_n(to, length, *from);
  } else {
    for (int64_t i = 0; i < length; ++i) to[i * target_step] = from[i * source_step];
  }
}

}  // namespace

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
  if (axes_.empty()) axes_.push_back({1, {1, 1, 1}});
}

void StridedWalk::Run(const KernelCall& call,
                      FunctionRef<void(const Offsets&, int64_t)> body) const {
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
      const int64_t length = std::min(axes_[inner].size - index[inner], end - begin);
      body(offsets, length);
      begin += length;
      move(inner, length);
      for (int axis = inner; axis > 0 && index[axis] == axes_[axis].size; --axis) {
        move(axis, -axes_[axis].size);
        move(axis - 1, 1);
      }
    }
  });
}

void CopyStrided(const KernelCall& call, const StridedWalk& walk, int64_t element_bytes,
                 const std::byte* source, std::byte* target) {
  const auto copy = element_bytes == 1   ? CopyRun<uint8_t>
                    : element_bytes == 2 ? CopyRun<uint16_t>
                    : element_bytes == 4 ? CopyRun<uint32_t>
                                         : CopyRun<uint64_t>;
  walk.Run(call, [&](const StridedWalk::Offsets& at, int64_t length) {
    copy(source + at[1] * element_bytes, walk.steps()[1], target + at[0] * element_bytes,
         walk.steps()[0], length);
  });
}

}  // namespace snugfit::cpu
