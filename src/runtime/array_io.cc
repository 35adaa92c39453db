#include "runtime/array_io.h"

#include "backends/cpu/cpu_backend.h"
#include "runtime/compiler.h"

namespace snugfit {
namespace {

class ArrayIo final : public Io {
 public:
  ArrayIo(std::span<const ArrayView> inputs, std::span<Array> outputs,
          std::span<Array> more_outputs, const BatchSplit& split)
      : inputs_(inputs), outputs_(outputs), more_outputs_(more_outputs), split_(split) {}

  // A short micro-batch is filled up with its first sample.
  void Feed(int input, const MicroBatch& samples, std::span<std::byte> target) override {
    const int64_t bytes = std::ssize(inputs_[input].bytes) / split_.batch;
    Ensure(bytes * split_.micro_batch == std::ssize(target), "an input has the size of its tensor");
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
    for (size_t i = 0; i < outputs.size(); ++i) {
      Array& array = i < outputs_.size() ? outputs_[i] : more_outputs_[i - outputs_.size()];
      const int64_t bytes = std::ssize(array.bytes()) / split_.batch;
      std::copy_n(outputs[i].data, samples.count * bytes,
                  array.bytes().data() + samples.first * bytes);
    }
  }

 private:
  std::span<const ArrayView> inputs_;
  std::span<Array> outputs_;
  std::span<Array> more_outputs_;
  BatchSplit split_;
};

}  // namespace

void RunOnArrays(Executor& executor, std::span<const ArrayView> inputs, std::span<Array> outputs,
                 std::span<Array> more_outputs) {
  ArrayIo io(inputs, outputs, more_outputs, executor.split());
  executor.Run(io, executor.split().batch);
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
