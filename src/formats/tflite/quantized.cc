#include "formats/tflite/quantized.h"

#include <array>
#include <cstring>

#include "base/arithmetic.h"

namespace snugfit::tflite {
namespace {

// Signed 4-bit numbers as int8. The first of two is in the low half of their byte.
class WidenedNibbles final : public ByteSource {
 public:
  WidenedNibbles(SharedBytes packed, int64_t count) : packed_(std::move(packed)), count_(count) {
    RequireWithin(0, CeilDiv(count, 2), packed_->size());
  }

  int64_t size() const override { return count_; }

  void Read(int64_t offset, std::span<std::byte> target) const override {
    constexpr int64_t kPiece = 4 * kKiB;
    RequireWithin(offset, std::ssize(target), count_);
    std::array<std::byte, kPiece / 2 + 1> pairs{};
    for (int64_t done = 0; done < std::ssize(target); done += kPiece) {
      const int64_t count = std::min(kPiece, std::ssize(target) - done);
      const int64_t skipped = (offset + done) % 2;
      packed_->Read((offset + done) / 2, std::span(pairs).first(CeilDiv(skipped + count, 2)));
      for (int64_t i = skipped; i < skipped + count; ++i) {
        const int nibble = std::to_integer<int>(pairs[i / 2]) >> (i % 2 * 4) & 15;
        target[done + i - skipped] = static_cast<std::byte>((nibble ^ 8) - 8);
      }
    }
  }

 private:
  SharedBytes packed_;
  int64_t count_;
};

// A file may give one for all channels, or none. They need not be aligned.
int32_t ZeroPointAt(const flatbuffers::Vector<int64_t>* zero_points, size_t channel) {
  if (zero_points == nullptr || zero_points->size() == 0) return 0;
  int64_t zero_point = 0;
  channel = std::min<size_t>(channel, zero_points->size() - 1);
  std::memcpy(&zero_point, zero_points->Data() + channel * sizeof(int64_t), sizeof(int64_t));
  return static_cast<int32_t>(std::clamp<int64_t>(zero_point, INT32_MIN, INT32_MAX));
}

}  // namespace

Quantization QuantizationOf(const fb::Tensor& tensor) {
  const fb::Quantization* table = tensor.quantization();
  const DType dtype = DTypeOf(tensor).value_or(DType::kFloat32);
  const bool is_integer =
      tensor.type() == fb::TensorType::INT4 || (!IsFloat(dtype) && dtype != DType::kBool);
  if (table == nullptr || table->scale() == nullptr || !is_integer) return {};
  Quantization quantization{{table->scale()->begin(), table->scale()->end()}};
  // Old converters leave a scale of 0 on plain integers.
  if (quantization.per_tensor() && quantization.scales[0] == 0) return {};
  for (size_t channel = 0; channel < quantization.scales.size(); ++channel) {
    quantization.zero_points.push_back(ZeroPointAt(table->zero_point(), channel));
  }
  // They also give a depthwise layer's bias the axis of its weights.
  if (quantization.scales.size() > 1) {
    quantization.axis = Items(tensor.shape()).size() == 1 ? 0 : table->axis();
  }
  return quantization;
}

std::optional<BlockFormat> BlockFormatOf(const fb::Tensor& tensor) {
  if (tensor.type() == fb::TensorType::GGML_Q4_0) return BlockFormat::kQ4;
  if (tensor.type() == fb::TensorType::GGML_Q8_0) return BlockFormat::kQ8;
  return std::nullopt;
}

bool IsPacked(const fb::Tensor& tensor) {
  return tensor.type() == fb::TensorType::INT4 || BlockFormatOf(tensor);
}

Parameter PackedConstant(const fb::Tensor& tensor, SharedBytes content, int origin) {
  const std::string name = Text(tensor.name());
  Shape shape = ToShape(tensor.shape());
  const int64_t elements = ElementCount(shape);
  const std::optional<BlockFormat> format = BlockFormatOf(tensor);
  if (!format) {
    return {name, {DType::kInt8, shape}, std::make_shared<WidenedNibbles>(content, elements)};
  }
  if (shape.empty() || shape.back() % kBlockElements != 0) {
    Reject("constant '{}' is {}, whose rows are not whole blocks of {}", name, ToString(shape),
           kBlockElements);
  }
  shape.back() = shape.back() / kBlockElements * BytesOfBlock(*format);
  return {name, {DType::kUint8, shape}, std::move(content), origin};
}

}  // namespace snugfit::tflite
