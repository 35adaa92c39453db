#pragma once

#include "backends/cpu/kernels/sweep.h"
#include "backends/program.h"

namespace snugfit::cpu {

// The width of the panels into which the GEMM core cuts `columns`.
int64_t PanelWidthFor(int64_t columns);

// The layout in which the GEMM core reads `groups` matrices of `depth` x `columns`.
Layout PanelLayout(int64_t groups, int64_t columns, int64_t depth);

// One tap of packed weights, for the input gradient: a row for each of the group's `outputs`, as
// the panel of `transposed` that starts at the input channel `column`.
void TransposeTap(const Layout& packed, const Layout& transposed, const float* weights,
                  int64_t group, int64_t tap, Interval outputs, int64_t column, float* target);

// Convert between dense weights and panels, for weights that are computed or read both ways.
Task PackTask(const Layout& panels);
Task UnpackTask(const Layout& panels);

}  // namespace snugfit::cpu
