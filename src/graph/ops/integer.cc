#include "graph/ops/integer.h"

namespace snugfit {
namespace {

// The type that the float operator would give, with other elements.
Types InferAsFloats(const Op& op, Types inputs, DType result) {
  for (TensorType& type : inputs) type.dtype = DType::kFloat32;
  return {{result, op.Infer(inputs)[0].shape}};
}

}  // namespace

Types op::IntegerConv::Infer(const Types& inputs) const {
  return InferAsFloats(conv, inputs, y.grid.dtype);
}

Types op::QuantizeRuns::Infer(const Types& inputs) const {
  return {{DType::kUint8, inputs[0].shape}, {DType::kFloat32, {inputs[0].elements() / run, 2}}};
}

Types op::HybridConv::Infer(const Types& inputs) const {
  return InferAsFloats(conv, {inputs[0], inputs[1]}, DType::kFloat32);
}

Types op::IntegerBinary::Infer(const Types& inputs) const {
  return InferAsFloats(binary, inputs, y.grid.dtype);
}

Types op::IntegerAveragePool::Infer(const Types& inputs) const {
  return {{y.grid.dtype, SlideWindow(window, inputs[0])}};
}

Types op::IntegerMaxPool::Infer(const Types& inputs) const {
  return {{inputs[0].dtype, SlideWindow(window, inputs[0])}};
}

Types op::NarrowDense::Infer(const Types& inputs) const {
  TensorType type = inputs[0];
  type.shape.back() = inputs[1].shape[0];
  return {type};
}

}  // namespace snugfit
