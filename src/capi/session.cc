#include "capi/session.h"

#include "capi/custom_kernel.h"
#include "capi/status.h"
#include "capi/training_metadata.h"

namespace capi = snugfit::capi;

void nnfw_session::Load(const snugfit::Model& model) {
  std::vector<EntryPoint> entries;
  for (const std::string& name : model.signatures())
    entries.emplace_back(model.WithSignature(name));
  const capi::Config::Values settings = model.settings();
  setup = capi::ReadTrainingMetadata(model);
  operator_count_ = model.operator_count();
  config.AddPackage(settings);
  entries_ = std::move(entries);
  state_ = capi::kLoaded;
}

size_t nnfw_session::FindSignature(const std::string& name) const {
  return entries_[0].model().WithSignature(name).signature();
}

uint32_t nnfw_session::CountOf(Side side) {
  return training_ && side == Side::kInput ? training_->input_count()
                                           : entry().tensors(side).size();
}

snugfit::TensorType nnfw_session::TypeOf(Side side, size_t index) {
  if (training_) {
    return side == Side::kInput ? training_->InputType(index) : training_->OutputType(index);
  }
  return side == Side::kOutput && state_ != capi::kLoaded ? inference().OutputType(index)
                                                          : entry().TypeOf(side, index);
}

void nnfw_session::SetInputShape(size_t index, snugfit::Shape shape) {
  if (!training_) return entry().SetShape(index, std::move(shape));
  if (shape != training_->InputType(index).shape) {
    snugfit::Reject("shapes are fixed by nnfw_train_prepare; set them before it");
  }
}

snugfit::RuntimeOptions nnfw_session::Configure() {
  for (EntryPoint& entry : entries_) {
    for (const auto& [code, eval] : kernels) entry.AddOperator(code, capi::WrapCustomKernel(eval));
  }
  snugfit::RuntimeOptions options = config.Runtime();
  options.memory_budget_bytes = budget_bytes;
  return options;
}

void nnfw_session::StartTraceIf(bool wanted) {
  trace_ = wanted ? std::make_unique<snugfit::Trace>(options_) : nullptr;
  options_.profiler = trace_.get();
}

// Each signature has its own copy of the weights, and a budget is for one.
void nnfw_session::Open(size_t signature) {
  if (budget_bytes) {
    std::erase_if(inferences_, [&](const auto& other) { return other.first != signature; });
  }
  inferences_.try_emplace(signature, entries_[signature], options_,
                          config.IsOn("INTERNAL_OUTPUT_ALLOC"));
}

capi::Inference& nnfw_session::inference() {
  if (!inferences_.contains(current_)) Open(current_);  // it gave way to one that then failed
  return inferences_.at(current_);
}

void nnfw_session::Prepare() {
  options_ = Configure();
  StartTraceIf(config.IsOn("TRACING_MODE"));
  Open(0);
  current_ = 0;
  state_ = capi::kPrepared;
}

void nnfw_session::RunSignature(const std::string& name) {
  const size_t signature = FindSignature(name);
  Open(signature);
  current_ = signature;
  inference().Unbind();
}

void nnfw_session::Run() {
  inference().Run();
  state_ = capi::kFinished;
}

void nnfw_session::StartRun() {
  run_ = std::async(std::launch::async, &Inference::Run, &inference());
  state_before_run_ = std::exchange(state_, capi::kRunning);
}

void nnfw_session::WaitForRun() const {
  if (run_.valid()) run_.wait();
}

void nnfw_session::FinishRun() {
  if (state_ != capi::kRunning) snugfit::Reject("no run was started with nnfw_run_async");
  state_ = state_before_run_;
  run_.get();
  state_ = capi::kFinished;
}

void nnfw_session::PrepareTraining() {
  options_ = Configure();
  StartTraceIf(config.IsOn("TRACING_MODE"));
  training_ = std::make_unique<capi::Training>(entry().model(), setup.Options(entry(), options_));
  state_ = capi::kPreparedToTrain;
}

void nnfw_session::Train(bool updates) {
  training_->Step(updates);
  state_ = capi::kTrained;
}

snugfit::MemoryReport nnfw_session::DescribeMemory(bool trains) {
  const snugfit::RuntimeOptions options = Configure();
  if (!trains) return capi::DescribeInference(entry(), options);
  return snugfit::Trainer(entry().model(), setup.Options(entry(), options)).DescribeMemory();
}

void nnfw_session::ReleaseTransientMemory() {
  if (training_) training_->trainer().ReleaseTransientMemory();
  for (auto& [signature, inference] : inferences_) inference.ReleaseTransientMemory();
}

// A session takes its profiler when it is made, so that runs without one read no clock.
void nnfw_session::SetTracing(bool on) {
  if (on == (options_.profiler != nullptr)) return;
  if (on) {
    StartTraceIf(true);
  } else {
    SaveTrace();
    options_.profiler = nullptr;
  }
  for (auto& [signature, inference] : inferences_) inference.Reopen(options_);
}

void nnfw_session::SaveTrace() const {
  if (options_.profiler != nullptr && state_ != capi::kLoaded) {
    trace_->Save(config.Get("WORKSPACE_DIR") + "/trace.chrome.json");
  }
}
