#pragma once

#include "backends/cpu/lower/lowering.h"
#include "backends/cpu/lower/strided_walk.h"

namespace snugfit::cpu {

// Presents an elementwise node whose inputs broadcast as runs that are long enough for vectors.
// Where the innermost axis is short, a broadcast input is written out, a few rows at a time.
class BroadcastWalk {
 public:
  static constexpr int kInputs = StridedWalk::kArrays - 1;

  struct Run {
    std::byte* y;
    std::array<const std::byte*, kInputs> x;
    std::array<int64_t, kInputs> steps;  // 1, or 0 to repeat one element
    int64_t count;

    template <class T = float>
    const T* input(int index) const {
      return reinterpret_cast<const T*>(x[index]);
    }
    template <class T = float>
    T* output() const {
      return reinterpret_cast<T*>(y);
    }
  };
  using Body = FunctionRef<void(const Run&)>;

  // `element_bytes` are those of the output and then of each input, as the kernel sees them.
  BroadcastWalk(const Lowering& lowering, const StridedWalk::Offsets& element_bytes);

  void ForEachRun(const KernelCall& call, Body body) const;

 private:
  Run RunAt(const KernelCall& call, const StridedWalk::Block& block, int64_t row) const;
  // Whether the input's elements for successive rows are not one run already.
  bool HasSeams(int input, int64_t columns) const;
  bool JoinsRows(const StridedWalk::Block& block) const;
  void RunJoined(const KernelCall& call, const StridedWalk::Block& block, Body body) const;

  StridedWalk walk_;
  StridedWalk::Offsets element_bytes_;
  int inputs_;
};

}  // namespace snugfit::cpu
