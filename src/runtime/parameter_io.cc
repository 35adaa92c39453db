#include "runtime/parameter_io.h"

#include <array>
#include <cstring>

#include "base/convert.h"
#include "graph/stored_form.h"

namespace snugfit {
namespace {

constexpr int64_t kChunkElements = StoredFloats::kChunkElements;
using Chunk = std::array<std::byte, kChunkElements * sizeof(double)>;

// Finds each stored element's place in the buffer.
class ElementMap {
 public:
  ElementMap(const Tensor& tensor, const Layout& layout)
      : order_(*tensor.parameter), layout_(layout) {}

  bool IsIdentity() const { return order_.IsIdentity() && layout_.kind == Layout::Kind::kDense; }

  void Find(int64_t first, std::span<int64_t> places) const {
    order_.Find(first, places);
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

  StoredOrder order_;
  Layout layout_;
};

class StoredWeights final : public StoredFloats {
 public:
  StoredWeights(const Tensor& tensor, const Layout& layout, const std::byte* buffer)
      : StoredFloats(tensor.parameter->name, tensor.parameter->stored),
        map_(tensor, layout),
        weights_(reinterpret_cast<const float*>(buffer)) {
    Ensure(tensor.type.dtype == DType::kFloat32, "weights are trained in float32");
  }

 private:
  void Fill(int64_t first, std::span<float> values) const override {
    std::array<int64_t, kChunkElements> places;
    map_.Find(first, std::span(places).first(values.size()));
    for (size_t i = 0; i < values.size(); ++i) values[i] = weights_[places[i]];
  }

  ElementMap map_;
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
