// A quantised operator is its float counterpart between Dequantize and Quantize.

#include "base/fail.h"
#include "formats/onnx/operators.h"
#include "formats/onnx/quantized_index.h"
#include "formats/onnx/schema.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "graph/ops/quantize.h"

namespace snugfit::onnx {
namespace {

using Inputs = std::vector<std::optional<Operand>>;

Site SiteAt(const Call& call, int slot) {
  for (const Site& site : SitesOf(call.importer().model(), call.index())) {
    if (site.slot == slot) return site;
  }
  Reject("it lacks a scale");
}

// For scales that are computed, or come in blocks.
ScaleOperands OperandsOf(const Call& call, const Site& site) {
  ScaleOperands operands{call.importer().TensorAt(site.scale.value()), std::nullopt, site.axis,
                         call.Int("block_size", 0)};
  if (site.zero_point) operands.zero_point = call.importer().TensorAt(*site.zero_point);
  return operands;
}

Value RealInput(const Call& call, int slot) {
  if (const auto* entry = call.importer().quantized().At(call.index(), slot)) {
    return Dequantize(call.Input(slot), entry->quantization, entry->origin);
  }
  return Dequantize(call.Input(slot), OperandsOf(call, SiteAt(call, slot)));
}

// That of a layer whose input and weights are its first two triples of operands.
std::optional<Operand> RealBias(const Call& call, int slot) {
  if (!call.HasInput(slot)) return std::nullopt;
  if (call.importer().quantized().At(call.index(), slot) != nullptr) return RealInput(call, slot);
  return Cast(call.Input(slot), DType::kFloat32) * call.Input(1) * call.Input(4) *
         call.Float("alpha", 1);
}

// `dtype` is for want of a zero point.
Value StoredOutput(const Call& call, Value real, DType dtype) {
  const Site site = SiteAt(call, Site::kOutput);
  if (site.zero_point) dtype = call.Input(site.zero_point->slot).dtype();
  if (const auto* entry = call.importer().quantized().At(call.index(), Site::kOutput)) {
    return Quantize(Cast(real, DType::kFloat32), entry->quantization, dtype, Rounding::kHalfEven,
                    entry->origin);
  }
  return Quantize(real, OperandsOf(call, site), dtype, Rounding::kHalfEven);
}

// With the call's attributes.
Operands LowerAs(std::string_view op, const Call& call, Inputs inputs) {
  return FindRule(op)->lower(call.WithInputs(std::move(inputs)));
}

Value StoredResult(std::string_view op, const Call& call, Inputs inputs, int typed_slot = 0) {
  return StoredOutput(call, AsTensor(LowerAs(op, call, std::move(inputs))[0]),
                      call.Input(typed_slot).dtype());
}

Value QuantizeLinear(const Call& call) {
  const int64_t code = call.Int("output_dtype", 0);
  return StoredOutput(call, call.Input(0), code == 0 ? DType::kUint8 : RequireDType(code));
}

Value DequantizeLinear(const Call& call) { return RealInput(call, 0); }

Value QLinearConv(const Call& call) {
  return StoredResult("Conv", call, {RealInput(call, 0), RealInput(call, 3), RealBias(call, 8)});
}

Value QGemm(const Call& call) {
  const Inputs inputs = {RealInput(call, 0), RealInput(call, 3), RealBias(call, 6)};
  return call.HasInput(7) ? StoredResult("Gemm", call, inputs)
                          : AsTensor(LowerAs("Gemm", call, inputs)[0]);
}

// For operators named "QLinear" and then as the float one, whose operands are all quantised.
Value QLinear(const Call& call) {
  constexpr std::string_view kPrefix = "QLinear";
  const std::string& name = call.node().op;
  const std::string op = name.substr(name.find(kPrefix) + kPrefix.size());
  Inputs inputs;
  if (op == "Where") inputs.emplace_back(call.Input(0));
  const bool channels_last = call.Flag("channels_last");
  int typed_slot = 0;
  for (const Site& site : SitesOf(call.importer().model(), call.index())) {
    if (site.slot == Site::kOutput) continue;
    const Value real = RealInput(call, typed_slot = site.slot);
    inputs.emplace_back(channels_last ? MoveAxis(real, -1, 1) : real);
  }
  const Value real = AsTensor(LowerAs(op, call, std::move(inputs))[0]);
  return StoredOutput(call, channels_last ? MoveAxis(real, 1, -1) : real,
                      call.Input(typed_slot).dtype());
}

Values DynamicQuantizeLinear(const Call& call) {
  const ScaleOperands scale = DynamicScale(call.Input(0));
  return {Quantize(call.Input(0), scale, DType::kUint8, Rounding::kHalfEven), scale.scale,
          scale.zero_point.value()};
}

// An input less its zero points, which lie along the axis that has `trailing` axes after it.
Value Steps(const Call& call, int slot, int trailing, DType dtype) {
  const Value x = Cast(call.Input(slot), dtype);
  if (!call.HasInput(slot + 2)) return x;
  const Value zero_points = Cast(call.Input(slot + 2), dtype);
  Shape shape = zero_points.shape();
  if (shape.size() == 1 && trailing < x.rank()) shape.resize(1 + trailing, 1);
  return x - Reshape(zero_points, shape);
}

// A layer that quantises its input as it runs gets that input unrounded, and gives real numbers.
// The importer then skips their rescaling.
Value IntegerLayer(const Call& call) {
  const bool convolves = call.node().op == "ConvInteger";
  const auto layer = [&](Value x, Value weights) {
    return AsTensor(LowerAs(convolves ? "Conv" : "MatMul", call, {x, weights})[0]);
  };
  if (const auto dynamic = FindDynamicLayer(call.importer().model(), call.index())) {
    return layer(call.importer().TensorAt(dynamic->input), RealInput(call, 1));
  }
  if (!convolves) return layer(Steps(call, 0, 1, DType::kInt32), Steps(call, 1, 0, DType::kInt32));
  return Cast(layer(Steps(call, 0, 0, DType::kFloat32),
                    Steps(call, 1, call.Input(1).rank() - 1, DType::kFloat32)),
              DType::kInt32);
}

Value DynamicQuantizeMatMul(const Call& call) {
  const Value product = MatMul(call.Input(0), RealInput(call, 1));
  return call.HasInput(4) ? product + call.Input(4) : product;
}

Operands DynamicQuantizeLstm(const Call& call) {
  constexpr int kLstmInputs = 8;
  Inputs inputs(kLstmInputs);
  for (int slot = 0; slot < kLstmInputs; ++slot) {
    if (call.HasInput(slot)) inputs[slot] = call.Input(slot);
  }
  for (const int slot : {1, 2}) {
    const Value weights = call.Input(slot);  // [directions, inputs, outputs]
    if (call.importer().quantized().At(call.index(), slot) != nullptr) {
      inputs[slot] = MoveAxis(RealInput(call, slot), 1, 2);
      continue;
    }
    // A scale for each output of each direction is one for a block of all the inputs.
    ScaleOperands operands = OperandsOf(call, SiteAt(call, slot));
    const Shape shape = {weights.dim(0), 1, weights.dim(2)};
    operands = {Reshape(operands.scale, shape), operands.zero_point, 1, weights.dim(1)};
    if (operands.zero_point) operands.zero_point = Reshape(*operands.zero_point, shape);
    inputs[slot] = MoveAxis(Dequantize(weights, operands), 1, 2);
  }
  return LowerAs("LSTM", call, std::move(inputs));
}

constexpr OperatorRule kQuantizedRules[] = {
    {"QuantizeLinear", QuantizeLinear},
    {"DequantizeLinear", DequantizeLinear},
    {"DynamicQuantizeLinear", DynamicQuantizeLinear},
    {"ConvInteger", IntegerLayer},
    {"MatMulInteger", IntegerLayer},
    {"QLinearConv", QLinearConv},
    {"QLinearMatMul", QLinear},
    {"com.microsoft.QuantizeLinear", QuantizeLinear},
    {"com.microsoft.DequantizeLinear", DequantizeLinear},
    {"com.microsoft.DynamicQuantizeLSTM", DynamicQuantizeLstm},
    {"com.microsoft.DynamicQuantizeMatMul", DynamicQuantizeMatMul},
    {"com.microsoft.QGemm", QGemm},
    {"com.microsoft.QLinearAdd", QLinear},
    {"com.microsoft.QLinearAveragePool", QLinear},
    {"com.microsoft.QLinearConcat", QLinear},
    {"com.microsoft.QLinearGlobalAveragePool", QLinear},
    {"com.microsoft.QLinearLeakyRelu", QLinear},
    {"com.microsoft.QLinearMul", QLinear},
    {"com.microsoft.QLinearSigmoid", QLinear},
    {"com.microsoft.QLinearSoftmax", QLinear},
    {"com.microsoft.QLinearWhere", QLinear},
};

}  // namespace

OperatorRules QuantizedRules() { return kQuantizedRules; }

std::optional<Operands> LowerAmongIntegers(const OperatorRule& rule, const Call& call) {
  const Model& model = call.importer().model();
  for (int slot = 0; slot < 2 && rule.name == "Mul"; ++slot) {
    const int cast = ProducerAt(model, {call.index(), slot});
    const int layer = cast == kNone ? kNone : ProducerAt(model, {cast, 0});
    if (layer != kNone && FindDynamicLayer(model, layer)) return Operands{call.Input(slot)};
  }
  if (!call.importer().quantized().Carries(call.index()) || rule.name == "Identity" ||
      !call.HasInput(0) || !std::holds_alternative<Value>(call.AnyInput(0)) ||
      call.Input(0).ProducedBy<op::Quantize>() == nullptr) {
    return std::nullopt;
  }
  const op::Quantize quantize = *call.Input(0).ProducedBy<op::Quantize>();
  if (quantize.origin == Parameter::kNotInFile) return std::nullopt;
  Inputs inputs = {Dequantize(call.Input(0), quantize.quantization, quantize.origin)};
  for (int slot = 1; slot < call.input_count(); ++slot) {
    const bool is_fill = rule.name == "Pad" && slot == 2;  // the zero point
    inputs.push_back(call.HasInput(slot) && !is_fill ? std::optional(call.AnyInput(slot))
                                                     : std::nullopt);
  }
  Operands results = rule.lower(call.WithInputs(std::move(inputs)));
  for (Operand& result : results) {
    if (IsFloat(AsTensor(result).dtype()))
      result = call.graph().ApplyOne(quantize, {AsTensor(result)});
  }
  return results;
}

}  // namespace snugfit::onnx
