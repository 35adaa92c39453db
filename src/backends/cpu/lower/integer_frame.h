#pragma once

#include "backends/cpu/kernels/integer_gemm.h"
#include "backends/cpu/lower/conv_shape.h"

namespace snugfit::cpu {

// What an 8-bit convolution reads for a band of its output's rows: those of the image that it
// covers, padded and as the words of a dot product. Offsets are in bytes.
class IntegerFrame {
 public:
  IntegerFrame(const ConvShape& shape, DotKind kind, const Grid& grid);

  const Sweep& sweep() const { return sweep_; }
  int64_t Bytes(int64_t rows) const;
  // Of each pixel of a band.
  std::vector<int32_t> PixelOffsets(int64_t rows) const;
  // From there, to the runs of words that make up its patch.
  const std::vector<int32_t>& run_offsets() const { return run_offsets_; }
  int64_t run_bytes() const { return run_words_ * kWordBytes; }
  int64_t words() const { return std::ssize(run_offsets_) * run_words_; }
  // And from one group's channels to the next one's.
  int64_t group_bytes() const { return group_channels_ * element_bytes_; }
  // See IntegerWeights.
  int64_t WeightAt(int64_t element) const;

  void Fill(const std::byte* image, Interval rows, std::byte* frame) const;

 private:
  int64_t FrameRows(int64_t rows) const;

  Sweep sweep_;
  DotKind kind_;
  bool depthwise_;
  int64_t word_rows_;  // of the image, that one word takes elements from
  Grid grid_;
  int64_t channels_;
  int64_t group_channels_;
  int64_t element_bytes_;
  int64_t pitch_;         // elements in a row of the frame
  int64_t row_step_ = 1;  // rows of the image from one row of the frame to the next
  int64_t run_length_ = 1;
  int64_t run_words_ = 1;
  std::vector<int32_t> run_offsets_;
};

}  // namespace snugfit::cpu
