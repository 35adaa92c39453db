#include "data/sample_order.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/random.h"

namespace snugfit {

namespace {

int64_t MultiplyDivide(int64_t a, int64_t b, int64_t divisor, int64_t addend = 0) {
  return static_cast<int64_t>((__int128_t{a} * b + addend) / divisor);
}

}  // namespace

int64_t SampleShare::PickOf(int64_t stretch) const {
  const int64_t begin = MultiplyDivide(stretch, samples_, held_);
  const int64_t end = MultiplyDivide(stretch + 1, samples_, held_);
  return begin + static_cast<int64_t>(RandomBits(0, stretch) % (end - begin));
}

int64_t SampleShare::operator[](int64_t index) const {
  if (held_ == 0) return index;
  if (is_held_) return PickOf(index);
  // The last stretch that has at most `index` of these samples before it.
  const int64_t stretch = MultiplyDivide(index + 1, held_, size(), -1);
  return index + stretch + (index + stretch >= PickOf(stretch) ? 1 : 0);
}

// Halves of a few bits would mix badly.
SampleOrder::SampleOrder(SampleShare share, uint64_t seed, int64_t epoch, bool shuffle)
    : share_(share),
      key_(RandomBits(seed, epoch)),
      half_bits_(shuffle ? std::max<int>((std::bit_width<uint64_t>(size()) + 1) / 2, 3) : 0) {}

// A Feistel network permutes a power of four; following it until it returns below size()
// permutes the samples.
int64_t SampleOrder::operator[](int64_t position) const {
  constexpr uint64_t kRounds = 6;
  if (half_bits_ == 0) return share_[position];
  const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
  uint64_t index = position;
  do {
    uint64_t left = index >> half_bits_;
    uint64_t right = index & mask;
    for (uint64_t round = 0; round < kRounds; ++round) {
      left = std::exchange(right, left ^ (RandomBits(*key_, right * kRounds + round) & mask));
    }
    index = left << half_bits_ | right;
  } while (index >= size());
  return share_[static_cast<int64_t>(index)];
}

}  // namespace snugfit
