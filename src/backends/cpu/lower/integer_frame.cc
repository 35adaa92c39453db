#include "backends/cpu/lower/integer_frame.h"

#include <cstring>
#include <numeric>

namespace snugfit::cpu {

IntegerFrame::IntegerFrame(const ConvShape& shape, DotKind kind, const Grid& grid)
    : sweep_(shape.Forward()),
      kind_(kind),
      depthwise_(shape.depthwise()),
      word_rows_(depthwise_ ? ElementsInWord(kind) : 1),
      grid_(grid),
      channels_(shape.x.channels),
      group_channels_(channels_ / shape.groups),
      element_bytes_(kWordBytes / ElementsInWord(kind) * word_rows_) {
  const auto& [y, x] = sweep_;
  pitch_ = CheckedMul(x.Source(x.positions - 1, x.taps - 1) - x.source_first + 1, channels_);
  // Rows that no word starts at are left out.
  row_step_ = std::gcd(y.source_step, y.taps > word_rows_ ? word_rows_ * y.tap_step : 0);
  if (Bytes(1) > INT32_MAX / 4) {
    Reject("a convolution over images of {} x {} x {} is too large", y.source_size, x.source_size,
           channels_);
  }
  // The taps of a kernel row are one run where they touch.
  const bool joined = x.tap_step == 1 && shape.groups == 1;
  run_length_ = joined ? x.taps * channels_ : group_channels_;
  run_words_ = CeilDiv(run_length_ * element_bytes_, kWordBytes);
  for (int64_t ty = 0; ty < y.taps; ty += word_rows_) {
    for (int64_t tx = 0; tx < (joined ? 1 : x.taps); ++tx) {
      run_offsets_.push_back((ty * y.tap_step / row_step_ * pitch_ + tx * x.tap_step * channels_) *
                             element_bytes_);
    }
  }
}

int64_t IntegerFrame::FrameRows(int64_t rows) const {
  const SweepAxis& y = sweep_.y;
  const int64_t last_tap = (y.taps - 1) / word_rows_ * word_rows_;
  return (y.Source(rows - 1, last_tap) - y.source_first) / row_step_ + 1;
}

int64_t IntegerFrame::Bytes(int64_t rows) const {
  return CheckedMul(FrameRows(rows), CheckedMul(pitch_, element_bytes_)) + kWidestVectorBytes;
}

std::vector<int32_t> IntegerFrame::PixelOffsets(int64_t rows) const {
  const auto& [y, x] = sweep_;
  std::vector<int32_t> offsets;
  offsets.reserve(rows * x.positions);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < x.positions; ++column) {
      offsets.push_back(
          (row * y.source_step / row_step_ * pitch_ + column * x.source_step * channels_) *
          element_bytes_);
    }
  }
  return offsets;
}

int64_t IntegerFrame::WeightAt(int64_t element) const {
  const int64_t run_elements = run_words_ * ElementsInWord(kind_);
  const int64_t run = element / run_elements;
  const int64_t within = element % run_elements;
  if (!depthwise_) return within < run_length_ ? run * run_length_ + within : -1;
  const int64_t ty = run / sweep_.x.taps * word_rows_ + within;
  return ty < sweep_.y.taps ? sweep_.WeightTap(ty, run % sweep_.x.taps) : -1;
}

void IntegerFrame::Fill(const std::byte* image, Interval rows, std::byte* frame) const {
  const SweepAxis& y = sweep_.y;
  const SweepAxis& x = sweep_.x;
  const int64_t left = std::clamp<int64_t>(-x.source_first * channels_, 0, pitch_);
  const int64_t right = std::clamp((x.source_size - x.source_first) * channels_, left, pitch_);
  const auto inside = [&](int64_t row) -> const std::byte* {
    if (row < 0 || row >= y.source_size || left == right) return nullptr;
    return image + ((row * x.source_size + x.source_first) * channels_ + left);
  };
  const int64_t first = y.Source(rows.begin, 0);
  const int64_t count = FrameRows(rows.size());
  if (!depthwise_ && row_step_ == 1 && right - left == pitch_ &&
      pitch_ == x.source_size * channels_ && inside(first) && inside(first + count - 1)) {
    return CopyToFrame(kind_, grid_, inside(first), count * pitch_, frame);
  }
  // The padding at the end of one row and at the start of the next is filled together.
  const uint8_t zero = FrameZero(kind_, grid_);
  std::byte* filled = frame;
  for (int64_t index = 0; index < count; ++index, frame += pitch_ * element_bytes_) {
    const int64_t row = first + index * row_step_;
    WordRows sources{};
    for (int64_t tap = 0; tap < std::min(word_rows_, y.taps); ++tap) {
      sources[tap] = inside(row + tap * y.tap_step);
    }
    if (sources == WordRows{}) continue;
    std::byte* target = frame + left * element_bytes_;
    std::memset(filled, zero, target - filled);
    depthwise_ ? InterleaveInFrame(kind_, grid_, sources, right - left, target)
               : CopyToFrame(kind_, grid_, sources[0], right - left, target);
    filled = frame + right * element_bytes_;
  }
  std::memset(filled, zero, frame - filled);
}

}  // namespace snugfit::cpu
