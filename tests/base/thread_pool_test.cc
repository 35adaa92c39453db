#include "base/thread_pool.h"

#include <gmock/gmock.h>

#include <latch>
#include <stdexcept>

namespace snugfit {
namespace {

using testing::Each;

std::vector<int> CountRuns(ThreadPool& pool, int64_t tasks) {
  std::vector<int> runs(tasks);
  pool.ParallelFor(tasks, [&](int64_t task, int /*thread*/) { ++runs[task]; });
  return runs;
}

TEST(ThreadPool, RunsEachTaskOnceEvenWithMoreThreadsThanCores) {
  const int many = 2 * static_cast<int>(std::thread::hardware_concurrency()) + 3;
  for (const int threads : {1, 2, 3, many}) {
    ThreadPool pool(threads);
    for (int call = 0; call < 300; ++call) ASSERT_THAT(CountRuns(pool, call % 70), Each(1));
  }
}

// No task can end until all have begun, so each needs a thread of its own.
TEST(ThreadPool, WakesSleepingWorkersAndGivesEachItsOwnNumber) {
  ThreadPool pool(4);
  for (const int pause_ms : {0, 20}) {
    std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
    std::latch begun(pool.threads());
    std::vector<int> tasks_of_thread(pool.threads());
    pool.ParallelFor(pool.threads(), [&](int64_t /*task*/, int thread) {
      ++tasks_of_thread[thread];
      begun.arrive_and_wait();
    });
    EXPECT_THAT(tasks_of_thread, Each(1));
  }
}

TEST(ThreadPool, RethrowsTheEarliestFailureAndGoesOnWorking) {
  for (const int threads : {1, 4}) {
    ThreadPool pool(threads);
    const auto fail_some = [&] {
      pool.ParallelFor(100, [](int64_t task, int /*thread*/) {
        if (task % 10 == 7) throw std::runtime_error(std::to_string(task));
      });
    };
    for (int call = 0; call < 20; ++call) {
      EXPECT_THAT(fail_some, testing::ThrowsMessage<std::runtime_error>(testing::StrEq("7")));
      EXPECT_THAT(CountRuns(pool, 100), Each(1));
    }
  }
}

}  // namespace
}  // namespace snugfit
