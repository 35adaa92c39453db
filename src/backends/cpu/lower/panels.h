#pragma once

#include "backends/program.h"

namespace snugfit::cpu {

// The width of the panels into which the GEMM core cuts `columns`.
int64_t PanelWidthFor(int64_t columns);

// The layout in which the GEMM core reads `groups` matrices of `depth` x `columns`.
Layout PanelLayout(int64_t groups, int64_t columns, int64_t depth);

// Convert between dense weights and panels, for weights that are computed or read both ways.
Task PackTask(const Layout& panels);
Task UnpackTask(const Layout& panels);

}  // namespace snugfit::cpu
