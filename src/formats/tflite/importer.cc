#include "formats/tflite/importer.h"

#include "base/fail.h"
#include "formats/tflite/operators.h"
#include "graph/ops/movement.h"

namespace snugfit::tflite {
namespace {

DType RequireDType(const fb::Tensor& tensor) {
  const std::optional<DType> dtype = DTypeOf(tensor);
  if (!dtype) Reject("tensor '{}' has a type that is not supported", Text(tensor.name()));
  return *dtype;
}

// Says where an error arose, unless a graph operator or an inner subgraph has said so.
[[noreturn]] void RethrowWithNode(const Error& error, std::string_view op,
                                  const NodeOrigin& origin) {
  const bool located = std::string_view(error.what()).find("(node ") != std::string_view::npos;
  if (located || typeid(error) != typeid(Error)) throw;
  Fail(error.code(), "{} (node {}, '{}'): {}", op, origin.index, origin.name, error.what());
}

}  // namespace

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
  for (const int output : subgraph.outputs()) results.push_back(frame.Get(output));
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
    const Values results = rule->lower(Operation(frame, table));
    const std::span outputs = Items(table.outputs());
    if (results.size() != outputs.size()) {
      Reject("it has {} outputs, but makes {}", outputs.size(), results.size());
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      frame.Set(outputs[i], results[i]);
      Tensor& tensor = graph_.tensors[results[i].id()];
      if (results[i].id() >= first_new && tensor.kind == TensorKind::kComputed) {
        tensor.name = Text(subgraph.tensors[outputs[i]]->name());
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

Value Importer::InitialValue(const Subgraph& subgraph, int index) {
  const int number = subgraph.first_tensor + index;
  if (const auto found = constants_.find(number); found != constants_.end()) return found->second;

  const fb::Tensor& tensor = *subgraph.tensors[index];
  const TensorType type{RequireDType(tensor), ToShape(tensor.shape())};
  if (tensor.is_variable()) {
    return Broadcast(graph_.AddConstant(Array::Zeros({type.dtype, {}})), type.shape);
  }
  SharedBytes content = model_.ContentOf(tensor);
  if (content->size() == 0 && type.elements() > 0) {
    Reject("tensor '{}' is read before anything writes it", Text(tensor.name()));
  }
  const Value constant = graph_.AddParameter(
      {Text(tensor.name()), type, std::move(content), numbering_.first_tensor + number});
  return constants_.emplace(number, constant).first->second;
}

Value Frame::Get(int index) {
  return Has(index) ? values_.at(index) : importer_.InitialValue(subgraph_, index);
}

void Frame::Set(int index, Value value) {
  const fb::Tensor& tensor = *subgraph_.tensors[index];
  if (value.dtype() != RequireDType(tensor)) {
    Reject("tensor '{}' is declared as {}, but gets {}", Text(tensor.name()),
           NameOf(RequireDType(tensor)), ToString(value.type()));
  }
  values_.insert_or_assign(index, value);
}

}  // namespace snugfit::tflite
