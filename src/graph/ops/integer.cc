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
