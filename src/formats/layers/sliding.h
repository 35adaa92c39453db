#pragma once

#include "graph/graph.h"
#include "graph/ops/pool.h"
#include "graph/ops/window.h"

// Convolution and pooling of x [N, spatial axes..., C], with a WindowAxis for each spatial axis.
// A convolution takes the window's size from its weights.

namespace snugfit {

using WindowAxes = std::vector<WindowAxis>;

// For one to three spatial axes. The weights are [O, spatial axes..., C / groups].
Value ConvNd(Value x, Value weights, std::optional<Value> bias, WindowAxes axes, int64_t groups);

// For one to three spatial axes. The weights are [C, spatial axes..., O / groups]. Of the full
// result, `output_size` positions are kept, starting at `pad_before`; `pad_after` is not read.
// What lies outside the full result is zero before the bias.
Value TransposedConv(Value x, Value weights, std::optional<Value> bias, WindowAxes axes,
                     const Shape& output_size, int64_t groups = 1);

Value PoolNd(PoolKind kind, Value x, const WindowAxes& axes);

// [N, output axes..., C, the positions of the window in row-major order]. Padding reads `fill`.
Value Unfold(Value x, const WindowAxes& axes, double fill);

// Fills in the padding that `axes` ask for.
Value PadSpatial(Value x, const WindowAxes& axes, double fill);

}  // namespace snugfit
