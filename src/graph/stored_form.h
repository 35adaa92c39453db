#pragma once

#include <span>

#include "graph/parameter.h"

// A parameter as its file has it, seen from the tensor that the graph uses.

namespace snugfit {

// Finds each stored element's row-major position in the tensor.
class StoredOrder {
 public:
  explicit StoredOrder(const Parameter& parameter);

  bool IsIdentity() const { return shape_.size() == 1; }
  // Of the stored elements from `first` on.
  void Find(int64_t first, std::span<int64_t> positions) const;

 private:
  Shape shape_;
  Shape strides_;  // in the tensor, of each stored axis
};

// The stored bytes of floats that are worked out as they are read. A read throws if it meets a
// value that is not finite, or that the stored type cannot hold.
class StoredFloats : public ByteSource {
 public:
  static constexpr int64_t kChunkElements = 2048;

  StoredFloats(std::string name, TensorType stored)
      : name_(std::move(name)), stored_(std::move(stored)) {}

  int64_t size() const final { return stored_.bytes(); }
  void Read(int64_t offset, std::span<std::byte> target) const final;

 private:
  // At most kChunkElements of the stored elements, from `first` on.
  virtual void Fill(int64_t first, std::span<float> values) const = 0;

  std::string name_;
  TensorType stored_;
};

}  // namespace snugfit
