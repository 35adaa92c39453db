#include "backends/cpu/lower/patches.h"

#include <cstring>
#include <limits>

#include "backends/cpu/lower/image_rows.h"
#include "base/arithmetic.h"

namespace snugfit::cpu {
namespace {

bool ReadsPadding(const SweepAxis& axis) { return axis.Interior().size() < axis.positions; }

// The source positions that `count` neighbouring positions cover.
int64_t Span(const SweepAxis& axis, int64_t count) {
  return (count - 1) * axis.source_step + (axis.taps - 1) * axis.tap_step + 1;
}

}  // namespace

Patches::Patches(const Sweep& sweep, int64_t images, int64_t channels, int64_t groups,
                 int64_t block_pixels, int64_t block_multiple)
    : sweep_(sweep), images_(images), channels_(channels) {
  const auto& [y, x] = sweep;
  framed_ = y.taps * x.taps > 0 && (ReadsPadding(y) || ReadsPadding(x));
  pitch_ = (framed_ ? Span(x, x.positions) : x.source_size) * channels;
  const int64_t rows = images * y.positions;
  blocks_ = std::min(rows, RoundUp(CeilDiv(rows * x.positions, block_pixels), block_multiple));

  const int64_t reach = framed_ ? FrameFloats() : (block_rows() + 2 * y.source_size) * pitch_;
  if (std::max(reach, sweep.target_pixels()) > std::numeric_limits<int32_t>::max() / 2 &&
      x.source_size > 1) {
    Reject("a convolution over images of {} x {} x {} is too large", y.source_size, x.source_size,
           channels);
  }
  // The taps of a kernel row are one run where they touch.
  const bool joined = x.tap_step == 1 && groups == 1 && x.taps > 0;
  run_length_ = joined ? x.taps * channels : channels / groups;
  for (int64_t ty = 0; ty < y.taps; ++ty) {
    for (int64_t tx = 0; tx < (joined ? 1 : x.taps); ++tx) {
      run_offsets_.push_back(ty * y.tap_step * pitch_ + tx * x.tap_step * channels);
    }
  }
}

int64_t Patches::block_rows() const {
  return blocks_ == 0 ? 0 : CeilDiv(images_ * sweep_.y.positions, blocks_);
}

int64_t Patches::block_images() const {
  return std::min(images_, CeilDiv(block_rows() - 1, sweep_.y.positions) + 1);
}

int64_t Patches::FrameRows(int64_t rows) const { return Span(sweep_.y, rows); }

// Each image that a block touches brings its own halo.
int64_t Patches::FrameFloats() const {
  if (!framed_ || blocks_ == 0) return 0;
  return CheckedMul(block_rows() * sweep_.y.source_step + block_images() * FrameRows(1), pitch_);
}

int64_t Patches::block_source_floats() const {
  if (framed_ || blocks_ == 0 || run_offsets_.empty()) return FrameFloats();
  const SweepAxis& y = sweep_.y;
  const int64_t between_images = std::max<int64_t>(y.source_size - y.positions * y.source_step, 0);
  return (FrameRows(block_rows()) + (block_images() - 1) * between_images) * pitch_;
}

int64_t Patches::scratch_bytes() const {
  const int64_t tables = 2 * block_pixels();
  return RoundUp((FrameFloats() + tables) * int64_t{sizeof(float)}, 64);
}

void Patches::FillFrame(const float* image, Interval rows, float* frame) const {
  const auto& [y, x] = sweep_;
  const int64_t left = std::clamp<int64_t>(-x.source_first * channels_, 0, pitch_);
  const int64_t right = std::clamp((x.source_size - x.source_first) * channels_, left, pitch_);
  const int64_t first = y.Source(rows.begin, 0);
  for (int64_t row = first; row < first + FrameRows(rows.size()); ++row, frame += pitch_) {
    if (row < 0 || row >= y.source_size || left == right) {
      std::fill_n(frame, pitch_, 0.0F);
      continue;
    }
    std::fill_n(frame, left, 0.0F);
    std::copy_n(image + ((row * x.source_size + x.source_first) * channels_ + left), right - left,
                frame + left);
    std::fill(frame + right, frame + pitch_, 0.0F);
  }
}

Patches::Block Patches::Prepare(int64_t block, const float* source, std::byte* scratch) const {
  const int64_t rows = images_ * sweep_.y.positions;
  return Prepare({rows * block / blocks_, rows * (block + 1) / blocks_}, source, scratch);
}

Patches::Block Patches::Prepare(Interval rows, const float* source, std::byte* scratch) const {
  const SweepAxis& y = sweep_.y;
  const SweepAxis& x = sweep_.x;
  const int64_t pixels = rows.size() * x.positions;
  auto* const frame = reinterpret_cast<float*>(scratch);
  auto* const offsets = reinterpret_cast<int32_t*>(frame + FrameFloats());
  int32_t* const targets = offsets + pixels;
  const bool scattered = y.target_step != 1 || x.target_step != 1;

  const auto source_of = [&](int64_t image, int64_t row) {
    if (run_offsets_.empty()) return int64_t{0};
    return (image * y.source_size + y.Source(row, 0)) * pitch_ + x.source_first * channels_;
  };
  const auto target_of = [&](int64_t image, int64_t row) {
    return image * sweep_.target_pixels() + sweep_.TargetPixel(row, 0);
  };
  const int64_t first_source = source_of(rows.begin / y.positions, rows.begin % y.positions);
  const int64_t first_target = target_of(rows.begin / y.positions, rows.begin % y.positions);

  // offsets[i] = first + i * step, in a loop that the compiler can vectorise.
  const auto count_up = [](int32_t* table, int64_t count, int32_t first, int32_t step) {
    for (int64_t i = 0; i < count; ++i, first += step) table[i] = first;
  };
  int64_t pixel = 0;
  int64_t framed = 0;
  ForEachPiece(rows, y.positions, [&](int64_t image, Interval part) {
    const int64_t start = framed_ ? framed : source_of(image, part.begin) - first_source;
    if (framed_) {
      FillFrame(source + image * sweep_.source_pixels() * channels_, part, frame + framed);
      framed += FrameRows(part.size()) * pitch_;
    }
    if (x.positions == 1 && !scattered) {
      count_up(offsets + pixel, part.size(), start, y.source_step * pitch_);
      pixel += part.size();
      return;
    }
    for (int64_t row = part.begin; row < part.end; ++row, pixel += x.positions) {
      count_up(offsets + pixel, x.positions, start + (row - part.begin) * y.source_step * pitch_,
               x.source_step * channels_);
      if (!scattered) continue;
      count_up(targets + pixel, x.positions, target_of(image, row) - first_target, x.target_step);
    }
  });
  if (run_offsets_.empty()) std::fill_n(offsets, pixels, 0);
  const int64_t patch_floats = (FrameRows(1) - 1) * pitch_ + Span(x, 1) * channels_;
  return {framed_ ? frame : source + first_source,
          {offsets, static_cast<size_t>(pixels)},
          first_target,
          scattered ? targets : nullptr,
          run_offsets_.empty() || pixels == 0 ? 0 : offsets[pixels - 1] + patch_floats};
}

Sweep PointwiseSweep(int64_t pixels) {
  Sweep sweep;
  sweep.y.positions = sweep.y.source_size = sweep.y.target_size = pixels;
  return sweep;
}

}  // namespace snugfit::cpu
