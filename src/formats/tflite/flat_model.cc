#include "formats/tflite/flat_model.h"

#include "base/fail.h"
#include "formats/tflite/validate.h"

namespace snugfit::tflite {
namespace {

constexpr const char* kTfliteIdentifier = "TFL3";

// The last subgraph whose `first` number is not above `number`.
Place Find(const std::vector<Subgraph>& subgraphs, int Subgraph::* first, int number) {
  const auto found = std::ranges::upper_bound(subgraphs, number, {}, first) - 1;
  return {static_cast<int>(found - subgraphs.begin()), number - (*found).*first};
}

}  // namespace

bool HasTfliteIdentifier(const ByteSource& file) {
  if (file.size() < kHeaderBytes) return false;
  const auto header = ReadNumber<uint64_t>(file, 0);
  return flatbuffers::BufferHasIdentifier(&header, kTfliteIdentifier) ||
         flatbuffers::BufferHasIdentifier(&header, kCircleIdentifier);
}

FlatModel::FlatModel(SharedBytes file, CustomOperators custom_operators)
    : file_(std::move(file)), custom_operators_(std::move(custom_operators)), skeleton_(*file_) {
  flatbuffers::Verifier verifier(skeleton_.data(), skeleton_.size());
  if (!fb::VerifyModelBuffer(verifier)) {
    Reject("it is truncated or damaged: its FlatBuffer does not verify");
  }
  ValidateModel(root(), skeleton_.size());
  IndexBuffers();
  IndexSubgraphs();
}

void FlatModel::IndexBuffers() {
  for (const fb::Buffer* buffer : Tables(root().buffers())) {
    Extent content;
    if (buffer->offset() > 1) {
      content = {static_cast<int64_t>(buffer->offset()), static_cast<int64_t>(buffer->size())};
    } else if (buffer->data() != nullptr) {
      content = {skeleton_.PositionOf(buffer->data()->data()), buffer->data()->size()};
    }
    RequireWithin(content.offset, content.size, file_->size());
    buffers_.push_back(content);
  }
  if (buffers_.empty()) buffers_.emplace_back();  // buffer 0 stands for no content
}

void FlatModel::IndexSubgraphs() {
  for (const fb::SubGraph* table : Tables(root().subgraphs())) {
    subgraphs_.push_back({table, Tables(table->tensors()), Tables(table->operators()),
                          tensor_count_, operator_count_});
    tensor_count_ += static_cast<int>(subgraphs_.back().tensors.size());
    operator_count_ += static_cast<int>(subgraphs_.back().operators.size());
  }
}

bool FlatModel::is_circle() const {
  return flatbuffers::BufferHasIdentifier(skeleton_.data(), kCircleIdentifier);
}

const Subgraph& FlatModel::subgraph(int64_t index) const {
  if (index < 0 || index >= std::ssize(subgraphs_)) {
    Reject("it refers to subgraph {}, but the file has {}", index, subgraphs_.size());
  }
  return subgraphs_[index];
}

Place FlatModel::FindTensor(int number) const {
  Ensure(number >= 0 && number < tensor_count_, "a parameter comes from the file");
  return Find(subgraphs_, &Subgraph::first_tensor, number);
}

Place FlatModel::FindOperator(int number) const {
  Ensure(number >= 0 && number < operator_count_, "a node comes from the file");
  return Find(subgraphs_, &Subgraph::first_operator, number);
}

fb::Builtin FlatModel::CodeOf(const fb::Operator& op) const {
  const fb::OperatorCode& code = *root().operator_codes()->Get(op.opcode_index());
  // Old files set only the short code, which in Circle may be negative, and some new ones leave it
  // at 0.
  const bool is_short =
      code.code() < fb::Builtin::PLACEHOLDER_FOR_GREATER_OP_CODES && code.short_code() != 0;
  return is_short ? static_cast<fb::Builtin>(code.short_code()) : code.code();
}

std::string FlatModel::NameOf(const fb::Operator& op) const {
  const fb::Builtin code = CodeOf(op);
  if (code == fb::Builtin::CUSTOM) {
    return Text(root().operator_codes()->Get(op.opcode_index())->custom_code());
  }
  const std::string name = fb::EnumNameBuiltin(code);
  return name.empty() ? Format("builtin operator {}", static_cast<int>(code)) : name;
}

SharedBytes FlatModel::ContentOf(const fb::Tensor& tensor) const {
  const Extent& content = buffers_[tensor.buffer()];
  return SliceBytes(file_, content.offset, content.size);
}

std::optional<DType> DTypeOf(const fb::Tensor& tensor) {
  // clang-format off
  switch (tensor.type()) {
    case fb::TensorType::FLOAT32: return DType::kFloat32;
    case fb::TensorType::FLOAT16: return DType::kFloat16;
    case fb::TensorType::FLOAT64: return DType::kFloat64;
    case fb::TensorType::INT8: return DType::kInt8;
    case fb::TensorType::UINT8: return DType::kUint8;
    case fb::TensorType::INT16: return DType::kInt16;
    case fb::TensorType::UINT16: return DType::kUint16;
    case fb::TensorType::INT32: return DType::kInt32;
    case fb::TensorType::UINT32: return DType::kUint32;
    case fb::TensorType::INT64: return DType::kInt64;
    case fb::TensorType::UINT64: return DType::kUint64;
    case fb::TensorType::BOOL: return DType::kBool;
    default: return std::nullopt;
  }
  // clang-format on
}

Shape DeclaredShape(const fb::Tensor& tensor) {
  Shape shape =
      ToShape(Items(tensor.shape_signature()).empty() ? tensor.shape() : tensor.shape_signature());
  for (int64_t& size : shape) size = std::max<int64_t>(size, -1);
  return shape;
}

std::string NodeName(const Subgraph& subgraph, const fb::Operator& op) {
  return Items(op.outputs()).empty() ? "" : Text(subgraph.tensors[op.outputs()->Get(0)]->name());
}

}  // namespace snugfit::tflite
