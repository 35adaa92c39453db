#pragma once

#include <cstdint>

namespace snugfit {

// While it lives, this thread treats denormal floats as zero. Decaying gradients and moments end up
// there, and many CPUs take a hundred times longer over them.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  uint64_t callers_mode_;
};

}  // namespace snugfit
