#pragma once

#include <initializer_list>

#include "formats/onnx/importer.h"

namespace snugfit::onnx {

// A node of the file while it is being lowered. Asking for what it lacks is rejected.
class Call {
 public:
  Call(Importer& importer, const StoredNode& node, std::vector<std::optional<Operand>> inputs,
       std::vector<Attribute> attributes)
      : importer_(importer),
        node_(node),
        inputs_(std::move(inputs)),
        attributes_(std::move(attributes)) {}

  Importer& importer() const { return importer_; }
  const StoredNode& node() const { return node_; }
  int index() const { return static_cast<int>(&node_ - importer_.model().nodes.data()); }
  // The same node and attributes, for another operator's rule.
  Call WithInputs(std::vector<std::optional<Operand>> inputs) const {
    return {importer_, node_, std::move(inputs), attributes_};
  }
  Graph& graph() const { return importer_.graph(); }
  int64_t opset() const { return importer_.model().graphs[node_.graph].opset; }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  bool HasInput(int slot) const { return slot < input_count() && inputs_[slot].has_value(); }
  // Whether anything reads this output.
  bool Wants(int slot) const;

  const Operand& AnyInput(int slot) const;
  const Sequence& SequenceInput(int slot) const;
  Value Input(int slot) const { return AsTensor(AnyInput(slot)); }
  std::optional<Value> OptionalInput(int slot) const;
  Values Inputs() const;

  // The elements of an input that decides a shape. The last two take a single element.
  Array Evaluated(int slot) const { return importer_.Evaluate(Input(slot)); }
  Shape InputInts(int slot) const { return Evaluated(slot).ToVector<int64_t>(); }
  int64_t InputInt(int slot, std::optional<int64_t> otherwise = std::nullopt) const;
  double InputNumber(int slot, std::optional<double> otherwise = std::nullopt) const;
  // The element of an input that is a constant with just one.
  std::optional<double> ConstantScalar(int slot) const;

  // Null if the node has no such attribute.
  const Attribute* Find(std::string_view name) const { return FindAttribute(attributes_, name); }
  // An attribute without `otherwise` is required.
  int64_t Int(std::string_view name, std::optional<int64_t> otherwise = std::nullopt) const;
  float Float(std::string_view name, std::optional<float> otherwise = std::nullopt) const;
  bool Flag(std::string_view name, bool otherwise = false) const;
  std::string Text(std::string_view name, const std::optional<std::string>& otherwise = {}) const;
  Shape Ints(std::string_view name, Shape otherwise = {}) const;
  int Subgraph(std::string_view name) const;
  // The "axis" attribute, counted from the start of a tensor of `rank` axes.
  int Axis(int rank, std::optional<int64_t> otherwise) const;
  // A list that was an attribute in early opsets and is an input in later ones. Empty if neither.
  Shape IntsOrInput(std::string_view name, int slot) const;

  // The value paired with the attribute's text. The first pair is the default.
  template <class T>
  T Choice(std::string_view name,
           std::initializer_list<std::pair<std::string_view, T>> choices) const {
    const std::string given = Text(name, std::string(choices.begin()->first));
    for (const auto& [text, value] : choices) {
      if (text == given) return value;
    }
    RejectChoice(name, given);
  }

  // An int64 constant.
  Value Constant(const Shape& shape, const std::vector<int64_t>& values) const;
  Value Constant(int64_t scalar) const { return Constant({}, {scalar}); }

 private:
  Array SingleElement(int slot) const;
  [[noreturn]] static void RejectChoice(std::string_view name, const std::string& given);

  Importer& importer_;
  const StoredNode& node_;
  std::vector<std::optional<Operand>> inputs_;
  std::vector<Attribute> attributes_;
};

}  // namespace snugfit::onnx
