#include "formats/tflite/validate.h"

#include "base/arithmetic.h"
#include "formats/tflite/flat_model.h"

namespace snugfit::tflite {
namespace {

template <class T>
int64_t Count(const flatbuffers::Vector<T>* vector) {
  return vector == nullptr ? 0 : vector->size();
}

void RequireIndex(int64_t index, int64_t count, std::string_view what) {
  if (index < 0 || index >= count) {
    Reject("it is damaged: it refers to {} {}, but has {}", what, index, count);
  }
}

class Validator {
 public:
  // Any number of tables may point at one long list, so a small file could stand for a vast model.
  // Honest ones share a little.
  Validator(const fb::Model& model, int64_t size_bytes)
      : model_(model), items_left_(4 * size_bytes + kMiB) {}

  void CheckModel() {
    if (Count(model_.subgraphs()) == 0) Reject("it has no subgraph");
    for (const fb::SubGraph* subgraph : *model_.subgraphs()) CheckSubgraph(*subgraph);
    for (const fb::SignatureDef* signature : Tables(model_.signatures()))
      CheckSignature(*signature);
    for (const fb::Metadata* metadata : Tables(model_.metadata())) CheckBuffer(metadata->buffer());
    for (const int buffer : Items(model_.metadata_buffers())) CheckBuffer(buffer);
  }

 private:
  void Spend(int64_t items) {
    items_left_ -= items;
    if (items_left_ < 0) Reject("it is damaged: its lists and names add up to more than its size");
  }

  void CheckBuffer(int64_t index) const {
    if (index != 0) RequireIndex(index, Count(model_.buffers()), "buffer");
  }

  void CheckUse(const fb::SubGraph& subgraph, int64_t index) {
    RequireIndex(index, Count(subgraph.tensors()), "tensor");
    const fb::Quantization* quantization = subgraph.tensors()->Get(index)->quantization();
    Spend(1 + (quantization != nullptr ? Count(quantization->scale()) : 0));
  }

  // For a use that takes a copy of the tensor's name and shape.
  void CheckNamedUse(const fb::SubGraph& subgraph, int64_t index) {
    CheckUse(subgraph, index);
    const fb::Tensor& tensor = *subgraph.tensors()->Get(index);
    Spend(Count(tensor.name()) + Count(tensor.shape()) + Count(tensor.shape_signature()));
  }

  void CheckInterface(const fb::SubGraph& subgraph) {
    for (const int input : Items(subgraph.inputs())) CheckNamedUse(subgraph, input);
    for (const int output : Items(subgraph.outputs())) CheckNamedUse(subgraph, output);
  }

  void CheckOperator(const fb::SubGraph& subgraph, const fb::Operator& op) {
    RequireIndex(op.opcode_index(), Count(model_.operator_codes()), "operator code");
    Spend(Count(model_.operator_codes()->Get(op.opcode_index())->custom_code()));
    Spend(Count(op.inputs()));
    for (const int input : Items(op.inputs())) {
      if (input != kOmitted) CheckUse(subgraph, input);
    }
    for (const int output : Items(op.outputs())) CheckNamedUse(subgraph, output);
  }

  void CheckSubgraph(const fb::SubGraph& subgraph) {
    for (int64_t index = 0; index < Count(subgraph.tensors()); ++index) {
      CheckNamedUse(subgraph, index);
      CheckBuffer(subgraph.tensors()->Get(index)->buffer());
    }
    for (const fb::Operator* op : Tables(subgraph.operators())) CheckOperator(subgraph, *op);
    CheckInterface(subgraph);
  }

  void CheckSignature(const fb::SignatureDef& signature) {
    RequireIndex(signature.subgraph(), Count(model_.subgraphs()), "subgraph");
    const fb::SubGraph& subgraph = *model_.subgraphs()->Get(signature.subgraph());
    Spend(Count(signature.key()));
    CheckInterface(subgraph);
    for (const auto* aliases : {signature.inputs(), signature.outputs()}) {
      for (const fb::TensorAlias* alias : Tables(aliases)) {
        CheckUse(subgraph, alias->tensor());
        Spend(Count(alias->name()));
      }
    }
  }

  const fb::Model& model_;
  int64_t items_left_;
};

}  // namespace

void ValidateModel(const fb::Model& model, int64_t size_bytes) {
  Validator(model, size_bytes).CheckModel();
}

}  // namespace snugfit::tflite
