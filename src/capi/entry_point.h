#pragma once

#include <map>

#include "nnfw/nnfw.h"
#include "snugfit/model.h"

namespace snugfit::capi {

enum class Side : uint8_t { kInput, kOutput };

// One signature of a model, with the forms and the input shapes that the caller has chosen for it.
class EntryPoint {
 public:
  explicit EntryPoint(Model model);

  const Model& model() const { return model_; }
  const std::vector<TensorInfo>& tensors(Side side) const;
  // As chosen, or else as the file has them, with -1 for an open size.
  const std::vector<TensorType>& input_types() const { return input_types_; }

  const TensorType& TypeOf(Side side, size_t index) const;
  uint32_t IndexOf(Side side, const std::string& name) const;

  void SetShape(size_t input, Shape shape);
  void SetLayout(Side side, size_t index, NNFW_LAYOUT layout);
  void SetType(Side side, size_t index, NNFW_TYPE type);
  void AddOperator(const std::string& code, const CustomOperator& definition);

 private:
  TensorForm& FormOf(Side side, size_t index);
  void ApplyForms();

  Model model_;
  std::vector<TensorForm> input_forms_;
  std::vector<TensorForm> output_forms_;
  std::vector<TensorType> input_types_;
};

std::string_view NameOf(Side side);

}  // namespace snugfit::capi
