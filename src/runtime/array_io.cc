#include "runtime/array_io.h"

#include "backends/cpu/cpu_backend.h"
#include "runtime/compiler.h"

namespace snugfit {
namespace {

class ArrayIo final : public Io {
 public:
  ArrayIo(std::span<const ArrayView> inputs, std::span<const std::span<std::byte>> outputs,
          std::span<const Array> guards, const BatchSplit& split)
      : inputs_(inputs), outputs_(outputs), guards_(guards), split_(split) {}

  bool guards_hold() const { return guards_hold_; }

  // A short micro-batch is filled up with its first sample.
  void Feed(int input, const MicroBatch& samples, std::span<std::byte> target) override {
    const int64_t bytes = std::ssize(inputs_[input].bytes) / split_.batch;
    Ensure(bytes * split_.micro_batch == std::ssize(target), "an input has the size of its tensor");
    if (target.data() == inputs_[input].bytes.data()) return;  // it is read in place
    for (int64_t i = 0; i < split_.micro_batch; ++i) {
      const int64_t sample = samples.first + (i < samples.count ? i : 0);
      const std::byte* from = inputs_[input].bytes.data() + sample * bytes;
      samples.pool->ParallelRange(CeilDiv(bytes, 64), 4, [&](int64_t begin, int64_t end) {
        std::copy(from + begin * 64, from + std::min(end * 64, bytes),
                  target.data() + i * bytes + begin * 64);
      });
    }
  }

  void Fetch(const MicroBatch& samples, std::span<const Port> outputs) override {
    for (size_t i = 0; i < guards_.size(); ++i) {
      const std::span expected = guards_[i].bytes();
      if (std::equal(expected.begin(), expected.end(), outputs[outputs_.size() + i].data)) continue;
      guards_hold_ = false;
      return;
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const int64_t bytes = std::ssize(outputs_[i]) / split_.batch;
      std::byte* target = outputs_[i].data() + samples.first * bytes;
      if (target != outputs[i].data) std::copy_n(outputs[i].data, samples.count * bytes, target);
    }
  }

 private:
  std::span<const ArrayView> inputs_;
  std::span<const std::span<std::byte>> outputs_;
  std::span<const Array> guards_;
  BatchSplit split_;
  bool guards_hold_ = true;
};

// Points an executor at the caller's memory for as long as it lives.
class InPlace {
 public:
  InPlace(Executor& executor, std::span<const ArrayView> inputs,
          std::span<const std::span<std::byte>> outputs)
      : executor_(executor), inputs_(inputs), outputs_(outputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (OutputsOn(inputs[i].bytes) == 0) {
        executor.MoveInput(i, inputs[i].bytes.data());
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto is_there = [&](const ArrayView& input) {
        return Overlap(input.bytes, outputs[i]);
      };
      if (OutputsOn(outputs[i]) == 1 && std::ranges::none_of(inputs, is_there)) {
        executor.MoveOutput(i, outputs[i].data(), std::ssize(outputs[i]));
      }
    }
  }

  ~InPlace() {
    for (size_t i = 0; i < inputs_.size(); ++i) executor_.MoveInput(i, nullptr);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      executor_.MoveOutput(i, nullptr, std::ssize(outputs_[i]));
    }
  }

 private:
  using Bytes = std::span<const std::byte>;

  static bool Overlap(Bytes a, Bytes b) {
    return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size());
  }
  int64_t OutputsOn(Bytes bytes) const {
    return std::ranges::count_if(outputs_, [&](Bytes output) { return Overlap(bytes, output); });
  }

  Executor& executor_;
  std::span<const ArrayView> inputs_;
  std::span<const std::span<std::byte>> outputs_;
};

}  // namespace

bool RunOnMemory(Executor& executor, std::span<const ArrayView> inputs,
                 std::span<const std::span<std::byte>> outputs, std::span<const Array> guards) {
  ArrayIo io(inputs, outputs, guards, executor.split());
  const InPlace in_place(executor, inputs, outputs);
  executor.Run(io, executor.split().batch);
  return io.guards_hold();
}

void RunOnArrays(Executor& executor, std::span<const ArrayView> inputs, std::span<Array> outputs) {
  std::vector<std::span<std::byte>> targets(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) targets[i] = outputs[i].bytes();
  RunOnMemory(executor, inputs, targets);
}

std::vector<Array> RunOnce(const Graph& graph, std::span<const ArrayView> inputs, int threads) {
  const Plan plan = CompileAsIs(graph, CpuBackend(), threads);
  ThreadPool pool(threads);
  Executor executor(plan, pool);
  std::vector<Array> outputs;
  outputs.reserve(graph.outputs.size());
  for (const TensorId id : graph.outputs) outputs.push_back(Array::Zeros(graph.tensors[id].type));
  RunOnArrays(executor, inputs, outputs);
  return outputs;
}

}  // namespace snugfit
