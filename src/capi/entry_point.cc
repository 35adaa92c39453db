#include "capi/entry_point.h"

#include "capi/status.h"

namespace snugfit::capi {

std::string_view NameOf(Side side) { return side == Side::kInput ? "input" : "output"; }

EntryPoint::EntryPoint(Model model)
    : model_(std::move(model)),
      input_forms_(model_.inputs().size()),
      output_forms_(model_.outputs().size()) {
  for (const TensorInfo& input : model_.inputs()) input_types_.push_back(input.type);
}

const std::vector<TensorInfo>& EntryPoint::tensors(Side side) const {
  return side == Side::kInput ? model_.inputs() : model_.outputs();
}

const TensorType& EntryPoint::TypeOf(Side side, size_t index) const {
  return side == Side::kInput ? At(input_types_, index, "input")
                              : At(model_.outputs(), index, "output").type;
}

uint32_t EntryPoint::IndexOf(Side side, const std::string& name) const {
  const std::vector<TensorInfo>& infos = tensors(side);
  auto found = std::ranges::find(infos, name, &TensorInfo::name);
  if (found == infos.end() && !name.empty()) {
    found = std::ranges::find(infos, name, &TensorInfo::alias);
  }
  if (found == infos.end()) Reject("no {} is named '{}'", NameOf(side), name);
  return found - infos.begin();
}

void EntryPoint::SetShape(size_t input, Shape shape) {
  At(input_types_, input, "input").shape = std::move(shape);
}

void EntryPoint::SetLayout(Side side, size_t index, NNFW_LAYOUT layout) {
  if (static_cast<uint32_t>(layout) > NNFW_LAYOUT_CHANNELS_FIRST) {
    Reject("{} is no NNFW_LAYOUT", static_cast<int>(layout));
  }
  TensorForm& form = FormOf(side, index);
  // The file is taken to be channels-last, which is not how ONNX files are written.
  const bool first = layout == NNFW_LAYOUT_CHANNELS_FIRST;
  if (model_.format() == "onnx" && layout != NNFW_LAYOUT_NONE) {
    if (first || tensors(side)[index].type.rank() != 4) return;
    Reject("an ONNX model takes and gives its tensors as the file has them");
  }
  if (form.channels_first == first) return;
  form.channels_first = first;
  ApplyForms();
  if (side == Side::kInput && input_types_[index].rank() == 4) {
    Shape& shape = input_types_[index].shape;
    std::rotate(shape.begin() + 1, shape.begin() + (first ? 3 : 2), shape.end());
  }
}

void EntryPoint::SetType(Side side, size_t index, NNFW_TYPE type) {
  if (type != NNFW_TYPE_TENSOR_FLOAT32) Reject("the only type to convert to or from is float32");
  FormOf(side, index).as_float = true;
  ApplyForms();
  if (side == Side::kInput) input_types_[index].dtype = DType::kFloat32;
}

void EntryPoint::AddOperator(const std::string& code, const CustomOperator& definition) {
  if (model_.format() != "onnx") model_ = model_.WithOperator(code, definition);
}

TensorForm& EntryPoint::FormOf(Side side, size_t index) {
  return At(side == Side::kInput ? input_forms_ : output_forms_, index, NameOf(side));
}

void EntryPoint::ApplyForms() { model_ = model_.WithForms(input_forms_, output_forms_); }

}  // namespace snugfit::capi
