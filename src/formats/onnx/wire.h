#pragma once

#include <protozero/types.hpp>

#include <string>
#include <vector>

#include "base/byte_source.h"

// The protocol buffer encoding, read from bytes that need not be in memory.

namespace snugfit::onnx {

using WireType = protozero::pbf_wire_type;

// Where a field of a message lies.
struct Field {
  uint32_t number = 0;
  WireType type = WireType::length_delimited;
  int64_t start = -1;  // of its tag; -1 for the whole file, which has none
  int64_t begin = 0;   // of its payload
  int64_t end = 0;
  uint64_t varint = 0;

  int64_t size() const { return end - begin; }
};

// Every method rejects damaged bytes, and a field of another type than it reads.
class WireReader {
 public:
  explicit WireReader(SharedBytes bytes) : bytes_(std::move(bytes)) {}

  Field Root() const { return {.end = bytes_->size()}; }
  // Payloads are stepped over, not read.
  std::vector<Field> Fields(const Field& message);

  static int64_t Int(const Field& field);
  std::string Text(const Field& field);
  // A repeated field may come packed or one element at a time.
  void AppendInts(const Field& field, std::vector<int64_t>& numbers);
  void AppendFloats(const Field& field, std::vector<float>& numbers);

  SharedBytes Slice(int64_t begin, int64_t end) const;
  SharedBytes Payload(const Field& field) const { return Slice(field.begin, field.end); }
  SharedBytes Whole(const Field& field) const { return Slice(field.start, field.end); }

 private:
  Field ReadField(int64_t position, int64_t end);
  uint64_t ReadVarint(int64_t& position, int64_t end);
  // Valid until the next call.
  std::string_view Peek(int64_t position, int64_t size);

  SharedBytes bytes_;
  std::string window_;
  int64_t window_begin_ = 0;
};

}  // namespace snugfit::onnx
