#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/array_writer.h"

namespace snugfit {

// Whether a model's file can hold the name: one line of UTF-8.
bool IsStorableName(std::string_view name);
// Throws unless it can.
void RequireLabel(std::string_view name);

int64_t HeapBytesOf(std::span<const std::string> names);

// Turns names into class numbers, in the order in which they first come.
class LabelWriter {
 public:
  void Append(std::string_view name);
  // An array that has the names too.
  StoredArray Finish(Shape shape);

 private:
  std::map<std::string, int32_t, std::less<>> numbers_;
  ArrayWriter array_{DType::kInt32};
};

// The array of strings that follows `header` in `stream`.
StoredArray StoreLabels(const ArrayHeader& header, ByteStream& stream);

}  // namespace snugfit
