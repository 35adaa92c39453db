#pragma once

#include <map>

#include "formats/onnx/wire.h"

// Writing the protocol buffer encoding. Results refer to their parts and read them on demand, so
// a patched model takes no memory for what it holds.

namespace snugfit::onnx {

class MessageBuilder {
 public:
  MessageBuilder& Int(uint32_t number, int64_t value);
  MessageBuilder& Text(uint32_t number, std::string_view text);
  MessageBuilder& Bytes(uint32_t number, SharedBytes payload);
  MessageBuilder& Message(uint32_t number, const MessageBuilder& message) {
    return Bytes(number, message.Build());
  }
  // Fields that are encoded already.
  MessageBuilder& Raw(SharedBytes fields);

  SharedBytes Build() const;

 private:
  MessageBuilder& Header(uint32_t number, WireType type, uint64_t varint);

  std::vector<SharedBytes> parts_;
};

// Changes to fields at any depth. The lengths around them are corrected, and all else is kept
// byte for byte. A change within a field that is removed has no effect.
class WirePatch {
 public:
  explicit WirePatch(SharedBytes original) : reader_(std::move(original)) {}

  WireReader& reader() { return reader_; }

  void Remove(const Field& field) { changes_[field.start].removed = true; }
  // These return the place to add new fields to.
  MessageBuilder& Before(const Field& field) { return changes_[field.start].before; }
  MessageBuilder& AtEndOf(const Field& message) { return changes_[message.start].at_end; }
  MessageBuilder& Replace(const Field& field);

  SharedBytes Apply() { return Patched(reader_.Root()); }

 private:
  struct Change {
    MessageBuilder before;
    MessageBuilder at_end;
    bool removed = false;
  };

  SharedBytes Patched(const Field& message);

  WireReader reader_;
  std::map<int64_t, Change> changes_;  // by Field::start
};

}  // namespace snugfit::onnx
