#include "formats/tflite/importer.h"

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/quantized.h"
#include "formats/tflite/sparse.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"

namespace snugfit::tflite {
namespace {

// A float16 tensor may be held in float32, as a sparse one is once it has been made dense.
void RequireCarrier(const fb::Tensor& tensor, Value value) {
  const DType dtype = CarrierOf(tensor);
  if (value.dtype() != dtype && (dtype != DType::kFloat16 || value.dtype() != DType::kFloat32)) {
    Reject("tensor '{}' is declared as {}, but gets {}", Text(tensor.name()), NameOf(dtype),
           ToString(value.type()));
  }
}

// The stored elements stay the parameter, so training keeps the pattern of zeros.
Value Densify(Value elements, const std::vector<int32_t>& positions, const Shape& shape) {
  MarkWeight(elements, WeightKind::kMatrix);
  if (elements.dtype() == DType::kFloat16) elements = Cast(elements, DType::kFloat32);
  const Value indices = elements.graph().AddConstant(Array(elements.shape(), positions));
  const Value zeros = Full(elements, {ElementCount(shape)}, 0);
  return Reshape(Scatter(zeros, indices, elements, 0, ScatterMode::kAdd), shape);
}

Values LowerWith(const OperatorRule& rule, Frame& frame, const fb::Operator& table) {
  const Operation op(frame, table);
  const std::span outputs = Items(table.outputs());
  Values results = rule.lower(op);
  if (results.size() != outputs.size()) {
    Reject("it has {} outputs, but makes {}", outputs.size(), results.size());
  }
  if (MovesComplex(rule.code) && IsComplex(*frame.subgraph().tensors[outputs[0]])) {
    results[0] = Stack({results[0], rule.lower(op.On(ComplexPart::kImaginary))[0]}, 0);
  }
  return results;
}

// Says where an error arose, unless a graph operator or an inner subgraph has said so.
[[noreturn]] void RethrowWithNode(const Error& error, std::string_view op,
                                  const NodeOrigin& origin) {
  const bool located = std::string_view(error.what()).contains("(node ");
  if (located || typeid(error) != typeid(Error)) throw;
  Fail(error.code(), "{} (node {}, '{}'): {}", op, origin.index, origin.name, error.what());
}

}  // namespace

DType CarrierOf(const fb::Tensor& tensor) {
  if (IsComplex(tensor)) return DType::kFloat32;
  if (tensor.type() == fb::TensorType::RESOURCE) return DType::kInt32;
  const std::optional<DType> dtype = DTypeOf(tensor);
  if (!dtype) Reject("tensor '{}' has a type that is not supported", Text(tensor.name()));
  return *dtype;
}

Values Importer::Call(int64_t index, const Values& arguments) {
  const Subgraph& subgraph = model_.subgraph(index);
  if (arguments.size() != subgraph.inputs().size()) {
    Reject("subgraph {} takes {} inputs, but is given {}", index, subgraph.inputs().size(),
           arguments.size());
  }
  if (++depth_ > kMaxDepth) Reject("subgraphs call each other more than {} deep", kMaxDepth);
  const NodeOrigin caller = graph_.current_origin;
  Frame frame(*this, subgraph);
  for (size_t i = 0; i < arguments.size(); ++i) frame.Set(subgraph.inputs()[i], arguments[i]);
  for (int i = 0; i < std::ssize(subgraph.operators); ++i) Lower(frame, i);
  graph_.current_origin = caller;
  --depth_;

  Values results;
  for (const int output : subgraph.outputs()) {
    results.push_back(Cast(frame.Get(output), CarrierOf(*subgraph.tensors[output])));
  }
  return results;
}

void Importer::Lower(Frame& frame, int index) {
  const Subgraph& subgraph = frame.subgraph();
  const fb::Operator& table = *subgraph.operators[index];
  const NodeOrigin origin{numbering_.first_operator + subgraph.first_operator + index,
                          NodeName(subgraph, table)};
  graph_.current_origin = origin;
  const auto first_new = static_cast<TensorId>(graph_.tensors.size());
  try {
    if (++operators_done_ > kMaxOperators) {
      Reject("with its loops unrolled, the model has more than {} operators", kMaxOperators);
    }
    const OperatorRule* rule = FindRule(model_, table);
    if (rule == nullptr) Reject("this operator is not supported");
    const Values results = LowerWith(*rule, frame, table);
    const std::span outputs = Items(table.outputs());
    for (size_t i = 0; i < outputs.size(); ++i) {
      frame.Set(outputs[i], results[i]);
      for (const Value form : {results[i], frame.Get(outputs[i])}) {
        Tensor& tensor = graph_.tensors[form.id()];
        if (form.id() >= first_new && tensor.kind == TensorKind::kComputed) {
          tensor.name = Text(subgraph.tensors[outputs[i]]->name());
        }
      }
    }
  } catch (const Error& error) {
    RethrowWithNode(error, model_.NameOf(table), origin);
  }
}

Array Importer::Evaluated(Value value) const {
  if (std::optional<Array> constant = ReadConstant(graph_.tensors[value.id()])) {
    return *std::move(constant);
  }
  return evaluate_(value);
}

Value Importer::InitialValue(const fb::Tensor& tensor, int origin) {
  if (IsPacked(tensor)) {
    return graph_.AddParameter(PackedConstant(tensor, model_.ContentOf(tensor), origin));
  }
  const std::string name = Text(tensor.name());
  const std::optional<DType> dtype = DTypeOf(tensor);
  if (!dtype) Reject("constant '{}' has a type that is not supported", name);
  const Shape shape = ToShape(tensor.shape());
  if (tensor.is_variable()) {
    const Quantization quantization = QuantizationOf(tensor);
    const int32_t zero = quantization.empty() ? 0 : quantization.zero_points[0];
    return Broadcast(graph_.AddConstant(Array({}, std::vector{zero}).Cast(*dtype)), shape);
  }

  const SharedBytes content = model_.ContentOf(tensor);
  if (tensor.sparsity() != nullptr) {
    const std::vector<int32_t> positions = SparsePositions(tensor, model_.file()->size());
    const TensorType stored{*dtype, {std::ssize(positions)}};
    return Densify(graph_.AddParameter({name, stored, content, origin}), positions, shape);
  }
  if (content->size() == 0 && ElementCount(shape) > 0) {
    Reject("tensor '{}' is read before anything writes it", name);
  }
  return graph_.AddParameter({name, {*dtype, shape}, content, origin});
}

Value Importer::Lasting(const Subgraph& subgraph, int index) {
  const int number = subgraph.first_tensor + index;
  if (!lasting_.contains(number)) {
    lasting_.emplace(number, InitialValue(*subgraph.tensors[index], OriginOf(subgraph, index)));
  }
  return lasting_.at(number);
}

void Importer::SetLasting(const Subgraph& subgraph, int index, Value value) {
  lasting_.insert_or_assign(subgraph.first_tensor + index, value);
}

Value Frame::Get(int index) {
  const auto found = values_.find(index);
  return found != values_.end() ? found->second : importer_.Lasting(subgraph_, index);
}

void Frame::Set(int index, Value value) {
  const fb::Tensor& tensor = *subgraph_.tensors[index];
  value = ToStored(index, value);
  RequireCarrier(tensor, value);
  if (tensor.is_variable()) importer_.SetLasting(subgraph_, index, value);
  values_.insert_or_assign(index, value);
}

Value Frame::ToStored(int index, Value reals) const {
  const fb::Tensor& tensor = *subgraph_.tensors[index];
  Quantization quantization = QuantizationOf(tensor);
  if (quantization.empty() || reals.dtype() != DType::kFloat32) return reals;
  return Quantize(reals, std::move(quantization), CarrierOf(tensor), Rounding::kHalfAway,
                  importer_.OriginOf(subgraph_, index));
}

Value Frame::ToReals(int index, Value stored) const {
  const fb::Tensor& tensor = *subgraph_.tensors[index];
  if (const auto format = BlockFormatOf(tensor)) return DequantizeBlocks(stored, *format);
  Quantization quantization = QuantizationOf(tensor);
  if (quantization.empty() || IsFloat(stored.dtype())) return stored;
  return Dequantize(stored, std::move(quantization), importer_.OriginOf(subgraph_, index));
}

}  // namespace snugfit::tflite
