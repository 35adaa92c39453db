#include "train/stored_values.h"

#include <array>

#include "base/convert.h"

namespace snugfit {

bool AllStoredValues(const Parameter& parameter, FunctionRef<bool(float)> test) {
  constexpr int64_t kChunk = 512;
  std::array<std::byte, kChunk * sizeof(double)> stored;
  std::array<float, kChunk> values;
  const DType dtype = parameter.stored.dtype;
  const int64_t elements = parameter.stored.elements();
  for (int64_t first = 0; first < elements; first += kChunk) {
    const int64_t count = std::min(kChunk, elements - first);
    parameter.bytes->Read(first * SizeOf(dtype), std::span(stored).first(count * SizeOf(dtype)));
    ConvertElements(dtype, stored.data(), DType::kFloat32, values.data(), count);
    if (!std::all_of(values.begin(), values.begin() + count, test)) return false;
  }
  return true;
}

}  // namespace snugfit
