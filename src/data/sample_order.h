#pragma once

#include <cstdint>

namespace snugfit {

// The order of one epoch. A shuffle is a keyed permutation that is computed and not stored, so it
// takes no memory however many samples there are.
class SampleOrder {
 public:
  SampleOrder() = default;  // as stored
  SampleOrder(int64_t samples, uint64_t seed, int64_t epoch);

  int64_t operator[](int64_t position) const;

 private:
  uint64_t samples_ = 0;
  uint64_t key_ = 0;
  int half_bits_ = 0;
};

}  // namespace snugfit
