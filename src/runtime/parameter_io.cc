#include "runtime/parameter_io.h"

#include <array>
#include <cmath>
#include <cstring>

#include "base/convert.h"
#include "graph/ops/movement.h"

namespace snugfit {
namespace {

constexpr int64_t kChunkElements = 2048;
using Chunk = std::array<std::byte, kChunkElements * sizeof(double)>;

// Finds each stored element's place in the buffer.
class ElementMap {
 public:
  ElementMap(const Tensor& tensor, const Layout& layout) : layout_(layout) {
    const auto& [shape, permutation] = tensor.parameter->encoding;
    if (permutation.empty()) {
      shape_ = {tensor.type.elements()};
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

  bool IsIdentity() const { return shape_.size() == 1 && layout_.kind == Layout::Kind::kDense; }

  void Find(int64_t first, std::span<int64_t> places) const {
    std::array<int64_t, Graph::kMaxRank> index{};
    const int inner = static_cast<int>(shape_.size()) - 1;
    int64_t logical = 0;
    for (int axis = inner; axis >= 0; first /= shape_[axis--]) {
      index[axis] = first % shape_[axis];
      logical += index[axis] * strides_[axis];
    }
    for (int64_t& place : places) {
      place = logical;
      logical += strides_[inner];
      for (int axis = inner; ++index[axis] == shape_[axis] && axis > 0; --axis) {
        index[axis] = 0;
        logical += strides_[axis - 1] - shape_[axis] * strides_[axis];
      }
    }
    if (layout_.kind == Layout::Kind::kPanels) PlaceInPanels(places);
  }

 private:
  // Neighbours mostly lie in one column, which spares them the divisions.
  void PlaceInPanels(std::span<int64_t> places) const {
    int64_t column_begin = -layout_.depth;
    int64_t base = 0;
    int64_t width = 0;
    for (int64_t& place : places) {
      if (place < column_begin || place >= column_begin + layout_.depth) {
        const int64_t column = place / layout_.depth;
        column_begin = column * layout_.depth;
        base = layout_.Offset(column / layout_.columns, column % layout_.columns, 0);
        width = layout_.PanelWidth(column % layout_.columns);
      }
      place = base + (place - column_begin) * width;
    }
  }

  Layout layout_;
  Shape shape_;
  Shape strides_;  // in the tensor, of each stored axis
};

class StoredWeights final : public ByteSource {
 public:
  StoredWeights(const Tensor& tensor, const Layout& layout, const std::byte* buffer)
      : map_(tensor, layout),
        name_(tensor.parameter->name),
        stored_(tensor.parameter->stored),
        weights_(reinterpret_cast<const float*>(buffer)) {
    Ensure(tensor.type.dtype == DType::kFloat32, "weights are trained in float32");
  }

  int64_t size() const override { return stored_.bytes(); }

  void Read(int64_t offset, std::span<std::byte> target) const override {
    Ensure(offset >= 0 && offset + std::ssize(target) <= size(), "a read lies within the weights");
    const int64_t element_bytes = SizeOf(stored_.dtype);
    const float largest =
        stored_.dtype == DType::kFloat16 ? 65504 : std::numeric_limits<float>::max();
    std::array<int64_t, kChunkElements> places;
    std::array<float, kChunkElements> values;
    Chunk chunk;
    while (!target.empty()) {
      const int64_t skipped = offset % element_bytes;
      const int64_t count =
          std::min(kChunkElements, CeilDiv(skipped + std::ssize(target), element_bytes));
      map_.Find(offset / element_bytes, std::span(places).first(count));
      for (int64_t i = 0; i < count; ++i) {
        values[i] = weights_[places[i]];
        if (std::abs(values[i]) <= largest) continue;
        Fail(ErrorCode::kNonFinite, "training has left {} in '{}', which is stored as {}",
             values[i], name_, NameOf(stored_.dtype));
      }
      ConvertElements(DType::kFloat32, values.data(), stored_.dtype, chunk.data(), count);
      const int64_t bytes = std::min(count * element_bytes - skipped, std::ssize(target));
      std::memcpy(target.data(), chunk.data() + skipped, bytes);
      target = target.subspan(bytes);
      offset += bytes;
    }
  }

 private:
  ElementMap map_;
  std::string name_;
  TensorType stored_;
  const float* weights_;
};

}  // namespace

void LoadParameter(const Tensor& tensor, const Layout& layout, std::byte* buffer) {
  const int64_t bytes = layout.Bytes(tensor.type);
  if (!tensor.parameter || bytes != tensor.type.bytes()) std::memset(buffer, 0, bytes);
  if (!tensor.parameter || bytes == 0) return;

  const Parameter& parameter = *tensor.parameter;
  const ElementMap map(tensor, layout);
  const DType dtype = tensor.type.dtype;
  if (map.IsIdentity() && parameter.stored.dtype == dtype && dtype != DType::kBool) {
    return parameter.bytes->Read(0, {buffer, static_cast<size_t>(bytes)});
  }
  const int64_t stored_size = SizeOf(parameter.stored.dtype);
  const int64_t elements = tensor.type.elements();
  std::array<int64_t, kChunkElements> places;
  Chunk stored;
  Chunk cast;
  for (int64_t first = 0; first < elements; first += kChunkElements) {
    const int64_t count = std::min(kChunkElements, elements - first);
    parameter.bytes->Read(first * stored_size, std::span(stored).first(count * stored_size));
    ConvertElements(parameter.stored.dtype, stored.data(), dtype, cast.data(), count);
    map.Find(first, std::span(places).first(count));
    VisitDType(dtype, [&](auto element) {
      constexpr int64_t kSize = sizeof(element);
      for (int64_t i = 0; i < count; ++i) {
        std::memcpy(buffer + places[i] * kSize, &cast[i * kSize], kSize);
      }
    });
  }
}

SharedBytes StoredForm(const Tensor& tensor, const Layout& layout, const std::byte* buffer) {
  return std::make_shared<StoredWeights>(tensor, layout, buffer);
}

}  // namespace snugfit
