#include "formats/tflite/model_editor.h"

#include <array>
#include <limits>

#include "base/fail.h"
#include "base/quantization.h"
#include "formats/tflite/appended_zip.h"

namespace snugfit::tflite {
namespace {

std::vector<int32_t> ToVector(const flatbuffers::Vector<int32_t>* vector) {
  return {Items(vector).begin(), Items(vector).end()};
}

std::array<const void*, 4> VectorsOf(const fb::Tensor& tensor) {
  const fb::Quantization* table = tensor.quantization();
  if (table == nullptr) return {};
  return {table->scale(), table->zero_point(), table->min(), table->max()};
}

std::vector<int64_t> WideZeroPoints(const Quantization& quantization) {
  return {quantization.zero_points.begin(), quantization.zero_points.end()};
}

}  // namespace

ModelEditor::ModelEditor(const FlatModel& model)
    : model_(model), patch_(model.file(), model.skeleton()) {
  for (const Subgraph& subgraph : model.subgraphs()) {
    SubgraphDraft& draft = subgraphs_.emplace_back();
    for (const fb::Tensor* tensor : subgraph.tensors) {
      draft.tensors.push_back({tensor, TableDraft::Of(tensor), tensor->buffer()});
      for (const void* vector : VectorsOf(*tensor)) {
        if (vector != nullptr) ++scale_users_[vector];
      }
    }
    int number = subgraph.first_operator;
    for (const fb::Operator* op : subgraph.operators) {
      draft.operators.push_back({op, number++, ToVector(op->inputs()), ToVector(op->outputs())});
    }
  }
  for (const fb::OperatorCode* code : Tables(model.root().operator_codes())) {
    codes_.push_back(model.skeleton().PositionOf(code));
  }
  for (const fb::SignatureDef* signature : Tables(model.root().signatures())) {
    signatures_.push_back(model.skeleton().PositionOf(signature));
  }
  for (const fb::Buffer* buffer : Tables(model.root().buffers())) {
    buffers_.push_back(model.skeleton().PositionOf(buffer));
    NoteAbsoluteOffset(buffers_.back(), buffer, fb::Buffer::VT_OFFSET);
  }
  for (const fb::Metadata* entry : Tables(model.root().metadata())) {
    metadata_.emplace_back(Text(entry->name()), model.skeleton().PositionOf(entry));
  }
}

const fb::Tensor& ModelEditor::original(Place tensor) const {
  const fb::Tensor* base = subgraphs_[tensor.subgraph].tensors[tensor.index].base;
  Ensure(base != nullptr, "the tensor is, or was copied from, one of the file");
  return *base;
}

int ModelEditor::CopyTensor(Place tensor) {
  std::vector<TensorDraft>& tensors = subgraphs_[tensor.subgraph].tensors;
  const auto index = static_cast<int>(tensors.size());
  TensorDraft copy = draft(tensor);
  copy.table.references[fb::Tensor::VT_NAME] =
      patch_.AddString(Format("{}_{}", Text(original(tensor).name()), index));
  tensors.push_back(std::move(copy));
  return index;
}

int ModelEditor::AddConstant(int subgraph, const std::string& name, fb::TensorType type,
                             const Array& content) {
  const int index = AddTensor(subgraph, name, type, content.shape());
  GiveNewBuffer(draft({subgraph, index}), CopyBytes(content.bytes()));
  return index;
}

int ModelEditor::AddTensor(int subgraph, const std::string& name, fb::TensorType type,
                           const Shape& shape) {
  TensorDraft tensor{.table = TableDraft::Of<fb::Tensor>(nullptr)};
  std::vector<int32_t> sizes(shape.begin(), shape.end());
  if (std::ranges::contains(sizes, -1)) {
    tensor.table.references[fb::Tensor::VT_SHAPE_SIGNATURE] = patch_.AddIntegers(sizes);
    std::ranges::replace(sizes, -1, 1);
  }
  tensor.table.references[fb::Tensor::VT_SHAPE] = patch_.AddIntegers(sizes);
  tensor.table.references[fb::Tensor::VT_NAME] = patch_.AddString(name);
  tensor.table.numbers[fb::Tensor::VT_TYPE] = static_cast<uint8_t>(type);
  subgraphs_[subgraph].tensors.push_back(std::move(tensor));
  return static_cast<int>(subgraphs_[subgraph].tensors.size() - 1);
}

void ModelEditor::AppendOperator(int subgraph, fb::Builtin code, fb::Options options,
                                 const std::vector<int32_t>& inputs, int32_t output) {
  TableDraft entry = TableDraft::Of<fb::OperatorCode>(nullptr);
  entry.numbers[fb::OperatorCode::VT_CODE] = static_cast<uint32_t>(code);
  entry.numbers[fb::OperatorCode::VT_SHORT_CODE] = std::min(static_cast<int>(code), INT8_MAX);
  TableDraft op = TableDraft::Of<fb::Operator>(nullptr);
  op.numbers[fb::Operator::VT_OPCODE_INDEX] = codes_.size();
  codes_.push_back(patch_.AddTable(entry));
  op.references[fb::Operator::VT_INPUTS] = patch_.AddIntegers(inputs);
  op.references[fb::Operator::VT_OUTPUTS] = patch_.AddIntegers({&output, 1});
  if (options != fb::Options::NONE) {
    op.numbers[fb::Operator::VT_OPTIONS_TYPE] = static_cast<uint8_t>(options);
    op.references[fb::Operator::VT_OPTIONS] = patch_.AddTable(TableDraft::Of<fb::Opaque>(nullptr));
  }
  subgraphs_[subgraph].appended.push_back(patch_.AddTable(op));
}

void ModelEditor::SetOutput(Place tensor, std::string_view alias) {
  subgraphs_[tensor.subgraph].outputs = patch_.AddIntegers({&tensor.index, 1});
  TableDraft entry = TableDraft::Of<fb::TensorAlias>(nullptr);
  entry.references[fb::TensorAlias::VT_NAME] = patch_.AddString(alias);
  entry.numbers[fb::TensorAlias::VT_TENSOR] = tensor.index;
  const Position aliases = patch_.AddReferences(std::vector{patch_.AddTable(entry)});
  for (size_t i = 0; i < signatures_.size(); ++i) {
    const fb::SignatureDef* old = model_.root().signatures()->Get(i);
    if (old->subgraph() != tensor.subgraph) continue;
    TableDraft signature = TableDraft::Of(old);
    signature.references[fb::SignatureDef::VT_OUTPUTS] = aliases;
    signatures_[i] = patch_.AddTable(signature);
  }
}

// Converters merge equal constants by buffer index, and in large files also by offset.
bool ModelEditor::IsSoleUser(const TensorDraft& tensor) const {
  const std::vector<Extent>& extents = model_.buffers();
  const auto shares = [&](uint32_t buffer) {
    return buffer < extents.size() && extents[buffer].Overlaps(extents[tensor.buffer]);
  };
  for (const SubgraphDraft& subgraph : subgraphs_) {
    for (const TensorDraft& other : subgraph.tensors) {
      if (&other != &tensor && shares(other.buffer)) return false;
    }
  }
  return std::ranges::none_of(Tables(model_.root().metadata()), shares, &fb::Metadata::buffer) &&
         std::ranges::none_of(Items(model_.root().metadata_buffers()), shares);
}

uint32_t ModelEditor::AddBuffer(const SharedBytes& content) {
  TableDraft buffer = TableDraft::Of<fb::Buffer>(nullptr);
  buffer.references[fb::Buffer::VT_DATA] = patch_.AddBytes(content);
  buffers_.push_back(patch_.AddTable(buffer));
  return buffers_.size() - 1;
}

void ModelEditor::GiveNewBuffer(TensorDraft& tensor, const SharedBytes& content) {
  tensor.buffer = AddBuffer(content);
  tensor.table.numbers[fb::Tensor::VT_BUFFER] = tensor.buffer;
}

void ModelEditor::SetMetadata(const std::string& name, const SharedBytes& content) {
  TableDraft entry = TableDraft::Of<fb::Metadata>(nullptr);
  entry.references[fb::Metadata::VT_NAME] = patch_.AddString(name);
  entry.numbers[fb::Metadata::VT_BUFFER] = AddBuffer(content);
  std::erase_if(metadata_, [&](const auto& other) { return other.first == name; });
  metadata_.emplace_back(name, patch_.AddTable(entry));
}

void ModelEditor::SetContent(Place place, const SharedBytes& content) {
  TensorDraft& tensor = draft(place);
  const std::vector<Extent>& extents = model_.buffers();
  if (tensor.buffer < extents.size() && extents[tensor.buffer].size == content->size() &&
      IsSoleUser(tensor)) {
    patch_.Overwrite(extents[tensor.buffer].offset, content);
  } else {
    GiveNewBuffer(tensor, content);
  }
}

// In a small model the scales are a good part of the file, which should not grow by them.
bool ModelEditor::OverwriteQuantization(Place tensor, const Quantization& quantization) {
  if (tensor.index >= std::ssize(model_.subgraph(tensor.subgraph).tensors)) return false;
  const fb::Quantization* table = original(tensor).quantization();
  const auto fits = [&](const auto* vector) {
    return vector != nullptr && vector->size() == quantization.scales.size() &&
           scale_users_.at(vector) == 1;
  };
  if (table == nullptr || !fits(table->scale()) || !fits(table->zero_point())) return false;
  const auto overwrite = [&](const auto* vector, const auto& numbers) {
    patch_.Overwrite(model_.skeleton().PositionOf(vector->Data()),
                     CopyBytes(std::as_bytes(std::span(numbers))));
  };
  overwrite(table->scale(), quantization.scales);
  overwrite(table->zero_point(), WideZeroPoints(quantization));
  const std::optional<DType> dtype = DTypeOf(original(tensor));
  if (!dtype || !fits(table->min()) || !fits(table->max())) return true;
  const auto reals_of = [&](double integer) {
    std::vector<float> reals = quantization.scales;
    for (size_t i = 0; i < reals.size(); ++i) reals[i] *= integer - quantization.zero_points[i];
    return reals;
  };
  overwrite(table->min(), reals_of(RangeOf(*dtype).low));
  overwrite(table->max(), reals_of(RangeOf(*dtype).high));
  return true;
}

void ModelEditor::SetQuantization(Place tensor, const Quantization& quantization) {
  if (OverwriteQuantization(tensor, quantization)) return;
  TableDraft table = TableDraft::Of<fb::Quantization>(nullptr);
  table.references[fb::Quantization::VT_SCALE] = patch_.AddNumbers(quantization.scales);
  table.references[fb::Quantization::VT_ZERO_POINT] =
      patch_.AddNumbers(WideZeroPoints(quantization));
  if (!quantization.per_tensor()) {
    table.numbers[fb::Quantization::VT_AXIS] = std::max(quantization.axis, 0);
  }
  draft(tensor).table.references[fb::Tensor::VT_QUANTIZATION] = patch_.AddTable(table);
}

void ModelEditor::Resize(Place place, int axis, int32_t size) {
  const auto resize = [&](flatbuffers::voffset_t field, std::vector<int32_t> shape) {
    if (axis >= std::ssize(shape) || shape[axis] < 0) return;
    shape[axis] = size;
    draft(place).table.references[field] = patch_.AddIntegers(shape);
  };
  resize(fb::Tensor::VT_SHAPE, ToVector(original(place).shape()));
  resize(fb::Tensor::VT_SHAPE_SIGNATURE, ToVector(original(place).shape_signature()));
}

void ModelEditor::SetList(TableDraft& parent, flatbuffers::voffset_t field,
                          std::span<const Position> tables) {
  const auto is_new = [](Position table) { return table < 0; };
  if (std::ranges::any_of(tables, is_new)) parent.references[field] = patch_.AddReferences(tables);
}

Position ModelEditor::AddOperator(const OperatorDraft& op) {
  TableDraft table = TableDraft::Of(op.base);
  if (op.inputs != ToVector(op.base->inputs())) {
    table.references[fb::Operator::VT_INPUTS] = patch_.AddIntegers(op.inputs);
  }
  if (op.outputs != ToVector(op.base->outputs())) {
    table.references[fb::Operator::VT_OUTPUTS] = patch_.AddIntegers(op.outputs);
  }
  const Position position = patch_.AddTable(table);
  NoteAbsoluteOffset(position, op.base, fb::Operator::VT_LARGE_CUSTOM_OPTIONS_OFFSET);
  return position;
}

Position ModelEditor::AddSubgraph(int index) {
  std::vector<Position> tensors;
  std::vector<Position> operators;
  for (const TensorDraft& tensor : subgraphs_[index].tensors) {
    tensors.push_back(patch_.AddTable(tensor.table));
  }
  for (const OperatorDraft& op : subgraphs_[index].operators) operators.push_back(AddOperator(op));
  std::ranges::copy(subgraphs_[index].appended, std::back_inserter(operators));
  TableDraft table = TableDraft::Of(model_.subgraph(index).table);
  if (const auto outputs = subgraphs_[index].outputs) {
    table.references[fb::SubGraph::VT_OUTPUTS] = *outputs;
  }
  SetList(table, fb::SubGraph::VT_TENSORS, tensors);
  SetList(table, fb::SubGraph::VT_OPERATORS, operators);
  return patch_.AddTable(table);
}

Position ModelEditor::AddRoot() {
  std::vector<Position> subgraphs(subgraphs_.size());
  for (int index = 0; index < std::ssize(subgraphs); ++index) subgraphs[index] = AddSubgraph(index);
  TableDraft root = TableDraft::Of(&model_.root());
  SetList(root, fb::Model::VT_SUBGRAPHS, subgraphs);
  SetList(root, fb::Model::VT_OPERATOR_CODES, codes_);
  SetList(root, fb::Model::VT_SIGNATURES, signatures_);
  SetList(root, fb::Model::VT_BUFFERS, buffers_);
  std::vector<Position> metadata(metadata_.size());
  for (size_t i = 0; i < metadata.size(); ++i) metadata[i] = metadata_[i].second;
  SetList(root, fb::Model::VT_METADATA, metadata);
  return patch_.AddTable(root);
}

void ModelEditor::NoteAbsoluteOffset(Position table, const void* base,
                                     flatbuffers::voffset_t field) {
  const auto& fields = *static_cast<const flatbuffers::Table*>(base);
  // 0 and 1 stand for none.
  if (const auto offset = fields.GetField<uint64_t>(field, 0); offset > 1) {
    absolute_offsets_[table + fields.GetOptionalFieldOffset(field)] = offset;
  }
}

void ModelEditor::MoveAbsoluteOffsets(int64_t distance) {
  for (const auto& [field, offset] : absolute_offsets_) {
    patch_.OverwriteNumber<uint64_t>(field, offset + distance);
  }
  for (const int64_t field : FindZipOffsets(*model_.file())) {
    const int64_t offset = ReadNumber<uint32_t>(*model_.file(), field) + distance;
    if (offset >= std::numeric_limits<uint32_t>::max()) {
      Reject("the changed model would push the zip archive appended to it beyond 4 GiB");
    }
    patch_.OverwriteNumber<uint32_t>(field, offset);
  }
}

SharedBytes ModelEditor::Finish() && {
  if (const int64_t distance = patch_.SetRoot(AddRoot()); distance > 0) {
    MoveAbsoluteOffsets(distance);
  }
  return patch_.Result();
}

}  // namespace snugfit::tflite
