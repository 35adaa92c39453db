#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/onnx/wire.h"
#include "snugfit/array.h"

// The structure of an ONNX file. Parts refer to each other by their index in Model, and remember
// their place in the file, which is what saving patches.

namespace snugfit::onnx {

inline constexpr int kNone = -1;
// How deep subgraphs and calls of functions may nest.
inline constexpr int kMaxNesting = 32;

// An initializer, or the tensor in an attribute.
struct StoredTensor {
  Field field;
  std::string name;
  int64_t element_type = 0;
  Shape shape;
  SharedBytes bytes;
  bool external = false;
  int variable = kNone;  // for an initializer, and the tensor of a Constant node
};

struct Attribute {
  std::string name;
  std::string reference;  // in a function: the caller's attribute that this one stands for
  // A single value is a list of one.
  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<std::string> texts;
  int tensor = kNone;
  int graph = kNone;
};

// Where a node or a graph names a variable.
struct Reference {
  Field field;  // the name in a node or a function; the ValueInfoProto in a graph
  std::string name;
  int variable = kNone;  // stays so for an operand that is left out
};

// An input or an output of a graph, or a note on the type of another of its variables.
struct Declaration : Reference {
  bool is_tensor = false;
  int64_t element_type = 0;
  std::optional<Shape> shape;  // -1 for a symbolic size
  std::vector<Field> dimensions;
};

struct StoredNode {
  Field field;
  int graph = 0;
  std::string name;
  std::string op;  // outside the standard domain, "domain.Operator"
  std::vector<Reference> inputs;
  std::vector<Reference> outputs;
  std::vector<Attribute> attributes;

  std::optional<int64_t> Int(std::string_view attribute) const;
  std::optional<float> Float(std::string_view attribute) const;
};

// The main graph, a subgraph or the body of a function.
struct StoredGraph {
  Field field;
  int owner = kNone;  // for a subgraph, the node that holds it
  bool in_function = false;
  int64_t opset = 0;       // of the standard domain
  std::vector<int> nodes;  // in an order in which they can run
  std::vector<int> initializers;
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  std::vector<Declaration> notes;
  std::vector<Attribute> defaults;  // of a function's attributes
};

// An input of a node.
struct Use {
  int node = kNone;
  int slot = 0;

  auto operator<=>(const Use&) const = default;  // NOLINT(modernize-use-nullptr): it has no 0
};

// What a name stands for. Sibling subgraphs may use one name for different variables.
struct Variable {
  std::string name;
  int graph = 0;
  int producer = kNone;
  int tensor = kNone;  // for an initializer, and the output of a Constant node
  std::vector<Use> uses;
  bool is_output = false;
};

struct Model {
  SharedBytes bytes;
  int64_t ir_version = 0;
  std::vector<StoredGraph> graphs;  // the main graph comes first, and so do its nodes
  std::vector<StoredNode> nodes;
  std::vector<StoredTensor> tensors;
  std::vector<Variable> variables;
  std::map<std::string, int, std::less<>> functions;  // StoredNode::op to graph

  const StoredGraph& main() const { return graphs[0]; }
  // The main graph's inputs, less those that have an initializer.
  std::vector<Declaration> FedInputs() const;
  // Whether a node or a graph reads this output of a node.
  bool IsRead(const Reference& output) const;
  // The node's name, or else its first output's.
  const std::string& NameOfNode(int node) const;
  // "Conv (node 3, 'block1/conv')", for messages.
  std::string DescribeNode(int node) const;
};

// Null if there is none.
const Attribute* FindAttribute(const std::vector<Attribute>& attributes, std::string_view name);

}  // namespace snugfit::onnx
