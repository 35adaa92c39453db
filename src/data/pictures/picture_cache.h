#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "data/pictures/picture_list.h"

namespace snugfit {

// Resized pictures in a spill file. From the first use on, threads of its own decode each picture
// once: first those that a reader waits for or has announced, and then all the others, so that a
// damaged one shows early. Readers never decode, and so never allocate.
class PictureCache {
 public:
  // `list` must outlive it.
  PictureCache(const PictureList& list, const PictureForm& form, int threads);
  ~PictureCache();

  // Waits for the picture. Once any picture has failed, it throws that one's error.
  void Read(int64_t picture, int64_t offset, std::span<uint8_t> target);
  void Prefetch(int64_t picture);

  int64_t working_bytes() const;

 private:
  enum class State : uint8_t { kUntouched, kTaken, kStored };

  void Await(int64_t picture);
  void Decode();
  // These need the mutex.
  void Start();
  std::optional<int64_t> TakeNext();

  const PictureList& list_;
  PictureForm form_;
  int thread_count_;
  SpillFile pixels_;
  std::vector<std::atomic<State>> states_;
  std::atomic<bool> failed_ = false;

  std::mutex mutex_;  // guards what follows, and writes to what precedes
  std::condition_variable stored_;
  std::vector<std::thread> threads_;
  // A ring, the most urgent first. What does not fit is dropped, as every picture is reached
  // anyway.
  std::array<int64_t, 1024> wanted_{};
  uint64_t next_wanted_ = 0;
  uint64_t end_of_wanted_ = 0;
  int64_t next_in_order_ = 0;
  bool stopping_ = false;
  std::exception_ptr error_;
};

}  // namespace snugfit
