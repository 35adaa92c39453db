#include "api/front_cache.h"

#include <numeric>

#include "base/arithmetic.h"
#include "snugfit/error.h"

namespace snugfit {
namespace {

// A device's storage is small too.
constexpr int64_t kMostCachedBytes = 2048 * kMiB;

std::vector<int64_t> RecordOffsets(std::span<const int64_t> value_bytes) {
  std::vector<int64_t> offsets(value_bytes.size() + 1);
  std::partial_sum(value_bytes.begin(), value_bytes.end(), offsets.begin() + 1);
  return offsets;
}

}  // namespace

std::unique_ptr<FrontCache> FrontCache::Make(std::span<const int64_t> value_bytes, int64_t samples,
                                             int64_t& spare_bytes) {
  if (value_bytes.empty() || RecordOffsets(value_bytes).back() >= kMostCachedBytes / samples) {
    return nullptr;
  }
  try {
    return std::make_unique<FrontCache>(value_bytes, samples, spare_bytes);
  } catch (const Error&) {
    return nullptr;
  }
}

FrontCache::FrontCache(std::span<const int64_t> value_bytes, int64_t samples, int64_t& spare_bytes)
    : offsets_(RecordOffsets(value_bytes)),
      record_bytes_(offsets_.back() + 1),
      stash_(samples * record_bytes_, spare_bytes) {}

bool FrontCache::Holds(int64_t sample) const {
  return ReadNumber<uint8_t>(stash_, sample * record_bytes_ + offsets_.back()) != 0;
}

void FrontCache::Read(int64_t sample, int value, std::byte* target) const {
  stash_.Read(sample * record_bytes_ + offsets_[value], std::span(target, BytesOf(value)));
}

void FrontCache::Write(int64_t sample, int value, const std::byte* source) {
  Put(sample * record_bytes_ + offsets_[value], std::span(source, BytesOf(value)));
}

void FrontCache::Complete(int64_t sample) {
  const std::byte whole{1};
  Put(sample * record_bytes_ + offsets_.back(), {&whole, 1});
}

void FrontCache::Put(int64_t offset, std::span<const std::byte> bytes) {
  if (failed_) return;
  try {
    stash_.Write(offset, bytes);
  } catch (const Error&) {
    failed_ = true;
  }
}

}  // namespace snugfit
