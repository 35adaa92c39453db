#include "formats/onnx/wire_patch.h"

#include <protozero/varint.hpp>

#include "base/spliced_bytes.h"

namespace snugfit::onnx {

MessageBuilder& MessageBuilder::Int(uint32_t number, int64_t value) {
  return Header(number, WireType::varint, value);
}

MessageBuilder& MessageBuilder::Text(uint32_t number, std::string_view text) {
  return Bytes(number, CopyBytes(std::as_bytes(std::span(text))));
}

MessageBuilder& MessageBuilder::Bytes(uint32_t number, SharedBytes payload) {
  Header(number, WireType::length_delimited, payload->size());
  return Raw(std::move(payload));
}

MessageBuilder& MessageBuilder::Raw(SharedBytes fields) {
  parts_.push_back(std::move(fields));
  return *this;
}

SharedBytes MessageBuilder::Build() const { return JoinBytes(parts_); }

MessageBuilder& MessageBuilder::Header(uint32_t number, WireType type, uint64_t varint) {
  std::string header;
  protozero::write_varint(std::back_inserter(header), number << 3 | static_cast<uint32_t>(type));
  protozero::write_varint(std::back_inserter(header), varint);
  return Raw(CopyBytes(std::as_bytes(std::span(header))));
}

MessageBuilder& WirePatch::Replace(const Field& field) {
  Remove(field);
  return Before(field);
}

SharedBytes WirePatch::Patched(const Field& message) {
  MessageBuilder result;
  int64_t copied = message.begin;
  for (const Field& field : reader_.Fields(message)) {
    const auto first = changes_.lower_bound(field.start);
    if (first == changes_.end() || first->first >= field.end) continue;
    result.Raw(reader_.Slice(copied, field.start));
    copied = field.end;

    const Change& change = changes_[field.start];
    result.Raw(change.before.Build());
    if (!change.removed) result.Bytes(field.number, Patched(field));
  }
  result.Raw(reader_.Slice(copied, message.end));
  return result.Raw(AtEndOf(message).Build()).Build();
}

}  // namespace snugfit::onnx
