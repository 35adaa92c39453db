#pragma once

#include <cstdint>
#include <optional>

namespace snugfit {

// Some of a dataset's samples, in their stored order. Computed and not stored, like SampleOrder.
class SampleShare {
 public:
  explicit SampleShare(int64_t samples) : samples_(samples) {}
  // One sample, picked at random, from each of `held` equal stretches. Data that is sorted by class
  // thus gives each class its share, and so, on average, does data whose classes take turns.
  static SampleShare HeldOut(int64_t samples, int64_t held) { return {samples, held, true}; }
  static SampleShare AllBut(int64_t samples, int64_t held) { return {samples, held, false}; }

  int64_t size() const { return is_held_ ? held_ : samples_ - held_; }
  int64_t operator[](int64_t index) const;

 private:
  SampleShare(int64_t samples, int64_t held, bool is_held)
      : samples_(samples), held_(held), is_held_(is_held) {}
  int64_t PickOf(int64_t stretch) const;

  int64_t samples_;
  int64_t held_ = 0;
  bool is_held_ = false;
};

// The order of one epoch. A shuffle is a keyed permutation that is computed and not stored, so it
// takes no memory however many samples there are.
class SampleOrder {
 public:
  explicit SampleOrder(SampleShare share) : share_(share) {}  // as stored, and not for training
  SampleOrder(SampleShare share, uint64_t seed, int64_t epoch, bool shuffle = true);

  int64_t size() const { return share_.size(); }
  int64_t operator[](int64_t position) const;
  // For a training epoch, the random bits that its augmentation follows from.
  std::optional<uint64_t> draw() const { return key_; }

 private:
  SampleShare share_;
  std::optional<uint64_t> key_;
  int half_bits_ = 0;  // 0 keeps the order
};

}  // namespace snugfit
