#include "graph/ops/quantize.h"

#include "base/arithmetic.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"

namespace snugfit {
namespace {

Quantization WithAxisFromEnd(Quantization quantization, int rank) {
  quantization.axis =
      quantization.scales.size() > 1 ? NormalizeAxis(quantization.axis, rank) - rank : -1;
  return quantization;
}

Quantization UnitQuantization() { return {{1}, {0}}; }

std::optional<Quantization> AsConstants(const ScaleOperands& operands, int rank) {
  if (operands.block != 0) return std::nullopt;
  const auto read = [](Value value) { return ReadConstant(value.graph().tensors[value.id()]); };
  const std::optional<Array> scales = read(operands.scale);
  if (!scales) return std::nullopt;
  Quantization quantization{scales->ToVector<float>()};
  if (std::ranges::any_of(quantization.scales, [](float scale) { return scale < 0; })) {
    return std::nullopt;
  }
  if (!quantization.per_tensor()) quantization.axis = NormalizeAxis(operands.axis, rank);
  quantization.zero_points.resize(quantization.scales.size());
  if (operands.zero_point) {
    const std::optional<Array> zero_points = read(*operands.zero_point);
    if (!zero_points) return std::nullopt;
    quantization.zero_points = zero_points->ToVector<int32_t>();
  }
  return quantization;
}

// A scale or a zero point as float32 that broadcasts over `shape`.
Value SpreadOver(const Shape& shape, Value operand, const ScaleOperands& operands) {
  operand = Cast(operand, DType::kFloat32);
  if (operand.type().elements() == 1) return Reshape(operand, {});
  const int axis = NormalizeAxis(operands.axis, static_cast<int>(shape.size()));
  if (operands.block == 0) {
    Shape along(shape.size(), 1);
    along[axis] = shape[axis];
    return Reshape(operand, along);
  }
  if (operands.block < 0) Reject("its block size is {}", operands.block);
  const int64_t block = std::clamp<int64_t>(shape[axis], 1, operands.block);
  Shape blocks = shape;
  blocks[axis] = CeilDiv(shape[axis], block);
  RequireType(operand.type(), {DType::kFloat32, blocks}, "a blocked scale or zero point");
  Shape split = blocks;
  split.insert(split.begin() + axis + 1, 1);
  operand = Reshape(operand, split);
  split[axis + 1] = block;
  blocks[axis] *= block;
  return Slice(Reshape(Broadcast(operand, split), blocks), axis, {0, shape[axis]});
}

Value RoundedSteps(Value steps, Rounding rounding) {
  if (rounding == Rounding::kHalfEven) return Unary(UnaryKind::kRound, steps);
  return Unary(UnaryKind::kSign, steps) *
         Unary(UnaryKind::kFloor, Unary(UnaryKind::kAbs, steps) + 0.5);
}

}  // namespace

Types op::Quantize::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireFloat(inputs);
  const TensorType output{dtype, inputs[0].shape};
  RequireQuantizable(output, quantization);
  return {output};
}

Types op::Dequantize::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireQuantizable(inputs[0], quantization);
  return {{DType::kFloat32, inputs[0].shape}};
}

Types op::DequantizeBlocks::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireRankAtLeast(inputs[0], 1);
  Shape shape = inputs[0].shape;
  const int64_t blocks = shape.back() / BytesOfBlock(format);
  shape.back() = blocks * BytesOfBlock(format);
  RequireType(inputs[0], {DType::kUint8, shape}, "a tensor of whole blocks");
  shape.back() = blocks * kBlockElements;
  return {{DType::kFloat32, shape}};
}

Value Quantize(Value x, Quantization quantization, DType dtype, Rounding rounding, int origin) {
  const op::Quantize node{WithAxisFromEnd(std::move(quantization), x.rank()), dtype, rounding,
                          origin};
  return x.graph().ApplyOne(node, {x});
}

Value Dequantize(Value x, Quantization quantization, int origin) {
  const op::Dequantize node{WithAxisFromEnd(std::move(quantization), x.rank()), origin};
  return x.graph().ApplyOne(node, {x});
}

Value DequantizeBlocks(Value bytes, BlockFormat format) {
  return bytes.graph().ApplyOne(op::DequantizeBlocks{format}, {bytes});
}

Value Quantize(Value x, const ScaleOperands& operands, DType dtype, Rounding rounding, int origin) {
  x = Cast(x, DType::kFloat32);
  if (std::optional<Quantization> known = AsConstants(operands, x.rank())) {
    return Quantize(x, *std::move(known), dtype, rounding, origin);
  }
  Value steps = RoundedSteps(x / SpreadOver(x.shape(), operands.scale, operands), rounding);
  if (operands.zero_point) steps = steps + SpreadOver(x.shape(), *operands.zero_point, operands);
  return Quantize(steps, UnitQuantization(), dtype, rounding);
}

Value Dequantize(Value x, const ScaleOperands& operands, int origin) {
  if (std::optional<Quantization> known = AsConstants(operands, x.rank())) {
    return Dequantize(x, *std::move(known), origin);
  }
  Value steps = Dequantize(x, UnitQuantization());
  if (operands.zero_point) steps = steps - SpreadOver(x.shape(), *operands.zero_point, operands);
  return steps * SpreadOver(x.shape(), operands.scale, operands);
}

ScaleOperands DynamicScale(Value x) {
  const Value low = Clamp(ReduceAll(ReduceKind::kMin, x), -kInfinity, 0);
  const Value high = Clamp(ReduceAll(ReduceKind::kMax, x), 0);
  const Value scale = Select(Equal(low, high), Scalar(x, 1), (high - low) / Scalar(x, UINT8_MAX));
  return {scale, Quantize(-low / scale, UnitQuantization(), DType::kUint8, Rounding::kHalfEven)};
}

}  // namespace snugfit
