#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/function_ref.h"

namespace snugfit {

// Threads for tasks of a few microseconds. Each thread starts on its own stretch of the tasks, so
// that successive operators find their data in the same core's cache, and then takes from the
// others. The caller waits for tasks, never for threads: a worker that gets no CPU holds up
// nothing. Idle workers sleep.
class ThreadPool {
 public:
  using Task = FunctionRef<void(int64_t task, int thread)>;
  using Range = FunctionRef<void(int64_t begin, int64_t end)>;

  explicit ThreadPool(int threads);  // counting the caller, which is thread 0
  ~ThreadPool();

  int threads() const { return static_cast<int>(stretches_.size()); }

  // Runs tasks 0 to count - 1, and rethrows what the earliest failing one threw. Does not allocate.
  // One call at a time, unless the pool has a single thread.
  void ParallelFor(int64_t count, Task task);

  // Splits 0..count among the threads, unless that is too little work to pay for waking them.
  // Where it splits depends on the thread count alone.
  void ParallelRange(int64_t count, int64_t elements_each, Range body);

 private:
  struct alignas(128) Stretch {
    std::atomic<uint64_t> bounds = 0;  // the next task in the high half, the end in the low half
    const Task* task = nullptr;
  };

  void Serve(int thread);
  void AwaitWork(int thread);
  void RunTasks(int thread);
  void Stop();

  std::vector<Stretch> stretches_;
  std::vector<std::thread> workers_;
  alignas(128) std::atomic<int64_t> unfinished_ = 0;
  alignas(128) std::atomic<int> sleepers_ = 0;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;  // guards what follows
  std::condition_variable wake_;
  uint64_t wakings_ = 0;
  std::exception_ptr error_;
  int64_t failed_task_ = 0;
};

}  // namespace snugfit
