#pragma once

#include <span>
#include <vector>

#include "backends/cpu/kernels/sweep.h"

namespace snugfit::cpu {

// Presents the patches that a sweep reads as the rows of a matrix, a block of them at a time and
// without copying each patch: a row is an offset, and its depth a few contiguous runs. Where the
// sweep reaches into padding, the block's source rows are first copied once into a padded frame.
class Patches {
 public:
  // Offsets count from `source`, and target rows from `first_target`.
  struct Block {
    const float* source;
    std::span<const int32_t> offsets;
    int64_t first_target;
    const int32_t* target_rows;  // null where they follow each other
    int64_t source_floats;       // within which all its patches lie
  };

  // A block has about `block_pixels` patches, and their count is a multiple of `block_multiple`
  // where there are enough rows.
  Patches(const Sweep& sweep, int64_t images, int64_t channels, int64_t groups,
          int64_t block_pixels, int64_t block_multiple);

  const Sweep& sweep() const { return sweep_; }
  int64_t blocks() const { return blocks_; }
  int64_t scratch_bytes() const;
  // The most that any block has.
  int64_t block_rows() const;
  int64_t block_pixels() const { return block_rows() * sweep_.x.positions; }
  int64_t block_source_floats() const;
  // For the first group; a later one's channels follow.
  const std::vector<int32_t>& run_offsets() const { return run_offsets_; }
  int64_t run_length() const { return run_length_; }
  int64_t depth() const { return std::ssize(run_offsets_) * run_length_; }

  Block Prepare(int64_t block, const float* source, std::byte* scratch) const;
  // For any rows of the stack of images, up to block_rows().
  Block Prepare(Interval rows, const float* source, std::byte* scratch) const;

 private:
  int64_t block_images() const;
  int64_t FrameRows(int64_t rows) const;
  int64_t FrameFloats() const;
  void FillFrame(const float* image, Interval rows, float* frame) const;

  Sweep sweep_;
  int64_t images_;
  int64_t channels_;
  bool framed_;
  int64_t pitch_;  // floats from one source row to the next, as the offsets see them
  int64_t blocks_;
  std::vector<int32_t> run_offsets_;
  int64_t run_length_;
};

// The sweep of a dense layer or a 1x1 convolution over `pixels` pixels, as one column of them.
Sweep PointwiseSweep(int64_t pixels);

}  // namespace snugfit::cpu
