#pragma once

#include <cstdint>

namespace snugfit {

// SplitMix64's output for a counter. The standard distributions differ from one library to the
// next, and a seed should mean the same everywhere.
constexpr uint64_t RandomBits(uint64_t seed, uint64_t counter) {
  uint64_t bits = seed + (counter + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

// Uniform in [-1, 1).
constexpr float RandomSigned(uint64_t seed, uint64_t counter) {
  return static_cast<float>(RandomBits(seed, counter) >> 40) * 0x1p-23F - 1;
}

}  // namespace snugfit
