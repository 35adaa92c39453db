#include "support/oracle.h"

#include <cmath>

#include "base/fail.h"
#include "graph/ops/movement.h"
#include "graph/rewrite.h"
#include "passes/batching.h"
#include "train/autodiff.h"

namespace snugfit {
namespace {

using reference::Reals;
using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

// Longer than float32's rounding errors, so that a kink they could cross is noticed.
constexpr double kStep = 4e-6;
// A second difference above this is no curve.
constexpr double kKink = 2e-8;

// Within rounding errors of the largest element.
AssertionResult AreClose(const std::vector<double>& found, const std::vector<double>& expected) {
  if (found.size() != expected.size()) return AssertionFailure() << "the sizes differ";
  double largest = 0.1;
  for (const double value : expected)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i] == expected[i] || std::abs(found[i] - expected[i]) <= 2e-5 * largest) continue;
    return AssertionFailure() << "element " << i << " is " << found[i] << ", not " << expected[i];
  }
  return AssertionSuccess();
}

// A parameter's gradient in the order in which the parameter is stored.
Value Decoded(Value gradient, const Tensor& tensor) {
  if (!tensor.parameter || tensor.parameter->encoding.permutation.empty()) return gradient;
  const auto [shape, permutation] = tensor.parameter->encoding;
  return Transpose(Reshape(gradient, Permute(shape, permutation)), InversePermutation(permutation));
}

// Another sample of the same kind.
Array Rotated(Array array, int64_t elements) {
  const std::span bytes = array.bytes();
  if (bytes.empty()) return array;
  const int64_t shift = elements * SizeOf(array.dtype()) % std::ssize(bytes);
  std::rotate(bytes.begin(), bytes.begin() + shift, bytes.end());
  return array;
}

}  // namespace

Oracle::Oracle(const Recipe& recipe, uint32_t seed) : seed_(seed) {
  constexpr uint32_t kStride = 1'000'000;
  for (int draws = 1; !Draw(recipe); ++draws, seed_ += kStride)
    Ensure(draws < 20, "some data avoids the kinks");
}

bool Oracle::Draw(const Recipe& recipe) {
  test_ = std::make_unique<TestGraph>(seed_);
  Graph& graph = test_->graph;
  const Value output = recipe(*test_);
  graph.outputs = {output.id()};
  Prune(graph);

  std::map<TensorId, Reals> known;
  for (size_t i = 0; i < graph.inputs.size(); ++i) known[graph.inputs[i]] = Reals::Of(inputs()[i]);
  for (TensorId id = 0; id < std::ssize(graph.tensors); ++id) {
    if (graph.tensors[id].kind == TensorKind::kTrainable)
      known[id] = Reals::Of(ReadConstant(graph.tensors[id]).value_or(Array()));
  }
  output_ = reference::Evaluate(graph, known);
  incoming_ = test_->Draw(output.shape(), {});
  probes_.clear();
  if (output.dtype() != DType::kFloat32) return true;
  for (const auto& [source, reals] : known) {
    if (graph.tensors[source].type.dtype != DType::kFloat32) continue;
    // By chance a gradient may have little slope in one direction. Large cases repeat small ones.
    const int directions = std::max(reals.size(), output_.size()) < 500 ? 2 : 1;
    for (int i = 0; i < directions; ++i) {
      if (!AddProbe(source, known)) return false;
    }
  }
  return true;
}

bool Oracle::AddProbe(TensorId source, std::map<TensorId, Reals> known) {
  Reals& moving = known[source];
  Probe probe{source, test_->Draw(moving.shape, {}).ToVector<double>(), 0};
  for (double& element : probe.direction) element = (element + std::copysign(1, element)) / 2;
  const auto after = [&](double distance) {
    for (int64_t i = 0; i < moving.size(); ++i) moving.values[i] += distance * probe.direction[i];
    return reference::Evaluate(graph(), known).values;
  };
  const std::vector<double> ahead = after(kStep);
  const std::vector<double> behind = after(-2 * kStep);
  const std::vector<double> incoming = incoming_.ToVector<double>();
  for (int64_t i = 0; i < output_.size(); ++i) {
    const double here = output_.values[i];
    if (ahead[i] == behind[i] && ahead[i] == here) continue;  // which may be infinite
    if (!(std::abs(ahead[i] - 2 * here + behind[i]) <= kKink * (1 + std::abs(here)))) return false;
    probe.slope += incoming[i] * (ahead[i] - behind[i]) / (2 * kStep);
  }
  probes_.push_back(std::move(probe));
  return true;
}

AssertionResult Oracle::AcceptsGradient(const Probe& probe, const Array& gradient) const {
  const std::vector<double> elements = gradient.ToVector<double>();
  double slope = 0;
  double squares = 0;
  for (size_t i = 0; i < elements.size(); ++i) {
    slope += elements[i] * probe.direction[i];
    squares += elements[i] * elements[i];
  }
  // The second term is for a gradient whose terms cancel.
  const double tolerance = 3e-5 * std::sqrt(squares) + 3e-6 * std::sqrt(output_.size());
  if (std::isfinite(slope) && std::abs(slope - probe.slope) <= tolerance) return AssertionSuccess();
  return AssertionFailure() << "the gradient of tensor " << probe.source << ", "
                            << ToString(gradient.type()) << ", gives a slope of " << slope
                            << ", not " << probe.slope;
}

AssertionResult Oracle::Accepts(const Graph& graph, int threads) const {
  const auto explained = [&](AssertionResult result) {
    return result << " (seed " << seed_ << ", " << threads << " threads: " << Operators(graph)
                  << ")";
  };
  AssertionResult result =
      AreClose(RunGraph(graph, inputs(), threads)[0].ToVector<double>(), output_.values);
  if (!result || probes_.empty()) return explained(result);

  Graph training = graph;
  std::vector<Array> operands = inputs();
  operands.push_back(incoming_);
  const Value incoming = training.AddInput("incoming", incoming_.type());
  std::vector<TensorId> sources(probes_.size());
  std::ranges::transform(probes_, sources.begin(), &Probe::source);
  const auto gradients = Differentiate(training.value(graph.outputs[0]), incoming, sources);
  for (const TensorId source : sources) {
    const Tensor& tensor = graph.tensors[source];
    const Value gradient =
        gradients.contains(source) ? gradients.at(source) : Full(incoming, tensor.type.shape, 0);
    training.outputs.push_back(Decoded(gradient, tensor).id());
  }
  Prune(training);
  const std::vector<Array> outputs = RunGraph(training, operands, threads);
  result = AreClose(outputs[0].ToVector<double>(), output_.values);
  for (size_t i = 0; i < probes_.size() && result; ++i)
    result = AcceptsGradient(probes_[i], outputs[i + 1]);
  return explained(result);
}

AssertionResult Oracle::AcceptsBatched(const Graph& graph) const {
  constexpr int kSamples = 3;
  const Graph batched = AddBatchAxis(graph, kSamples);
  std::vector<Array> batch;
  batch.reserve(batched.inputs.size());
  for (const TensorId input : batched.inputs)
    batch.push_back(Array::Zeros(batched.tensors[input].type));
  std::vector<double> expected;
  for (int sample = 0; sample < kSamples; ++sample) {
    std::vector<Array> operands = inputs();
    for (size_t i = 0; i < operands.size(); ++i) {
      operands[i] = Rotated(operands[i], sample);
      std::ranges::copy(operands[i].bytes(),
                        batch[i].bytes().begin() + sample * operands[i].type().bytes());
    }
    const std::vector<double> output = RunGraph(graph, operands)[0].ToVector<double>();
    expected.insert(expected.end(), output.begin(), output.end());
  }
  return AreClose(RunGraph(batched, batch)[0].ToVector<double>(), expected)
         << " (batched, seed " << seed_ << ": " << Operators(batched) << ")";
}

}  // namespace snugfit
