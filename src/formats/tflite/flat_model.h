#pragma once

#include <tflite/schema_generated.h>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/tflite/extent.h"
#include "formats/tflite/skeleton.h"
#include "snugfit/custom_operator.h"

namespace snugfit::tflite {

inline constexpr const char* kCircleIdentifier = "CIR0";
inline constexpr int kOmitted = -1;  // in place of an operator's optional input

// FlatBuffers leaves out what is empty. These take null for that.

inline std::span<const int32_t> Items(const flatbuffers::Vector<int32_t>* vector) {
  return vector == nullptr ? std::span<const int32_t>() : std::span(vector->data(), vector->size());
}

template <class T>
std::vector<const T*> Tables(const flatbuffers::Vector<flatbuffers::Offset<T>>* vector) {
  return vector == nullptr ? std::vector<const T*>()
                           : std::vector<const T*>(vector->begin(), vector->end());
}

inline std::string Text(const flatbuffers::String* text) {
  return text == nullptr ? std::string() : text->str();
}

inline Shape ToShape(const flatbuffers::Vector<int32_t>* vector) {
  return {Items(vector).begin(), Items(vector).end()};
}

// A table in which every field has its default.
template <class T>
const T& EmptyTable() {
  // A vtable without fields, and a table that points 4 bytes back at it.
  alignas(4) static constexpr uint8_t kBytes[] = {4, 0, 4, 0, 4, 0, 0, 0};
  return *reinterpret_cast<const T*>(kBytes + 4);
}

struct Subgraph {
  const fb::SubGraph* table = nullptr;
  std::vector<const fb::Tensor*> tensors;
  std::vector<const fb::Operator*> operators;
  // Tensors and operators are also numbered through the whole file. These are the first numbers.
  int first_tensor = 0;
  int first_operator = 0;

  std::span<const int32_t> inputs() const { return Items(table->inputs()); }
  std::span<const int32_t> outputs() const { return Items(table->outputs()); }
};

// A tensor or an operator.
struct Place {
  int subgraph = 0;
  int index = 0;
};

bool HasTfliteIdentifier(const ByteSource& file);  // or Circle's

using CustomOperators = std::map<std::string, CustomOperator>;  // the caller's, by code

// The tables of a TFLite or Circle file, verified. Every index of a buffer, a tensor or an operator
// code in them is in range, as are the subgraphs of signatures.
class FlatModel {
 public:
  explicit FlatModel(SharedBytes file, CustomOperators custom_operators = {});

  const SharedBytes& file() const { return file_; }
  const Skeleton& skeleton() const { return skeleton_; }
  const fb::Model& root() const { return *fb::GetModel(skeleton_.data()); }
  bool is_circle() const;
  const CustomOperators& custom_operators() const { return custom_operators_; }

  const std::vector<Subgraph>& subgraphs() const { return subgraphs_; }
  const Subgraph& subgraph(int64_t index) const;  // rejects one that does not exist
  const std::vector<Extent>& buffers() const { return buffers_; }

  int tensor_count() const { return tensor_count_; }
  int operator_count() const { return operator_count_; }
  Place FindTensor(int number) const;
  Place FindOperator(int number) const;

  fb::Builtin CodeOf(const fb::Operator& op) const;
  std::string NameOf(const fb::Operator& op) const;  // "CONV_2D", or a custom code
  // Empty unless the tensor is a constant.
  SharedBytes ContentOf(const fb::Tensor& tensor) const;

 private:
  void IndexBuffers();
  void IndexSubgraphs();

  SharedBytes file_;
  CustomOperators custom_operators_;
  Skeleton skeleton_;
  std::vector<Extent> buffers_;
  std::vector<Subgraph> subgraphs_;
  int tensor_count_ = 0;
  int operator_count_ = 0;
};

// Empty for a type that snugfit does not have.
std::optional<DType> DTypeOf(const fb::Tensor& tensor);
inline bool IsComplex(const fb::Tensor& tensor) {
  return tensor.type() == fb::TensorType::COMPLEX64;
}
// With -1 for each axis that is dynamic.
Shape DeclaredShape(const fb::Tensor& tensor);
// Operators have no names of their own, so they go by their first output's.
std::string NodeName(const Subgraph& subgraph, const fb::Operator& op);

}  // namespace snugfit::tflite
