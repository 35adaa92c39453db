#pragma once

#include <array>

#include "backends/program.h"

namespace snugfit {

enum class Phase : uint8_t {
  kSetup,     // once: load the parameters, and compute what depends on constants alone
  kPrologue,  // each step: what depends on the weights, but on no sample
  kBody,      // each micro-batch, on its lane
  kEpilogue,  // each step: what needs the gradients of the whole batch
};

// How a batch is divided. A lane is a thread with its own activations and accumulators, which runs
// every `lanes`-th micro-batch; with one lane, all threads share each operator instead.
struct BatchSplit {
  int64_t batch = 1;
  int64_t micro_batch = 1;
  int lanes = 1;
  int threads = 1;

  int64_t micro_batches() const { return CeilDiv(batch, micro_batch); }
  int ThreadsIn(Phase phase) const { return phase == Phase::kBody && lanes > 1 ? 1 : threads; }
};

// Every step of a program in the one order in which it runs, phase after phase.
struct Schedule {
  BatchSplit split;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::array<int, 4> phase_ends{};

  int Begin(Phase phase) const {
    return phase == Phase::kSetup ? 0 : phase_ends[static_cast<int>(phase) - 1];
  }
  int End(Phase phase) const { return phase_ends[static_cast<int>(phase)]; }
  Phase PhaseOf(int step) const;
  int64_t ScratchBytes(int step) const;
};

inline constexpr int64_t kAlignment = 64;

// Sorts the steps into phases, and adds those that load parameters, feed inputs and fetch outputs,
// each as late or as early as keeps its buffers' lives shortest.
//
// The outputs are fetched before any weight changes, so that a caller who finds the loss not finite
// can stop the step with nothing lost.
Schedule MakeSchedule(Program program, const BatchSplit& split);

}  // namespace snugfit
