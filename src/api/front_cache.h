#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "api/stash.h"

namespace snugfit {

// What the frozen front of a network has computed for each sample of a dataset. It only saves time,
// so it gives up without a word where there is no room. Lanes use it at once, for different
// samples.
class FrontCache {
 public:
  // `value_bytes` is the size of each remembered value for one sample. Null if there is no room.
  static std::unique_ptr<FrontCache> Make(std::span<const int64_t> value_bytes, int64_t samples,
                                          int64_t& spare_bytes);
  FrontCache(std::span<const int64_t> value_bytes, int64_t samples, int64_t& spare_bytes);

  bool Holds(int64_t sample) const;
  int64_t BytesOf(int value) const { return offsets_[value + 1] - offsets_[value]; }
  void Read(int64_t sample, int value, std::byte* target) const;
  void Write(int64_t sample, int value, const std::byte* source);
  // Once all the values of the sample are written.
  void Complete(int64_t sample);

 private:
  void Put(int64_t offset, std::span<const std::byte> bytes);

  // Of each value in a sample's record, and last of the byte that says that the record is whole.
  std::vector<int64_t> offsets_;
  int64_t record_bytes_;
  Stash stash_;
  std::atomic<bool> failed_ = false;
};

}  // namespace snugfit
