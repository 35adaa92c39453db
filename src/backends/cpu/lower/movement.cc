#include "graph/ops/movement.h"

#include "backends/cpu/lower/rules.h"
#include "backends/cpu/lower/strided_copy.h"

namespace snugfit::cpu {
namespace {

// A region of a row-major tensor, in elements.
struct View {
  int64_t offset = 0;
  Shape strides;
};

View ViewOf(const Region& region, const Shape& shape) {
  View view{0, DenseStrides(shape)};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    view.offset += region[axis].count > 0 ? region[axis].begin * view.strides[axis] : 0;
    view.strides[axis] *= region[axis].count > 1 ? region[axis].step : 1;
  }
  return view;
}

bool IsContiguous(const View& view, const Shape& shape) {
  const Shape dense = DenseStrides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && view.strides[axis] != dense[axis]) return false;
  }
  return true;
}

// The output is `view` of the input.
void LowerView(const View& view, Lowering& lowering) {
  const TensorType& type = lowering.output_type();
  const int64_t size = SizeOf(type.dtype);
  if (IsContiguous(view, type.shape)) return lowering.EmitView(view.offset * size);
  const StridedWalk walk(type.shape, {DenseStrides(type.shape), view.strides});
  lowering.Emit({.kernel = [walk, size, offset = view.offset * size](const KernelCall& call) {
    CopyStrided(call, walk, size, call.inputs[0].data + offset, call.outputs[0].data);
  }});
}

void LowerReshape(const op::Reshape& /*reshape*/, Lowering& lowering) { lowering.EmitView(0); }

void LowerTranspose(const op::Transpose& transpose, Lowering& lowering) {
  LowerView({0, Permute(DenseStrides(lowering.input_type(0).shape), transpose.permutation)},
            lowering);
}

void LowerBroadcast(const op::Broadcast& /*broadcast*/, Lowering& lowering) {
  LowerView({0, BroadcastStrides(lowering.input_type(0).shape)}, lowering);
}

void LowerSlice(const op::Slice& slice, Lowering& lowering) {
  LowerView(ViewOf(slice.region, lowering.input_type(0).shape), lowering);
}

void LowerPad(const op::Pad& pad, Lowering& lowering) {
  const TensorType& type = lowering.input_type(0);
  const int64_t size = SizeOf(type.dtype);
  const View view = ViewOf(pad.region, pad.shape);
  const StridedWalk everywhere({ElementCount(pad.shape)}, {{1}, {0}});
  const StridedWalk inside(type.shape, {view.strides, DenseStrides(type.shape)});
  const Array fill = Array({}, std::vector{pad.fill}).Cast(type.dtype);
  lowering.Emit({.kernel = [=, offset = view.offset * size](const KernelCall& call) {
    CopyStrided(call, everywhere, size, fill.bytes().data(), call.outputs[0].data);
    CopyStrided(call, inside, size, call.inputs[0].data, call.outputs[0].data + offset);
  }});
}

void LowerConcat(const op::Concat& concat, Lowering& lowering) {
  const TensorType& type = lowering.output_type();
  const int64_t size = SizeOf(type.dtype);
  const Shape strides = DenseStrides(type.shape);
  Task task;
  std::vector<std::pair<StridedWalk, int64_t>> copies;
  int64_t offset = 0;
  for (int index = 0; index < std::ssize(lowering.node().inputs); ++index) {
    const Shape& shape = lowering.input_type(index).shape;
    copies.emplace_back(StridedWalk(shape, {strides, DenseStrides(shape)}), offset);
    if (IsContiguous({0, strides}, shape)) {
      task.parts.push_back({index, ElementCount(shape) * size, offset});
    } else if (concat.axis == type.rank() - 1) {
      task.parts.push_back(
          {index, ElementCount(shape) * size, offset, type.shape.back(), shape.back()});
    }
    offset += shape[concat.axis] * strides[concat.axis] * size;
  }
  task.kernel = [copies, size](const KernelCall& call) {
    for (size_t index = 0; index < copies.size(); ++index) {
      std::byte* target = call.outputs[0].data + copies[index].second;
      if (call.inputs[index].data == target) continue;
      CopyStrided(call, copies[index].first, size, call.inputs[index].data, target);
    }
  };
  lowering.Emit(std::move(task));
}

}  // namespace

void AddMovementRules(LoweringRules& rules) {
  rules.Add(LowerReshape, LowerTranspose, LowerBroadcast, LowerSlice, LowerPad, LowerConcat);
}

}  // namespace snugfit::cpu
