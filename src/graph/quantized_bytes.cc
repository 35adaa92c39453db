#include "graph/quantized_bytes.h"

#include <array>
#include <cstring>

#include "base/arithmetic.h"
#include "base/convert.h"
#include "graph/balanced_rounding.h"

namespace snugfit {
namespace {

constexpr int64_t kPieceElements = 32 * kBlockElements;
using RealPiece = std::array<float, kPieceElements>;
using StoredPiece = std::array<std::byte, kPieceElements * sizeof(int64_t)>;

int64_t StoredSize(const QuantizedTensor& tensor, int64_t elements) {
  return tensor.blocks ? elements / kBlockElements * BytesOfBlock(*tensor.blocks)
                       : elements * SizeOf(tensor.type.dtype);
}

// In Q4_0 the low halves of the bytes hold the first half of a block, offset by 8.
constexpr int kHalfBlock = kBlockElements / 2;

void ReadBlock(BlockFormat format, const std::byte* block, float* reals) {
  Half scale;
  std::memcpy(&scale.bits, block, sizeof(scale));
  const std::byte* integers = block + sizeof(scale);
  for (int i = 0; i < kBlockElements; ++i) {
    const int integer =
        format == BlockFormat::kQ8
            ? static_cast<int8_t>(integers[i])
            : (static_cast<int>(integers[i % kHalfBlock]) >> (i / kHalfBlock * 4) & 0xF) - 8;
    reals[i] = static_cast<float>(scale) * static_cast<float>(integer);
  }
}

void WriteBlock(BlockFormat format, const float* reals, std::byte* block) {
  const bool wide = format == BlockFormat::kQ8;
  const float extreme =
      *std::ranges::max_element(reals, reals + kBlockElements, {}, [](float x) { return x * x; });
  const Half scale(wide ? std::abs(extreme) / INT8_MAX : extreme / -8);
  std::memset(block, 0, BytesOfBlock(format));
  std::memcpy(block, &scale.bits, sizeof(scale));
  std::byte* integers = block + sizeof(scale);
  for (int i = 0; i < kBlockElements; ++i) {
    const auto integer = static_cast<int>(
        wide ? QuantizeOne(reals[i], static_cast<float>(scale), 0, {-INT8_MAX, INT8_MAX})
             : QuantizeOne(reals[i], static_cast<float>(scale), 8, {0, 15}));
    integers[wide ? i : i % kHalfBlock] |=
        static_cast<std::byte>(wide ? integer : integer << (i / kHalfBlock * 4));
  }
}

// One form of a tensor's elements, made from the other a piece at a time.
class ConvertedBytes final : public ByteSource {
 public:
  enum Form : bool { kReal, kStored };

  ConvertedBytes(QuantizedTensor tensor, SharedBytes source, Form form)
      : tensor_(std::move(tensor)),
        source_(std::move(source)),
        form_(form),
        run_(tensor_.blocks ? 0 : RunOfOneScale(tensor_.type.shape, tensor_.quantization)) {}

  int64_t size() const override { return BytesOf(tensor_.type.elements()); }

  void Read(int64_t offset, std::span<std::byte> target) const override {
    RequireWithin(offset, std::ssize(target), size());
    RealPiece reals;
    StoredPiece stored;
    while (!target.empty()) {
      const int64_t first = offset / BytesOf(kPieceElements) * kPieceElements;
      const int64_t count = std::min(kPieceElements, tensor_.type.elements() - first);
      const std::span real_bytes = std::as_writable_bytes(std::span(reals).first(count));
      const std::span stored_bytes = std::span(stored).first(StoredSize(tensor_, count));
      form_ == kReal ? source_->Read(StoredSize(tensor_, first), stored_bytes)
                     : source_->Read(first * int64_t{sizeof(float)}, real_bytes);
      Convert(first, count, reals.data(), stored.data());
      const std::span piece =
          (form_ == kReal ? real_bytes : stored_bytes).subspan(offset - BytesOf(first));
      const size_t taken = std::min(piece.size(), target.size());
      std::memcpy(target.data(), piece.data(), taken);
      target = target.subspan(taken);
      offset += static_cast<int64_t>(taken);
    }
  }

 private:
  int64_t BytesOf(int64_t elements) const {
    return form_ == kReal ? elements * int64_t{sizeof(float)} : StoredSize(tensor_, elements);
  }

  void Convert(int64_t first, int64_t count, float* reals, std::byte* stored) const {
    const DType dtype = tensor_.type.dtype;
    if (tensor_.blocks) {
      for (int64_t at = 0; at < count; at += kBlockElements) {
        std::byte* block = stored + StoredSize(tensor_, at);
        form_ == kReal ? ReadBlock(*tensor_.blocks, block, reals + at)
                       : WriteBlock(*tensor_.blocks, reals + at, block);
      }
    } else if (form_ == kReal) {
      DequantizeElements(tensor_.quantization, run_, first, count, dtype, stored, reals);
    } else {
      if (tensor_.is_weight && tensor_.is_narrow() && tensor_.type.rank() > 1)
        RoundRows(first, count, reals);
      QuantizeElements(tensor_.quantization, run_, first, count, DType::kFloat32, reals, dtype,
                       stored);
    }
  }

  // Most layouts have an output's weights together. In the others this does next to nothing.
  void RoundRows(int64_t first, int64_t count, float* reals) const {
    const std::vector<float>& scales = tensor_.quantization.scales;
    const int64_t row = std::min(run_, tensor_.type.elements() / tensor_.type.shape[0]);
    for (int64_t at = first; at < first + count;) {
      const int64_t end = std::min(RoundUp(at + 1, row), first + count);
      RoundKeepingSum(std::span(reals + (at - first), end - at), scales[at / run_ % scales.size()]);
      at = end;
    }
  }

  QuantizedTensor tensor_;
  SharedBytes source_;
  Form form_;
  int64_t run_;
};

}  // namespace

SharedBytes RealBytes(const QuantizedTensor& constant) {
  return std::make_shared<ConvertedBytes>(constant, constant.bytes, ConvertedBytes::kReal);
}

SharedBytes QuantizedBytes(const QuantizedTensor& tensor, SharedBytes reals) {
  return std::make_shared<ConvertedBytes>(tensor, std::move(reals), ConvertedBytes::kStored);
}

std::vector<Bounds> BoundsOfChannels(const QuantizedTensor& tensor, const ByteSource& reals) {
  std::vector<Bounds> bounds(tensor.quantization.scales.size());
  const int64_t run = RunOfOneScale(tensor.type.shape, tensor.quantization);
  const int64_t elements = tensor.type.elements();
  RealPiece piece;
  size_t channel = 0;
  int64_t place = 0;  // in the run
  for (int64_t first = 0; first < elements; first += kPieceElements) {
    const int64_t count = std::min(kPieceElements, elements - first);
    reals.Read(first * int64_t{sizeof(float)},
               std::as_writable_bytes(std::span(piece).first(count)));
    for (const float real : std::span(piece).first(count)) {
      bounds[channel].Include({real, real});
      if (++place < run) continue;
      place = 0;
      if (++channel == bounds.size()) channel = 0;
    }
  }
  return bounds;
}

}  // namespace snugfit
