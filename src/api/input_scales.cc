#include "api/input_scales.h"

#include <cmath>

#include "backends/cpu/kernels/update.h"
#include "graph/ops/conv.h"

namespace snugfit {
namespace {

class MeanSquares final : public SampleIo {
 public:
  MeanSquares(const Objective& objective, const BatchSplit& split, std::vector<int64_t> elements)
      : SampleIo(objective, split),
        elements_(std::move(elements)),
        sums_(split.lanes, std::vector<double>(elements_.size())) {}

  void Observe(int watched, const MicroBatch& samples, const float* values) override {
    sums_[samples.lane][watched] += cpu::SumOfSquares(values, samples.count * elements_[watched]);
  }

  double Of(size_t watched, int64_t samples) const {
    double sum = 0;
    for (const std::vector<double>& lane : sums_) sum += lane[watched];
    return sum / static_cast<double>(std::max<int64_t>(samples * elements_[watched], 1));
  }

 private:
  std::vector<int64_t> elements_;  // in one sample
  std::vector<std::vector<double>> sums_;
};

}  // namespace

std::vector<float> MeasureStepScales(const Graph& graph, const std::vector<TensorId>& trainables,
                                     const Objective& objective, const BatchSplit& split,
                                     Executor& executor, const SampleStream& stream,
                                     int64_t count) {
  const std::vector<bool> per_sample = DependsOnInputs(graph);
  const std::vector<std::vector<int>> readers = graph.Readers();
  std::vector<TensorId> watched;
  std::vector<int64_t> elements;
  std::vector<size_t> rows;
  for (size_t row = 0; row < trainables.size(); ++row) {
    if (readers[trainables[row]].empty()) continue;
    const Node& layer = graph.nodes[readers[trainables[row]][0]];
    const bool multiplies =
        layer.op.As<op::Conv>() != nullptr || layer.op.As<op::ConvInputGrad>() != nullptr;
    if (!multiplies || layer.inputs[1] != trainables[row] || !per_sample[layer.inputs[0]]) continue;
    watched.push_back(layer.inputs[0]);
    elements.push_back(graph.tensors[layer.inputs[0]].type.elements() / split.micro_batch);
    rows.push_back(row);
  }

  MeanSquares squares(objective, split, elements);
  squares.Begin(stream, 0, count);
  executor.RunForward(squares, count, watched);
  std::vector<float> scales(trainables.size(), 1);
  for (size_t i = 0; i < rows.size(); ++i) {
    scales[rows[i]] = static_cast<float>(1 / std::max(1.0, std::sqrt(squares.Of(i, count))));
  }
  return scales;
}

}  // namespace snugfit
