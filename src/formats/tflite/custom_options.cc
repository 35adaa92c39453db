#include "formats/tflite/custom_options.h"

#include <flatbuffers/flexbuffers.h>

#include "base/arithmetic.h"

namespace snugfit::tflite {
namespace {

// `bytes` end with a zero that is not part of the FlexBuffer.
flexbuffers::Reference Find(const std::vector<uint8_t>& bytes, const char* key) {
  if (bytes.size() == 1) return {};
  return flexbuffers::GetRoot(bytes.data(), bytes.size() - 1).AsMap()[key];
}

}  // namespace

CustomOptions::CustomOptions(const ByteSource& bytes) {
  const int64_t size = bytes.size();
  if (size > kMiB) Reject("its custom options take {} bytes; the limit is 1 MiB", size);
  // The verifier does not check that keys end, so a zero follows.
  bytes_.resize(size + 1);
  bytes.Read(0, std::as_writable_bytes(std::span(bytes_).first(size)));
  if (size > 0 && !flexbuffers::VerifyBuffer(bytes_.data(), size)) {
    Reject("its custom options are not a valid FlexBuffer");
  }
}

double CustomOptions::Number(const char* key, std::optional<double> fallback) const {
  const flexbuffers::Reference value = Find(bytes_, key);
  if (value.IsNumeric() || value.IsBool()) return value.AsDouble();
  if (!fallback) Reject("its custom options have no number called '{}'", key);
  return *fallback;
}

int32_t CustomOptions::Integer(const char* key, std::optional<double> fallback) const {
  const double number = Number(key, fallback);
  if (!(std::abs(number) <= std::numeric_limits<int32_t>::max())) {
    Reject("its option '{}' is {}, which is out of range", key, number);
  }
  return static_cast<int32_t>(number);
}

std::string CustomOptions::Text(const char* key) const {
  return Find(bytes_, key).AsString().str();
}

}  // namespace snugfit::tflite
