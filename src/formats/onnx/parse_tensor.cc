#include "formats/onnx/parse_tensor.h"

#include <charconv>
#include <cstring>

#include "base/fail.h"
#include "base/spliced_bytes.h"
#include "formats/onnx/schema.h"

namespace snugfit::onnx {
namespace {

using Entries = std::map<std::string, std::string>;

void ParseEntry(WireReader& reader, const Field& message, Entries& entries) {
  std::string key;
  std::string value;
  for (const Field& field : reader.Fields(message)) {
    if (field.number == EntryField::kKey) key = reader.Text(field);
    if (field.number == EntryField::kValue) value = reader.Text(field);
  }
  entries[key] = value;
}

int64_t ParseNumber(const std::string& text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    Reject("the place of its external data, '{}', is not a number", text);
  }
  return number;
}

// A length is optional, and some exporters write 0 for it, so the tensor's own size decides.
SharedBytes OpenExternal(Entries& entries, int64_t size, SideFiles& side_files) {
  const int64_t offset = entries.contains("offset") ? ParseNumber(entries["offset"]) : 0;
  const int64_t length = entries.contains("length") ? ParseNumber(entries["length"]) : 0;
  return SliceBytes(side_files.Open(entries["location"]), offset, length != 0 ? length : size);
}

// The low bytes of each number. Float16 is stored this way too, as its bits.
SharedBytes Narrow(const std::vector<int64_t>& numbers, int64_t element_bytes) {
  std::vector<std::byte> bytes(numbers.size() * element_bytes);
  for (size_t i = 0; i < numbers.size(); ++i) {
    std::memcpy(&bytes[i * element_bytes], &numbers[i], element_bytes);
  }
  return OwnBytes(std::move(bytes));
}

void ParseShape(WireReader& reader, const Field& message, Declaration& declaration) {
  Shape& shape = declaration.shape.emplace();
  for (const Field& dimension : reader.Fields(message)) {
    if (dimension.number != ShapeField::kDimension) continue;
    declaration.dimensions.push_back(dimension);
    int64_t& size = shape.emplace_back(-1);
    for (const Field& field : reader.Fields(dimension)) {
      if (field.number == DimensionField::kSize) size = std::max(WireReader::Int(field), size);
    }
  }
}

void ParseType(WireReader& reader, const Field& message, Declaration& declaration) {
  for (const Field& kind : reader.Fields(message)) {
    if (kind.number != TypeField::kTensor) continue;
    declaration.is_tensor = true;
    for (const Field& field : reader.Fields(kind)) {
      if (field.number == TensorTypeField::kShape) ParseShape(reader, field, declaration);
      if (field.number == TensorTypeField::kElementType) {
        declaration.element_type = WireReader::Int(field);
      }
    }
  }
}

}  // namespace

StoredTensor ParseTensor(WireReader& reader, const Field& message, SideFiles& side_files) {
  StoredTensor tensor{message};
  std::vector<SharedBytes> parts;
  std::vector<int64_t> numbers;
  Entries entries;
  for (const Field& field : reader.Fields(message)) {
    switch (field.number) {
      case TensorField::kName:
        tensor.name = reader.Text(field);
        break;
      case TensorField::kDims:
        reader.AppendInts(field, tensor.shape);
        break;
      case TensorField::kElementType:
        tensor.element_type = WireReader::Int(field);
        break;
      case TensorField::kRaw:
      case TensorField::kFloats:
      case TensorField::kDoubles:
        parts.push_back(reader.Payload(field));
        break;
      case TensorField::kInt32s:
      case TensorField::kInt64s:
      case TensorField::kUint64s:
        reader.AppendInts(field, numbers);
        break;
      case TensorField::kExternal:
        ParseEntry(reader, field, entries);
        break;
      case TensorField::kLocation:
        tensor.external = WireReader::Int(field) == kExternalLocation;
        break;
      default:
        break;
    }
  }
  try {
    const std::optional<DType> dtype = DTypeFromCode(tensor.element_type);
    const int64_t size = dtype ? TensorType{*dtype, tensor.shape}.bytes() : 0;
    if (tensor.external) parts = {OpenExternal(entries, size, side_files)};
    if (dtype && parts.empty()) parts = {Narrow(numbers, SizeOf(*dtype))};
    tensor.bytes = parts.size() == 1 ? parts[0] : JoinBytes(std::move(parts));
    if (dtype && tensor.bytes->size() != size) {
      Reject("it has {} bytes, but {}{} takes {}", tensor.bytes->size(), NameOf(*dtype),
             ToString(tensor.shape), size);
    }
  } catch (const Error& error) {
    Fail(error.code(), "tensor '{}': {}", tensor.name, error.what());
  }
  return tensor;
}

Declaration ParseDeclaration(WireReader& reader, const Field& message) {
  Declaration declaration{{message}};
  for (const Field& field : reader.Fields(message)) {
    if (field.number == ValueInfoField::kName) declaration.name = reader.Text(field);
    if (field.number == ValueInfoField::kType) ParseType(reader, field, declaration);
  }
  return declaration;
}

}  // namespace snugfit::onnx
