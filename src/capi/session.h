#pragma once

#include <future>
#include <utility>

#include "capi/config.h"
#include "capi/inference.h"
#include "capi/training.h"
#include "capi/training_setup.h"
#include "snugfit/trace.h"

namespace snugfit::capi {

// onert's states, as bits, so that a function can name those it allows.
enum State : uint8_t {
  kCreated = 1 << 0,
  kLoaded = 1 << 1,
  kPrepared = 1 << 2,
  kRunning = 1 << 3,
  kFinished = 1 << 4,
  kPreparedToTrain = 1 << 5,
  kTrained = 1 << 6,
};
inline constexpr int kAnyState = 2 * kTrained - 1;
inline constexpr int kHasModel = kAnyState & ~kCreated;
inline constexpr int kCanRun = kPrepared | kFinished;
inline constexpr int kCanTrain = kPreparedToTrain | kTrained;

}  // namespace snugfit::capi

// All that a session holds, and the steps from state to state. Call() has checked the state before
// any of these runs, and each that throws leaves it as it was.
struct nnfw_session {
  using EntryPoint = snugfit::capi::EntryPoint;
  using Inference = snugfit::capi::Inference;
  using Side = snugfit::capi::Side;

  snugfit::capi::State state() const { return state_; }

  void Load(const snugfit::Model& model);
  // The signature that calls on inputs and outputs refer to.
  EntryPoint& entry() { return entries_[current_]; }
  int operator_count() const { return operator_count_; }
  void ConfigureSignature(const std::string& name) { current_ = FindSignature(name); }

  // What the caller sees in the present state.
  uint32_t CountOf(Side side);
  snugfit::TensorType TypeOf(Side side, size_t index);
  void SetInputShape(size_t index, snugfit::Shape shape);

  void Prepare();
  void RunSignature(const std::string& name);
  Inference& inference();
  void Run();
  void StartRun();
  void WaitForRun() const;
  void FinishRun();

  void PrepareTraining();
  snugfit::capi::Training& training() { return *training_; }
  void Train(bool updates);

  snugfit::MemoryReport DescribeMemory(bool trains);
  void ReleaseTransientMemory();

  // Turning it off writes the trace, and so does closing.
  void SetTracing(bool on);
  void SaveTrace() const;

  snugfit::capi::Config config;
  snugfit::capi::TrainingSetup setup;
  std::optional<int64_t> budget_bytes;
  std::map<std::string, nnfw_custom_eval> kernels;
  std::string last_error;

 private:
  size_t FindSignature(const std::string& name) const;
  // Settles what the configuration and the kernels ask for.
  snugfit::RuntimeOptions Configure();
  void StartTraceIf(bool wanted);
  void Open(size_t signature);

  snugfit::capi::State state_ = snugfit::capi::kCreated;
  snugfit::capi::State state_before_run_ = snugfit::capi::kPrepared;
  std::vector<EntryPoint> entries_;  // by signature
  size_t current_ = 0;
  int operator_count_ = 0;
  snugfit::RuntimeOptions options_;
  std::unique_ptr<snugfit::Trace> trace_;
  std::map<size_t, Inference> inferences_;  // by signature, from its first use
  std::unique_ptr<snugfit::capi::Training> training_;
  std::future<void> run_;  // last, so that it is waited for before anything else is destroyed
};
