#include "graph/ops/indexing.h"

#include <cstring>

#include "backends/cpu/lower/panels.h"
#include "backends/cpu/lower/parts.h"
#include "backends/cpu/lower/rules.h"
#include "backends/cpu/lower/strided_copy.h"
#include "backends/cpu/lower/wide.h"
#include "graph/ops/conv.h"

namespace snugfit::cpu {
namespace {

int64_t PositionOf(int64_t index, int64_t size) {
  if (index < -size || index >= size)
    Reject("index {} lies outside an axis of {} positions", index, size);
  return index < 0 ? index + size : index;
}

// Pairs the rows of a table [outer, size, inner] with those of the rows picked from it,
// [outer, picks, inner].
class Picks {
 public:
  Picks(const op::Gather& gather, const Lowering& lowering, DType dtype)
      : table_(lowering.input_type(0).shape, gather.axis),
        outer_per_batch_(
            AxisSplit(lowering.input_type(0).shape, gather.batch_axes, gather.axis).size),
        picks_(ElementCount(std::span(lowering.input_type(1).shape).subspan(gather.batch_axes))),
        wide_indices_(lowering.input_type(1).dtype == DType::kInt64),
        row_bytes_(table_.inner * SizeOf(dtype)) {}

  const AxisSplit& table() const { return table_; }
  int64_t picks() const { return picks_; }

  // Calls body(offset in the table, offset among the picked), in bytes, for some picked rows.
  template <class Body>
  void ForEach(const KernelCall& call, int64_t begin, int64_t end, const Body& body) const {
    for (int64_t row = begin; row < end;) {
      const int64_t outer = row / picks_;
      int64_t at = outer / outer_per_batch_ * picks_ + row % picks_;
      for (const int64_t last = std::min(end, (outer + 1) * picks_); row < last; ++row, ++at) {
        const int64_t index =
            wide_indices_ ? call.input<int64_t>(1)[at] : call.input<int32_t>(1)[at];
        body((outer * table_.size + PositionOf(index, table_.size)) * row_bytes_, row * row_bytes_);
      }
    }
  }

  void CopyRow(const std::byte* source, std::byte* target) const {
    if (row_bytes_ == sizeof(float)) {
      std::memcpy(target, source, sizeof(float));  // a known size makes this one move
    } else {
      std::copy_n(source, row_bytes_, target);
    }
  }

 private:
  AxisSplit table_;
  int64_t outer_per_batch_;
  int64_t picks_;
  bool wide_indices_;
  int64_t row_bytes_;
};

// A frozen embedding that is also a dense layer's matrix is kept only in that layer's layout.
bool IsTiedTable(const op::Gather& gather, const Lowering& lowering) {
  const TensorId table = lowering.node().inputs[0];
  const Node* layer =
      lowering.FindReader<op::Conv>(table, [](const op::Conv& conv) { return conv.dense; });
  return gather.axis == 0 && layer != nullptr && layer->inputs[1] == table &&
         lowering.graph().tensors[table].kind == TensorKind::kConstant;
}

void GatherFromPanels(const op::Gather& gather, Lowering& lowering) {
  const Picks picks(gather, lowering, DType::kFloat32);
  const Layout layout = PanelLayout(1, picks.table().size, picks.table().inner);
  const auto kernel = [picks, layout](const KernelCall& call) {
    call.ParallelRange(picks.picks(), layout.depth, [&](int64_t begin, int64_t end) {
      picks.ForEach(call, begin, end, [&](int64_t in_table, int64_t in_picked) {
        const int64_t row = in_table / int64_t{sizeof(float)} / layout.depth;
        const float* source = call.input(0) + layout.Offset(0, row, 0);
        const int64_t stride = layout.PanelWidth(row);
        auto* target = reinterpret_cast<float*>(call.outputs[0].data + in_picked);
        for (int64_t k = 0; k < layout.depth; ++k) target[k] = source[k * stride];
      });
    });
  };
  const double work = 16 * kWorkPerElement * static_cast<double>(picks.picks() * layout.depth);
  lowering.Emit({.kernel = kernel, .work = work}, {lowering.Input(0, layout), lowering.Input(1)},
                {lowering.Write(lowering.node().outputs[0])});
}

void LowerGather(const op::Gather& gather, Lowering& lowering) {
  if (IsTiedTable(gather, lowering)) return GatherFromPanels(gather, lowering);
  const TensorType& type = lowering.output_type();
  const auto kernel = [picks = Picks(gather, lowering, type.dtype)](const KernelCall& call) {
    call.ParallelRange(
        picks.table().outer * picks.picks(), picks.table().inner, [&](int64_t begin, int64_t end) {
          picks.ForEach(call, begin, end, [&](int64_t in_table, int64_t in_picked) {
            picks.CopyRow(call.inputs[0].data + in_table, call.outputs[0].data + in_picked);
          });
        });
  };
  lowering.Emit(
      {.kernel = kernel, .work = 2 * kWorkPerElement * static_cast<double>(type.elements())});
}

BinaryKind KindOf(ScatterMode mode) {
  if (mode == ScatterMode::kAdd) return BinaryKind::kAdd;
  if (mode == ScatterMode::kMul) return BinaryKind::kMul;
  return mode == ScatterMode::kMin ? BinaryKind::kMin : BinaryKind::kMax;
}

// One thread has all the updates of an outer position, since several may meet in one row.
void LowerScatter(const op::Scatter& scatter, Lowering& lowering) {
  const TensorType& type = lowering.output_type();
  const bool replaces = scatter.mode == ScatterMode::kReplace;
  const DType dtype = replaces ? type.dtype : WorkingType(type.dtype);
  const auto kernel = [=, picks = Picks(scatter.gather, lowering, dtype),
                       kind = KindOf(scatter.mode),
                       bytes = type.elements() * SizeOf(dtype)](const KernelCall& call) {
    CopyUnlessInPlace(call, bytes);
    const int64_t inner = picks.table().inner;
    const bool adds_floats = inner == 1 && dtype == DType::kFloat32 && kind == BinaryKind::kAdd;
    const auto update = [&](int64_t in_table, int64_t in_picked) {
      std::byte* row = call.outputs[0].data + in_table;
      const std::byte* change = call.inputs[2].data + in_picked;
      if (replaces) {
        picks.CopyRow(change, row);
      } else if (adds_floats) {
        *reinterpret_cast<float*>(row) += *reinterpret_cast<const float*>(change);
      } else {
        CombineRun(kind, dtype, row, 1, change, 1, row, inner);
      }
    };
    call.ParallelRange(picks.table().outer, picks.picks() * inner, [&](int64_t begin, int64_t end) {
      picks.ForEach(call, begin * picks.picks(), end * picks.picks(), update);
    });
  };
  EmitInWorkingType(lowering, dtype, {.kernel = kernel, .overwritable = {0}}, /*indices_input=*/1);
}

void LowerFlatIndex(const op::FlatIndex& flat, Lowering& lowering) {
  lowering.Emit({.kernel = [sizes = flat.sizes,
                            count = lowering.output_type().elements()](const KernelCall& call) {
    const auto* coordinate = call.input<int64_t>(0);
    for (int64_t& position : std::span(call.output<int64_t>(), count)) {
      position = 0;
      for (const int64_t size : sizes) position = position * size + PositionOf(*coordinate++, size);
    }
  }});
}

}  // namespace

void AddIndexingRules(LoweringRules& rules) {
  rules.Add(LowerGather, LowerScatter, LowerFlatIndex);
}

}  // namespace snugfit::cpu
