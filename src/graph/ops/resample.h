#pragma once

#include <functional>
#include <memory>

#include "graph/graph.h"

namespace snugfit {

// One term of a weighted sum over the positions along an axis.
struct Tap {
  int32_t position = 0;
  float weight = 1;
};

// Row i is taps[starts[i]] up to taps[starts[i + 1]].
struct SparseMatrix {
  static constexpr int64_t kMaxEntries = int64_t{1} << 24;  // for rows, columns and taps alike

  int64_t columns = 0;
  std::vector<int32_t> starts = {0};
  std::vector<Tap> taps;

  int64_t rows() const { return std::ssize(starts) - 1; }
  SparseMatrix Transposed() const;
};

namespace op {

// A fixed linear map along one axis of a float32 tensor: y[..., i, ...] is the sum of row i's taps.
// It serves resizing, mirrored padding and adaptive pooling.
struct Resample {
  int axis = 0;
  std::shared_ptr<const SparseMatrix> matrix;

  std::string Name() const { return "resample"; }
  Types Infer(const Types& inputs) const;
};

}  // namespace op

// Makes `axis` have `size` positions, each the sum of `taps_of(position)`; no taps give 0. Types
// other than float32 need exactly one tap of weight 1 for each position, as in nearest-neighbour
// resizing. It adds no node where nothing would change.
Value Resample(Value x, int64_t axis, int64_t size,
               const std::function<std::vector<Tap>(int64_t position)>& taps_of);

// What lies before "abc":
enum class EdgeMode : uint8_t {
  kRepeat,     // aa|abc
  kReflect,    // cb|abc
  kSymmetric,  // ba|abc
  kWrap,       // bc|abc
};

// Pads any type with its own elements. The amounts may exceed the axis; negative ones crop first.
Value PadFromEdges(Value x, const Shape& before, const Shape& after, EdgeMode mode);

}  // namespace snugfit
