#include "graph/ops/movement.h"

#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/kernels/resample.h"
#include "backends/cpu/lower/image_rows.h"
#include "backends/cpu/lower/parts.h"
#include "backends/cpu/lower/rules.h"
#include "backends/cpu/lower/strided_copy.h"
#include "graph/ops/remember.h"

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
  const StridedCopy copy(type, view.strides, DenseStrides(type.shape));
  const auto kernel = [copy, offset = view.offset * size](const KernelCall& call) {
    copy.Run(call, call.inputs[0].data + offset, call.outputs[0].data);
  };
  lowering.Emit(
      {.kernel = kernel, .work = 2 * kWorkPerElement * static_cast<double>(type.elements())});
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
  const StridedCopy everywhere({type.dtype, {ElementCount(pad.shape)}}, {0}, {1});
  const StridedCopy inside(type, DenseStrides(type.shape), view.strides);
  const Array fill = Array({}, std::vector{pad.fill}).Cast(type.dtype);
  lowering.Emit({.kernel = [=, offset = view.offset * size](const KernelCall& call) {
    everywhere.Run(call, fill.bytes().data(), call.outputs[0].data);
    inside.Run(call, call.inputs[0].data, call.outputs[0].data + offset);
  }});
}

void AddRun(const float* part, float* sum, int64_t step, int64_t count) {
  constexpr int64_t kLeastForVectors = 8;
  if (step == 1 && count >= kLeastForVectors)
    return BinaryRun(BinaryKind::kAdd, sum, 1, part, 1, sum, count);
  for (int64_t i = 0; i < count; ++i) sum[i * step] += part[i];
}

void LowerAddToRegion(const op::AddToRegion& add, Lowering& lowering) {
  const TensorType& part = lowering.input_type(1);
  const View view = ViewOf(add.region, lowering.output_type().shape);
  const StridedWalk walk(part.shape, {view.strides, DenseStrides(part.shape)});
  const auto kernel = [walk, offset = view.offset,
                       bytes = lowering.output_type().bytes()](const KernelCall& call) {
    CopyUnlessInPlace(call, bytes);
    walk.Run(call, [&](const StridedWalk::Block& block) {
      for (int64_t row = 0; row < block.rows; ++row) {
        AddRun(call.input(1) + block.at[1] + row * block.columns,
               call.output() + offset + block.at[0] + row * walk.row_steps()[0], walk.steps()[0],
               block.columns);
      }
    });
  };
  lowering.Emit({.kernel = kernel,
                 .work = 3 * kWorkPerElement * static_cast<double>(part.elements()),
                 .overwritable = {0}});
}

void LowerResample(const op::Resample& resample, Lowering& lowering) {
  const AxisSplit y(lowering.output_type().shape, resample.axis);
  lowering.Emit({.kernel = [y, matrix = resample.matrix](const KernelCall& call) {
    call.ParallelRange(y.outer * y.size, 2 * y.inner, [&](int64_t begin, int64_t end) {
      ForEachPiece({begin, end}, y.size, [&](int64_t outer, Interval rows) {
        ResampleRows(*matrix, rows.begin, rows.end, y.inner,
                     call.input(0) + outer * matrix->columns * y.inner,
                     call.output() + outer * y.size * y.inner);
      });
    });
  }});
}

void LowerConcat(const op::Concat& concat, Lowering& lowering) {
  const TensorType& type = lowering.output_type();
  const int64_t size = SizeOf(type.dtype);
  const Shape strides = DenseStrides(type.shape);
  Task task;
  std::vector<std::pair<StridedCopy, int64_t>> copies;
  int64_t offset = 0;
  for (int index = 0; index < std::ssize(lowering.node().inputs); ++index) {
    const Shape& shape = lowering.input_type(index).shape;
    copies.emplace_back(StridedCopy(lowering.input_type(index), DenseStrides(shape), strides),
                        offset);
    if (IsContiguous({0, strides}, shape)) {
      task.parts.push_back({index, ElementCount(shape) * size, offset});
    } else if (concat.axis == type.rank() - 1) {
      task.parts.push_back(
          {index, ElementCount(shape) * size, offset, type.shape.back(), shape.back()});
    }
    offset += shape[concat.axis] * strides[concat.axis] * size;
  }
  task.kernel = [copies](const KernelCall& call) {
    for (size_t index = 0; index < copies.size(); ++index) {
      std::byte* target = call.outputs[0].data + copies[index].second;
      if (call.inputs[index].data == target) continue;
      copies[index].first.Run(call, call.inputs[index].data, target);
    }
  };
  lowering.Emit(std::move(task));
}

void LowerRemember(const op::Remember& remember, Lowering& lowering) {
  const auto kernel = [bytes = lowering.output_type().bytes()](const KernelCall& call) {
    if (call.inputs[0].data == call.outputs[0].data) return;
    std::copy_n(call.inputs[0].data, bytes, call.outputs[0].data);
  };
  lowering.Emit({.kernel = kernel, .overwritable = {0}, .remembered = remember.index});
}

}  // namespace

void AddMovementRules(LoweringRules& rules) {
  rules.Add(LowerReshape, LowerTranspose, LowerBroadcast, LowerSlice, LowerPad, LowerAddToRegion,
            LowerResample, LowerConcat, LowerRemember);
}

}  // namespace snugfit::cpu
