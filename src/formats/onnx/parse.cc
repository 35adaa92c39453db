#include "formats/onnx/parse.h"

#include "base/fail.h"
#include "formats/onnx/link.h"
#include "formats/onnx/parse_tensor.h"
#include "formats/onnx/schema.h"
#include "graph/graph.h"

namespace snugfit::onnx {
namespace {

bool IsStandardDomain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

struct OperatorName {
  std::string domain;
  std::string name;
  std::string overload;

  std::string Full() const {
    return (IsStandardDomain(domain) ? "" : domain + ".") + name +
           (overload.empty() ? "" : ":" + overload);
  }
};

class Parser {
 public:
  Parser(const SharedBytes& bytes, SideFiles& side_files)
      : reader_(bytes), side_files_(side_files), model_{bytes} {}

  Model Parse() {
    ParseHeader();
    // A subgraph joins the list when its node is read, so nesting needs no recursion here.
    for (int index = 0; index < std::ssize(model_.graphs); ++index) {
      StoredGraph graph = model_.graphs[index];
      if (graph.owner != kNone) {
        const StoredGraph& outer = model_.graphs[model_.nodes[graph.owner].graph];
        graph.opset = outer.opset;
        graph.in_function = outer.in_function;
      }
      if (graph.in_function && graph.owner == kNone) {
        ParseFunction(index, graph);
      } else {
        ParseGraph(index, graph);
      }
      model_.graphs[index] = std::move(graph);
    }
    return std::move(model_);
  }

 private:
  void ParseHeader() {
    StoredGraph main;
    std::vector<Field> functions;
    for (const Field& field : reader_.Fields(reader_.Root())) {
      if (field.number == ModelField::kIrVersion) model_.ir_version = WireReader::Int(field);
      if (field.number == ModelField::kOpset) ParseOpset(field, main);
      if (field.number == ModelField::kFunction) functions.push_back(field);
      if (field.number != ModelField::kGraph) continue;
      if (main.field.start >= 0) Reject("the ONNX model is damaged: it has two main graphs");
      main.field = field;
    }
    if (main.field.start < 0) Reject("the ONNX model is truncated or damaged: it has no graph");
    model_.graphs = {main};
    for (const Field& field : functions) {
      model_.graphs.push_back({.field = field, .in_function = true, .opset = main.opset});
    }
  }

  void ParseOpset(const Field& message, StoredGraph& graph) {
    std::string domain;
    int64_t version = 0;
    for (const Field& field : reader_.Fields(message)) {
      if (field.number == OpsetField::kDomain) domain = reader_.Text(field);
      if (field.number == OpsetField::kVersion) version = WireReader::Int(field);
    }
    if (IsStandardDomain(domain)) graph.opset = version;
  }

  void ParseGraph(int index, StoredGraph& graph) {
    for (const Field& field : reader_.Fields(graph.field)) {
      switch (field.number) {
        case GraphField::kNode:
          graph.nodes.push_back(ParseNode(field, index));
          break;
        case GraphField::kInitializer:
          graph.initializers.push_back(AddTensor(field));
          break;
        case GraphField::kInput:
          graph.inputs.push_back(ParseDeclaration(reader_, field));
          break;
        case GraphField::kOutput:
          graph.outputs.push_back(ParseDeclaration(reader_, field));
          break;
        case GraphField::kValueInfo:
          graph.notes.push_back({{field, ParseDeclaration(reader_, field).name}});
          break;
        case GraphField::kSparseInitializer:
          Reject("the ONNX model has sparse initializers, which are not supported");
        default:
          break;
      }
    }
  }

  void ParseFunction(int index, StoredGraph& graph) {
    using F = FunctionField;
    OperatorName name;
    for (const Field& field : reader_.Fields(graph.field)) {
      if (field.number == F::kName) name.name = reader_.Text(field);
      if (field.number == F::kDomain) name.domain = reader_.Text(field);
      if (field.number == F::kOverload) name.overload = reader_.Text(field);
      if (field.number == F::kOpset) ParseOpset(field, graph);
      if (field.number == F::kInput) graph.inputs.push_back({{field, reader_.Text(field)}});
      if (field.number == F::kOutput) graph.outputs.push_back({{field, reader_.Text(field)}});
      if (field.number == F::kNode) graph.nodes.push_back(ParseNode(field, index));
      if (field.number == F::kDefault) graph.defaults.push_back(ParseAttribute(field, kNone));
    }
    model_.functions[name.Full()] = index;
  }

  int ParseNode(const Field& message, int graph) {
    using F = NodeField;
    const int index = static_cast<int>(model_.nodes.size());
    if (index >= Graph::kMaxNodes) Reject("the model has more than {} nodes", Graph::kMaxNodes);
    StoredNode node{message, graph};
    OperatorName op;
    for (const Field& field : reader_.Fields(message)) {
      if (field.number == F::kInput) node.inputs.push_back({field, reader_.Text(field)});
      if (field.number == F::kOutput) node.outputs.push_back({field, reader_.Text(field)});
      if (field.number == F::kName) node.name = reader_.Text(field);
      if (field.number == F::kOperator) op.name = reader_.Text(field);
      if (field.number == F::kDomain) op.domain = reader_.Text(field);
      if (field.number == F::kOverload) op.overload = reader_.Text(field);
      if (field.number == F::kAttribute) node.attributes.push_back(ParseAttribute(field, index));
    }
    node.op = op.Full();
    model_.nodes.push_back(std::move(node));
    return index;
  }

  Attribute ParseAttribute(const Field& message, int node) {
    using F = AttributeField;
    Attribute attribute;
    for (const Field& field : reader_.Fields(message)) {
      const uint32_t number = field.number;
      if (number == F::kName) attribute.name = reader_.Text(field);
      if (number == F::kReference) attribute.reference = reader_.Text(field);
      if (number == F::kInt || number == F::kInts) reader_.AppendInts(field, attribute.ints);
      if (number == F::kFloat || number == F::kFloats)
        reader_.AppendFloats(field, attribute.floats);
      if (number == F::kText || number == F::kTexts) attribute.texts.push_back(reader_.Text(field));
      if (number == F::kTensor) attribute.tensor = AddTensor(field);
      if (number == F::kGraph && node != kNone) {
        attribute.graph = static_cast<int>(model_.graphs.size());
        model_.graphs.push_back({.field = field, .owner = node});
      }
    }
    return attribute;
  }

  int AddTensor(const Field& message) {
    model_.tensors.push_back(ParseTensor(reader_, message, side_files_));
    return static_cast<int>(model_.tensors.size() - 1);
  }

  WireReader reader_;
  SideFiles& side_files_;
  Model model_;
};

}  // namespace

Model ParseModel(const SharedBytes& bytes, SideFiles& side_files) {
  Model model = Parser(bytes, side_files).Parse();
  Link(model);
  return model;
}

}  // namespace snugfit::onnx
