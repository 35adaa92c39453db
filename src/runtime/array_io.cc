#include "runtime/array_io.h"

#include "backends/cpu/cpu_backend.h"
#include "runtime/compiler.h"

namespace snugfit {
namespace {

class ArrayIo final : public Io {
 public:
  ArrayIo(std::span<const ArrayView> inputs, std::span<Array> outputs,
          std::span<Array> more_outputs)
      : inputs_(inputs), outputs_(outputs), more_outputs_(more_outputs) {}

  void Feed(int input, const MicroBatch& /*samples*/, std::span<std::byte> target) override {
    Ensure(inputs_[input].bytes.size() == target.size(), "an input has the size of its tensor");
    std::ranges::copy(inputs_[input].bytes, target.begin());
  }

  void Fetch(const MicroBatch& /*samples*/, std::span<const Port> outputs) override {
    for (size_t i = 0; i < outputs.size(); ++i) {
      Array& array = i < outputs_.size() ? outputs_[i] : more_outputs_[i - outputs_.size()];
      std::copy_n(outputs[i].data, array.bytes().size(), array.bytes().begin());
    }
  }

 private:
  std::span<const ArrayView> inputs_;
  std::span<Array> outputs_;
  std::span<Array> more_outputs_;
};

}  // namespace

void RunOnArrays(Executor& executor, std::span<const ArrayView> inputs, std::span<Array> outputs,
                 std::span<Array> more_outputs) {
  ArrayIo io(inputs, outputs, more_outputs);
  executor.Run(io);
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
