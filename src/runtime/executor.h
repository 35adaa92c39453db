#pragma once

#include <memory>

#include "runtime/arena.h"
#include "runtime/movable_buffers.h"
#include "runtime/stages.h"
#include "snugfit/profiler.h"

namespace snugfit {

// Samples `first` to `first + count` of a batch. Its buffers have room for a whole micro-batch.
struct MicroBatch {
  int64_t first = 0;
  int64_t count = 0;
  int lane = 0;
  ThreadPool* pool = nullptr;  // the threads that may help with it
  bool recalled = false;       // see Io::Recalls()
};

// The caller's side of a run. Lanes call it from their own threads. If it throws, the run stops;
// up to and including Fetch(), no weight has changed.
class Io {
 public:
  virtual ~Io() = default;
  // Fills an input of the graph, perhaps more than once: an input is cheap to recompute.
  virtual void Feed(int input, const MicroBatch& samples, std::span<std::byte> target) = 0;
  virtual void Fetch(const MicroBatch& samples, std::span<const Port> outputs) = 0;
  // See Executor::RunForward().
  virtual void Observe(int /*watched*/, const MicroBatch& /*samples*/, const float* /*values*/) {}

  // Whether it holds every op::Remember value of these samples, so that the front can be skipped.
  virtual bool Recalls(const MicroBatch& /*samples*/) { return false; }
  // Fills in such a value if the front was skipped, and else may keep it.
  virtual void Remember(int /*index*/, const MicroBatch& /*samples*/, std::byte* /*value*/) {}
};

// Runs a plan. Every address is worked out at construction, so a step allocates nothing.
class Executor {
 public:
  // Runs the set-up phase, in `memory` if that is given. `plan` and `pool` must outlive it.
  Executor(const Plan& plan, ThreadPool& pool, std::span<std::byte> memory = {});

  const BatchSplit& split() const { return plan_.schedule.split; }

  // Takes over the arena of an executor for the same file, and loads only the constants that do not
  // lie there already.
  Executor(const Plan& plan, Executor&& previous);

  // One step on at most a batch of samples.
  void Run(Io& io, int64_t samples = 1, int stages = kAllStages);
  // Any number of samples, only as far as the outputs: validation needs no plan of its own. Shows
  // each `watched` tensor to Io::Observe() as it is computed.
  void RunForward(Io& io, int64_t samples, std::span<const TensorId> watched = {});

  // Has kernels read an input from `data`, or write an output of `bytes` there, where the plan
  // allows that and it is aligned to the elements. Null is the arena again. Io sees where each is.
  void MoveInput(size_t input, const std::byte* data);
  void MoveOutput(size_t output, std::byte* data, int64_t bytes);

  // The present value of a trainable parameter, as the file stores it.
  SharedBytes StoredWeights(TensorId id) const;
  // Reads and replaces a tensor that lasts across steps, as if it were the parameter of `form`.
  SharedBytes StoredAs(TensorId id, const Tensor& form) const;
  void LoadAs(TensorId id, const Tensor& form);

  void SetProfiler(Profiler* profiler) { profiler_ = profiler; }

  // The next run takes the memory up again.
  void ReleaseTransient() { arena_->ReleaseFrom(plan_.persistent_bytes); }

 private:
  struct Pass;

  Executor(const Plan& plan, ThreadPool& pool, std::unique_ptr<Arena> arena, const Plan* previous);

  Port PortOf(const Operand& operand, int lane) const;
  void Move(std::span<const MovableBuffers::Use> uses, std::byte* data);
  void RunBody(const Pass& pass, int end);
  void RunSteps(const Pass& pass, int begin, int end, const MicroBatch& samples);
  void ProfileStep(const Pass& pass, int index, const MicroBatch& samples);
  void RunStep(const Pass& pass, int index, const MicroBatch& samples);

  const Plan& plan_;
  ThreadPool& pool_;
  ThreadPool alone_{1};
  std::unique_ptr<Arena> arena_;
  std::vector<int> first_port_;           // by step
  std::vector<std::vector<Port>> ports_;  // by lane: each step's inputs, then its outputs
  std::vector<Stage> stages_;             // by step
  MovableBuffers movable_{plan_};
  int forward_end_ = 0;
  Profiler* profiler_ = nullptr;
};

}  // namespace snugfit
