#include "graph/stored_form.h"

#include <array>
#include <cmath>
#include <cstring>

#include "base/arithmetic.h"
#include "base/convert.h"
#include "graph/graph.h"

namespace snugfit {

StoredOrder::StoredOrder(const Parameter& parameter) {
  const auto& [shape, permutation] = parameter.encoding;
  if (permutation.empty()) {
    shape_ = {parameter.stored.elements()};
    strides_ = {1};
    return;
  }
  shape_ = shape;
  strides_.resize(shape.size());
  int64_t stride = 1;
  for (auto axis = permutation.rbegin(); axis != permutation.rend(); ++axis) {
    strides_[*axis] = stride;
    stride *= shape[*axis];
  }
}

void StoredOrder::Find(int64_t first, std::span<int64_t> positions) const {
  std::array<int64_t, Graph::kMaxRank> index{};
  const int inner = static_cast<int>(shape_.size()) - 1;
  int64_t logical = 0;
  for (int axis = inner; axis >= 0; first /= shape_[axis--]) {
    index[axis] = first % shape_[axis];
    logical += index[axis] * strides_[axis];
  }
  for (int64_t& position : positions) {
    position = logical;
    logical += strides_[inner];
    for (int axis = inner; ++index[axis] == shape_[axis] && axis > 0; --axis) {
      index[axis] = 0;
      logical += strides_[axis - 1] - shape_[axis] * strides_[axis];
    }
  }
}

void StoredFloats::Read(int64_t offset, std::span<std::byte> target) const {
  Ensure(offset >= 0 && offset + std::ssize(target) <= size(), "a read lies within the weights");
  const int64_t element_bytes = SizeOf(stored_.dtype);
  const float largest =
      stored_.dtype == DType::kFloat16 ? 65504 : std::numeric_limits<float>::max();
  std::array<float, kChunkElements> floats;
  std::array<std::byte, kChunkElements * sizeof(double)> chunk;
  while (!target.empty()) {
    const int64_t skipped = offset % element_bytes;
    const int64_t count =
        std::min(kChunkElements, CeilDiv(skipped + std::ssize(target), element_bytes));
    const std::span values = std::span(floats).first(count);
    Fill(offset / element_bytes, values);
    for (const float value : values) {
      if (std::abs(value) <= largest) continue;
      Fail(ErrorCode::kNonFinite, "training has left {} in '{}', which is stored as {}", value,
           name_, NameOf(stored_.dtype));
    }
    ConvertElements(DType::kFloat32, values.data(), stored_.dtype, chunk.data(), count);
    const int64_t bytes = std::min(count * element_bytes - skipped, std::ssize(target));
    std::memcpy(target.data(), chunk.data() + skipped, bytes);
    target = target.subspan(bytes);
    offset += bytes;
  }
}

}  // namespace snugfit
