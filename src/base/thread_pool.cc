#include "base/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "base/arithmetic.h"
#include "base/denormals.h"
#include "base/fail.h"

namespace snugfit {
namespace {

constexpr uint64_t kNextTask = uint64_t{1} << 32;
// Longer than the gaps within a step and between steps, since a wake-up costs 50 microseconds.
constexpr std::chrono::milliseconds kStayAwake{1};

bool HasTasks(uint64_t bounds) { return bounds / kNextTask < bounds % kNextTask; }

// Its owner takes from the front of a stretch, and the others from the back.
std::optional<int64_t> Claim(std::atomic<uint64_t>& stretch, bool front) {
  uint64_t bounds = stretch.load(std::memory_order_relaxed);
  while (HasTasks(bounds)) {
    if (stretch.compare_exchange_weak(bounds, front ? bounds + kNextTask : bounds - 1,
                                      std::memory_order_acquire, std::memory_order_relaxed)) {
      return front ? bounds / kNextTask : bounds % kNextTask - 1;
    }
  }
  return std::nullopt;
}

// Spins for a few microseconds, and then offers the core to whoever needs it.
template <class Condition>
bool PollBriefly(const Condition& condition) {
  for (int spin = 0; spin < 256; ++spin) {
    if (condition()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }
  std::this_thread::yield();
  return false;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : stretches_(threads) {
  try {
    for (int thread = 1; thread < threads; ++thread) {
      workers_.emplace_back([this, thread] { Serve(thread); });
    }
  } catch (const std::exception& error) {
    Stop();
    Fail(ErrorCode::kSystem, "cannot start {} threads: {}", threads, error.what());
  }
}

ThreadPool::~ThreadPool() { Stop(); }

void ThreadPool::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::ParallelFor(int64_t count, Task task) {
  if (count <= 1 || workers_.empty()) {
    for (int64_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  Ensure(count < int64_t{kNextTask}, "tasks can be counted in 32 bits");
  unfinished_.store(count, std::memory_order_relaxed);
  const auto first_task = [&](int thread) { return (count * thread + threads() - 1) / threads(); };
  for (int thread = threads() - 1; thread >= 0; --thread) {
    stretches_[thread].task = &task;
    stretches_[thread].bounds = first_task(thread) * kNextTask + first_task(thread + 1);
  }
  if (sleepers_ > 0) {
    const std::lock_guard lock(mutex_);
    ++wakings_;
    wake_.notify_all();
  }
  RunTasks(0);
  while (!PollBriefly([&] { return unfinished_.load(std::memory_order_acquire) == 0; })) {
  }
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void ThreadPool::ParallelRange(int64_t count, int64_t elements_each, Range body) {
  constexpr int64_t kLeastElements = 8192;
  const int64_t parts = std::clamp<int64_t>(count * elements_each / kLeastElements, 1, threads());
  // Whole cache lines where items are small, so that threads do not write to the same one.
  const int64_t size = RoundUp(CeilDiv(count, parts), elements_each < 16 ? 16 : 1);
  ParallelFor(count == 0 ? 0 : CeilDiv(count, size), [&](int64_t part, int /*thread*/) {
    body(part * size, std::min(count, (part + 1) * size));
  });
}

void ThreadPool::RunTasks(int thread) {
  int64_t finished = 0;
  for (int distance = 0; distance < threads(); ++distance) {
    Stretch& stretch = stretches_[(thread + distance) % threads()];
    // An unfinished task keeps the call open, so `stretch.task` is valid once one is claimed.
    while (const std::optional<int64_t> index = Claim(stretch.bounds, distance == 0)) {
      try {
        (*stretch.task)(*index, thread);
      } catch (...) {
        const std::lock_guard lock(mutex_);
        if (!error_ || *index < failed_task_) {
          error_ = std::current_exception();
          failed_task_ = *index;
        }
      }
      ++finished;
    }
  }
  if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
}

void ThreadPool::AwaitWork(int thread) {
  const auto has_work = [&] { return HasTasks(stretches_[thread].bounds) || stopping_; };
  const auto bedtime = std::chrono::steady_clock::now() + kStayAwake;
  do {
    if (PollBriefly(has_work)) return;
  } while (std::chrono::steady_clock::now() < bedtime);

  std::unique_lock lock(mutex_);
  ++sleepers_;
  wake_.wait(lock, [&, seen = wakings_] { return wakings_ != seen || has_work(); });
  --sleepers_;
}

void ThreadPool::Serve(int thread) {
  const FlushDenormals flush;
  while (!stopping_) {
    AwaitWork(thread);
    RunTasks(thread);
  }
}

}  // namespace snugfit
