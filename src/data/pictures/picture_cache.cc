#include "data/pictures/picture_cache.h"

#include "base/arithmetic.h"
#include "data/pictures/picture_file.h"

namespace snugfit {
namespace {

// Its stack, and the free space in a heap of its own.
constexpr int64_t kDecoderThreadBytes = 192 * kKiB;

}  // namespace

PictureCache::PictureCache(const PictureList& list, const PictureForm& form, int threads)
    : list_(list),
      form_(form),
      thread_count_(static_cast<int>(std::min<int64_t>(threads, list.size()))),
      states_(list.size()) {}

PictureCache::~PictureCache() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  for (std::thread& thread : threads_) thread.join();
}

int64_t PictureCache::working_bytes() const {
  const int64_t each = list_.decoding_bytes() * 5 / 4 + form_.bytes() + kDecoderThreadBytes;
  return thread_count_ * each + list_.size() * sizeof(State) + sizeof(*this);
}

void PictureCache::Read(int64_t picture, int64_t offset, std::span<uint8_t> target) {
  if (states_[picture] != State::kStored || failed_) Await(picture);
  pixels_.Read(picture * form_.bytes() + offset, std::as_writable_bytes(target));
}

void PictureCache::Prefetch(int64_t picture) {
  if (states_[picture] != State::kUntouched) return;
  const std::lock_guard lock(mutex_);
  if (end_of_wanted_ - next_wanted_ < wanted_.size()) {
    wanted_[end_of_wanted_++ % wanted_.size()] = picture;
  }
  Start();
}

void PictureCache::Await(int64_t picture) {
  std::unique_lock lock(mutex_);
  if (end_of_wanted_ - next_wanted_ == wanted_.size()) --end_of_wanted_;
  wanted_[--next_wanted_ % wanted_.size()] = picture;
  Start();
  stored_.wait(lock, [&] { return states_[picture] == State::kStored || failed_; });
  if (error_) std::rethrow_exception(error_);
}

void PictureCache::Start() {
  while (std::ssize(threads_) < thread_count_) threads_.emplace_back(&PictureCache::Decode, this);
}

std::optional<int64_t> PictureCache::TakeNext() {
  while (!stopping_ && !failed_ && next_in_order_ < list_.size()) {
    const int64_t picture = next_wanted_ != end_of_wanted_
                                ? wanted_[next_wanted_++ % wanted_.size()]
                                : next_in_order_++;
    if (states_[picture] != State::kUntouched) continue;
    states_[picture] = State::kTaken;
    return picture;
  }
  return std::nullopt;
}

void PictureCache::Decode() {
  std::unique_lock lock(mutex_);
  try {
    std::vector<uint8_t> resized(form_.bytes());
    while (const std::optional<int64_t> picture = TakeNext()) {
      lock.unlock();
      DecodePicture(list_.PathOf(*picture), form_, list_.decoding_bytes(), resized);
      lock.lock();
      pixels_.Write(*picture * form_.bytes(), std::as_bytes(std::span(resized)));
      states_[*picture] = State::kStored;
      stored_.notify_all();
    }
  } catch (...) {
    if (!lock) lock.lock();
    if (!error_) error_ = std::current_exception();
    failed_ = true;
    stored_.notify_all();
  }
}

}  // namespace snugfit
