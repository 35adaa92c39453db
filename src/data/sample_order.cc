#include "data/sample_order.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/random.h"

namespace snugfit {

// Halves of a few bits would mix badly.
SampleOrder::SampleOrder(int64_t samples, uint64_t seed, int64_t epoch)
    : samples_(samples),
      key_(RandomBits(seed, epoch)),
      half_bits_(std::max<int>((std::bit_width(samples_) + 1) / 2, 3)) {}

// A Feistel network permutes a power of four; following it until it returns below `samples_`
// permutes the samples.
int64_t SampleOrder::operator[](int64_t position) const {
  constexpr uint64_t kRounds = 6;
  if (samples_ == 0) return position;
  const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
  uint64_t index = position;
  do {
    uint64_t left = index >> half_bits_;
    uint64_t right = index & mask;
    for (uint64_t round = 0; round < kRounds; ++round) {
      left = std::exchange(right, left ^ (RandomBits(key_, right * kRounds + round) & mask));
    }
    index = left << half_bits_ | right;
  } while (index >= samples_);
  return static_cast<int64_t>(index);
}

}  // namespace snugfit
