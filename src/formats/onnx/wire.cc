#include "formats/onnx/wire.h"

#include <protozero/varint.hpp>

#include <cstring>

#include "base/arithmetic.h"

namespace snugfit::onnx {
namespace {

constexpr int64_t kWindowBytes = 4 * kKiB;

[[noreturn]] void RejectDamage(std::string_view what, int64_t position) {
  Reject("the ONNX model is truncated or damaged: {} at byte {}", what, position);
}

void RequireWireType(const Field& field, WireType type) {
  if (field.type != type) RejectDamage("a field has the wrong type", field.start);
}

}  // namespace

std::vector<Field> WireReader::Fields(const Field& message) {
  RequireWireType(message, WireType::length_delimited);
  std::vector<Field> fields;
  for (int64_t position = message.begin; position < message.end; position = fields.back().end) {
    fields.push_back(ReadField(position, message.end));
  }
  return fields;
}

int64_t WireReader::Int(const Field& field) {
  RequireWireType(field, WireType::varint);
  return static_cast<int64_t>(field.varint);
}

std::string WireReader::Text(const Field& field) {
  RequireWireType(field, WireType::length_delimited);
  return std::string(Peek(field.begin, field.size()));
}

void WireReader::AppendInts(const Field& field, std::vector<int64_t>& numbers) {
  if (field.type != WireType::length_delimited) return numbers.push_back(Int(field));
  for (int64_t position = field.begin; position < field.end;) {
    numbers.push_back(static_cast<int64_t>(ReadVarint(position, field.end)));
  }
}

void WireReader::AppendFloats(const Field& field, std::vector<float>& numbers) {
  if (field.type != WireType::length_delimited) RequireWireType(field, WireType::fixed32);
  if (field.size() % sizeof(float) != 0) RejectDamage("a float is cut short", field.start);
  for (int64_t position = field.begin; position < field.end; position += sizeof(float)) {
    std::memcpy(&numbers.emplace_back(), Peek(position, sizeof(float)).data(), sizeof(float));
  }
}

SharedBytes WireReader::Slice(int64_t begin, int64_t end) const {
  return SliceBytes(bytes_, begin, end - begin);
}

Field WireReader::ReadField(int64_t position, int64_t end) {
  Field field{.start = position};
  const uint64_t tag = ReadVarint(position, end);
  if (tag < 8 || tag > UINT32_MAX) RejectDamage("a field has no valid number", field.start);
  field.number = static_cast<uint32_t>(tag >> 3);
  field.type = static_cast<WireType>(tag & 7);
  uint64_t size = 0;
  switch (field.type) {
    case WireType::varint:
      field.varint = ReadVarint(position, end);
      break;
    case WireType::length_delimited:
      size = ReadVarint(position, end);
      break;
    case WireType::fixed32:
      size = 4;
      break;
    case WireType::fixed64:
      size = 8;
      break;
    default:
      RejectDamage("a field has an unknown type", field.start);
  }
  if (size > static_cast<uint64_t>(end - position)) {
    RejectDamage("a field runs past the end", field.start);
  }
  field.begin = position;
  field.end = position + static_cast<int64_t>(size);
  return field;
}

uint64_t WireReader::ReadVarint(int64_t& position, int64_t end) {
  const std::string_view bytes =
      Peek(position, std::min<int64_t>(protozero::max_varint_length, end - position));
  const char* next = bytes.data();
  try {
    const uint64_t number = protozero::decode_varint(&next, next + bytes.size());
    position += next - bytes.data();
    return number;
  } catch (const protozero::exception&) {
    RejectDamage("a number does not end", position);
  }
}

std::string_view WireReader::Peek(int64_t position, int64_t size) {
  if (position < window_begin_ || position + size > window_begin_ + std::ssize(window_)) {
    window_begin_ = position;
    window_.resize(std::max(size, std::min(kWindowBytes, bytes_->size() - position)));
    bytes_->Read(position, std::as_writable_bytes(std::span(window_)));
  }
  return std::string_view(window_).substr(position - window_begin_, size);
}

}  // namespace snugfit::onnx
