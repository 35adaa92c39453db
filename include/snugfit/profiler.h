#pragma once

#include <chrono>
#include <string_view>

namespace snugfit {

// One call of one kernel. The names are valid while it is being recorded.
struct KernelEvent {
  std::string_view operation;  // with what is fused into it: "conv + add + relu"
  std::string_view layer;
  int step = 0;  // its place in the schedule
  int lane = 0;
  int threads = 1;   // that shared it
  double flops = 0;  // of the textbook algorithm; 0 where arithmetic is not what counts
  std::chrono::steady_clock::time_point begin;
  std::chrono::steady_clock::time_point end;
};

class Profiler {
 public:
  virtual ~Profiler() = default;
  // Lanes call this at the same time, each from one thread at a time.
  virtual void Record(const KernelEvent& event) = 0;
};

}  // namespace snugfit
