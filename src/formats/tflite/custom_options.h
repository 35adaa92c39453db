#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/byte_source.h"

namespace snugfit::tflite {

// A custom operator's attributes: a FlexBuffer map, verified.
class CustomOptions {
 public:
  explicit CustomOptions(const ByteSource& bytes);

  // A key that is missing is rejected, unless there is a fallback. Bools are 0 and 1.
  double Number(const char* key, std::optional<double> fallback = std::nullopt) const;
  int32_t Integer(const char* key, std::optional<double> fallback = std::nullopt) const;
  std::string Text(const char* key) const;  // empty if missing

 private:
  std::vector<uint8_t> bytes_;
};

}  // namespace snugfit::tflite
