#include "backends/cpu/lower/panels.h"

#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/kernels/target.h"
#include "backends/cpu/lower/lowering.h"

namespace snugfit::cpu {
namespace {

// One panel, in both forms. The offsets are in elements.
struct PanelCopy {
  int64_t dense_offset;
  int64_t packed_offset;
  int64_t columns;
  int64_t width;
};

template <class Copy>
Task ForEachPanel(const char* name, const Layout& layout, Copy copy) {
  Ensure(layout.kind == Layout::Kind::kPanels, "only panels are converted");
  const auto kernel = [=](const KernelCall& call) {
    call.ParallelFor(layout.groups * layout.panels(), [&](int64_t task, int /*thread*/) {
      const int64_t group = task / layout.panels();
      const int64_t column = task % layout.panels() * layout.panel;
      copy(call,
           PanelCopy{(group * layout.columns + column) * layout.depth,
                     layout.Offset(group, column, 0),
                     std::min(layout.panel, layout.columns - column), layout.PanelWidth(column)});
    });
  };
  const auto elements = static_cast<double>(layout.groups * layout.columns * layout.depth);
  return {.name = name, .kernel = kernel, .work = 3 * kWorkPerElement * elements};
}

}  // namespace

int64_t PanelWidthFor(int64_t columns) {
  // The widest tile or the one below it, whichever leaves the wider last panel: narrow tiles load
  // more for each multiply-add.
  const VectorUnit unit = ActiveVectorUnit();
  const int64_t vectors = CeilDiv(columns, unit.lanes);
  const auto last_panel = [&](int64_t width) { return (vectors - 1) % width + 1; };
  const int64_t widest = unit.tile_vectors;
  return unit.lanes * (last_panel(widest) >= last_panel(widest - 1) ? widest : widest - 1);
}

Layout PanelLayout(int64_t groups, int64_t columns, int64_t depth) {
  return {Layout::Kind::kPanels, ActiveVectorUnit().lanes, columns, groups, depth,
          PanelWidthFor(columns)};
}

void TransposeTap(const Layout& packed, const Layout& transposed, const float* weights,
                  int64_t group, int64_t tap, Interval outputs, int64_t column, float* target) {
  const int64_t width = transposed.PanelWidth(column);
  const int64_t inputs = std::min(width, transposed.columns - column);
  for (int64_t output = outputs.begin; output < outputs.end;) {
    const int64_t count = std::min(outputs.end - output, packed.panel - output % packed.panel);
    TransposeRows(weights + packed.Offset(group, output, tap * transposed.columns + column),
                  packed.PanelWidth(output), inputs, count,
                  target + (output - outputs.begin) * width, width);
    output += count;
  }
}

Task PackTask(const Layout& panels) {
  return ForEachPanel("pack", panels, [depth = panels.depth](const KernelCall& call, PanelCopy at) {
    float* packed = call.output() + at.packed_offset;
    if (at.columns < at.width) std::fill_n(packed, depth * at.width, 0.0F);
    TransposeRows(call.input(0) + at.dense_offset, depth, at.columns, depth, packed, at.width);
  });
}

Task UnpackTask(const Layout& panels) {
  return ForEachPanel("unpack", panels,
                      [depth = panels.depth](const KernelCall& call, PanelCopy at) {
                        TransposeRows(call.input(0) + at.packed_offset, at.width, depth, at.columns,
                                      call.output() + at.dense_offset, depth);
                      });
}

}  // namespace snugfit::cpu
