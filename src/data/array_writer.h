#pragma once

#include "data/stored_array.h"

namespace snugfit {

// Gathers an array of unknown length in a spill file.
class ArrayWriter {
 public:
  explicit ArrayWriter(DType dtype) : dtype_(dtype) {}

  void Append(std::span<const double> numbers);
  // `shape` must count the elements that were appended.
  StoredArray Finish(Shape shape);

 private:
  void Flush();

  DType dtype_;
  std::vector<std::byte> pending_;
  std::shared_ptr<SpillFile> spill_ = std::make_shared<SpillFile>();
};

}  // namespace snugfit
