#pragma once

#include "graph/graph.h"

// Rearrangements of any element type, composed of the operators of graph/ops/movement.h. Axes may
// be negative.

namespace snugfit {

// The axes are positions in the result.
Value Unsqueeze(Value x, const std::vector<int64_t>& axes);
// Each of the axes must have size 1.
Value Squeeze(Value x, const std::vector<int64_t>& axes);
// x[..., index, ...], without that axis.
Value Take(Value x, int64_t axis, int64_t index);
Value Stack(const Values& parts, int64_t axis);
// The sizes must add up to the axis.
Values Split(Value x, int64_t axis, const std::vector<int64_t>& sizes);
Value Tile(Value x, const std::vector<int64_t>& repeats);

// Where the pixels of a block lie among the channels.
enum class BlockOrder : uint8_t {
  kPixelsOutermost,    // TensorFlow's, and ONNX's DCR
  kChannelsOutermost,  // PyTorch's pixel shuffle, and ONNX's CRD
};

// [N, H, W, C] -> [N, H / block, W / block, C * block^2], pixels outermost.
Value SpaceToDepth(Value x, int64_t block);
Value DepthToSpace(Value x, int64_t block, BlockOrder order = BlockOrder::kPixelsOutermost);

// The int64 vector 0, 1, ..., count - 1.
Value Iota(Graph& graph, int64_t count);
// The same as a tensor of `rank` axes, where all but `axis` have size 1.
Value IotaAlong(Graph& graph, int64_t count, int axis, int rank);

// Adds `axis`, of size `depth`. An index outside [0, depth) gives `off` throughout.
Value OneHot(Value indices, int64_t depth, int64_t axis, Value on, Value off);

// Reverses the first lengths[i] steps of each sequence i, and leaves the rest.
Value ReverseSequences(Value x, Value lengths, int64_t time_axis, int64_t batch_axis);

}  // namespace snugfit
