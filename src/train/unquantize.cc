#include "train/unquantize.h"

#include <utility>

#include "base/fail.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/ops/softmax.h"
#include "graph/quantized_bytes.h"
#include "graph/rewrite.h"
#include "train/range_limits.h"

namespace snugfit {
namespace {

// Keeps its inputs from being pruned, until they are made outputs.
struct Measurement {
  int origin;

  std::string Name() const { return "measurement"; }
  Types Infer(const Types& /*inputs*/) const { return {}; }
};

bool ChangesShapeOnly(const Op& op) {
  return op.As<op::Reshape>() != nullptr || op.As<op::Transpose>() != nullptr;
}

class Unquantizer {
 public:
  // Without `trained`, everything is.
  Unquantizer(Graph& graph, const QuantizedTensors& tensors, const Origins* trained, bool measures)
      : graph_(graph),
        tensors_(tensors),
        trained_(trained),
        measures_(measures),
        limits_(FindRangeLimits(graph, tensors)) {}

  void Run() {
    FindTuned();
    RewriteNodes(graph_, [&](const Node& node, const Values& inputs) -> std::optional<Values> {
      if (const auto* quantize = node.op.As<op::Quantize>()) {
        if (tuned_[node.outputs[0]]) Bypass(node, *quantize, inputs[0]);
      } else if (const std::optional<int> origin = DequantizedOrigin(node)) {
        if (const std::optional<Value> real = Replace(node, *origin)) return Values{*real};
      }
      return std::nullopt;
    });
  }

 private:
  bool IsTrained(int origin) const { return trained_ == nullptr || trained_->contains(origin); }

  std::optional<int> DequantizedOrigin(const Node& node) const {
    if (const auto* dequantize = node.op.As<op::Dequantize>()) return dequantize->origin;
    if (node.op.As<op::DequantizeBlocks>() == nullptr) return std::nullopt;
    Value blocks = graph_.value(node.inputs[0]);
    while (blocks.ProducedBy<op::Gather>() != nullptr) blocks = blocks.operand(0);
    const std::optional<Parameter>& parameter = graph_.tensors[blocks.id()].parameter;
    return parameter ? parameter->origin : Parameter::kNotInFile;
  }

  void FindTuned() {
    for (const Tensor& tensor : graph_.tensors) {
      tuned_.push_back(trained_ == nullptr || (tensor.parameter && IsFloat(tensor.type.dtype) &&
                                               IsTrained(tensor.parameter->origin)));
    }
    meets_tuned_.resize(tuned_.size());
    for (const Node& node : graph_.nodes) {
      const std::optional<int> origin = DequantizedOrigin(node);
      if (!(origin && IsTrained(*origin)) &&
          std::ranges::none_of(node.inputs, [&](TensorId id) { return tuned_[id]; })) {
        continue;
      }
      for (const TensorId id : node.outputs) tuned_[id] = true;
      for (const TensorId id : node.inputs) meets_tuned_[id] = true;
    }
  }

  void RefuseUnlessAll(const Node& node) const {
    if (trained_ == nullptr) return;
    Reject(
        "{} follows a weight that is to be trained, but its scale is computed, or is not the one "
        "that its integers were made with",
        Describe(node.op, node.origin));
  }

  // The node stays for whatever reads the integers as such.
  void Bypass(const Node& node, const op::Quantize& quantize, Value real) {
    const QuantizedTensor* tensor = tensors_.Find(quantize.origin);
    if (tensor == nullptr) return RefuseUnlessAll(node);
    if (const auto limit = limits_.find(node.outputs[0]); limit != limits_.end()) {
      real = graph_.ApplyOne(limit->second, {real});
    }
    reals_.emplace(node.outputs[0], std::pair(real, tensor));
    if (!measures_ || tensor->pin != Pin::kNone || real.type().elements() == 0) return;
    const Quantization& quantization = quantize.quantization;
    const auto extremes = [&](ReduceKind kind) {
      if (quantization.per_tensor()) return Reshape(ReduceAll(kind, real), {1});
      const Value channels = MoveAxis(real, quantization.axis, 0);
      return Reduce(kind, Reshape(channels, {channels.dim(0), -1}), {1}, false);
    };
    graph_.Apply(Measurement{quantize.origin},
                 {extremes(ReduceKind::kMin), extremes(ReduceKind::kMax)});
  }

  std::optional<Value> Replace(const Node& node, int origin) {
    const Value integers = graph_.value(node.inputs[0]);
    const TensorId output = node.outputs[0];
    if (tuned_[output]) {
      const std::optional<Value> real = RealOf(integers, node.op.As<op::Dequantize>(), origin);
      if (!real) RefuseUnlessAll(node);
      return real;
    }
    // The passes know an activation or a normalisation that is spelt out by its numbers.
    const auto* dequantize = node.op.As<op::Dequantize>();
    if (!meets_tuned_[output] || dequantize == nullptr || integers.type().elements() != 1)
      return std::nullopt;
    const std::optional<Array> number = ReadConstant(graph_.tensors[integers.id()]);
    if (!number) return std::nullopt;
    return graph_.AddConstant(Dequantized(*number, dequantize->quantization));
  }

  // Looks back through nodes that only move the integers. `reader` is null for blocks.
  std::optional<Value> RealOf(Value integers, const op::Dequantize* reader, int origin) {
    if (const auto known = reals_.find(integers.id()); known != reals_.end()) {
      const Quantization& made = known->second.second->quantization;
      const bool agrees = reader != nullptr && made.scales == reader->quantization.scales &&
                          made.zero_points == reader->quantization.zero_points;
      return agrees ? std::optional(known->second.first) : std::nullopt;
    }
    const Tensor& tensor = graph_.tensors[integers.id()];
    if (tensor.parameter) return Master(integers.id(), origin);
    if (tensor.producer < 0) return std::nullopt;
    const Node move = graph_.nodes[tensor.producer];
    if (!ChangesShapeOnly(move.op) && move.op.As<op::Slice>() == nullptr &&
        move.op.As<op::Gather>() == nullptr && move.op.As<op::Broadcast>() == nullptr) {
      return std::nullopt;
    }
    Values inputs = graph_.values(move.inputs);
    const std::optional<Value> real = RealOf(inputs[0], reader, origin);
    if (!real) return std::nullopt;
    inputs[0] = *real;
    graph_.current_origin = move.origin;
    return graph_.ApplyOne(move.op, inputs);
  }

  std::optional<Value> Master(TensorId integers, int origin) {
    const QuantizedTensor* constant = tensors_.Find(origin);
    if (constant == nullptr || !constant->bytes) return std::nullopt;
    const std::pair key(integers, origin);
    if (const auto made = masters_.find(key); made != masters_.end()) return made->second;
    Tensor master = graph_.tensors[integers];
    Parameter& parameter = *master.parameter;
    parameter.stored = {DType::kFloat32, constant->type.shape};
    parameter.bytes = RealBytes(*constant);
    parameter.origin = origin;
    if (trained_ != nullptr && trained_->contains(origin)) parameter.kind = trained_->at(origin);
    master.type = {DType::kFloat32, constant->blocks ? constant->type.shape : master.type.shape};
    return masters_.emplace(key, graph_.AddTensor(std::move(master))).first->second;
  }

  Graph& graph_;
  const QuantizedTensors& tensors_;
  const Origins* trained_;
  bool measures_;
  // These three go by the ids from before the rewriting.
  std::map<TensorId, op::Clamp> limits_;
  std::vector<bool> tuned_;        // whether training changes it
  std::vector<bool> meets_tuned_;  // whether a node that training changes reads it
  std::map<TensorId, std::pair<Value, const QuantizedTensor*>> reals_;
  std::map<std::pair<TensorId, int>, Value> masters_;
};

// The softmax or sigmoid that gives `x` but for rounding, arranged like it.
std::optional<Value> UnroundedActivation(Value x) {
  const auto* unary = x.ProducedBy<op::Unary>();
  if (x.ProducedBy<op::Softmax>() != nullptr ||
      (unary != nullptr && unary->kind == UnaryKind::kSigmoid)) {
    return x;
  }
  Graph& graph = x.graph();
  if (graph.tensors[x.id()].producer < 0) return std::nullopt;
  const Op op = graph.nodes[graph.tensors[x.id()].producer].op;
  const bool rounds = op.As<op::Quantize>() != nullptr || op.As<op::Dequantize>() != nullptr;
  if (!rounds && !ChangesShapeOnly(op)) return std::nullopt;
  const std::optional<Value> before = UnroundedActivation(x.operand(0));
  if (!before || rounds) return before;
  return *before == x.operand(0) ? x : graph.ApplyOne(op, {*before});
}

}  // namespace

void UnquantizeAll(Graph& graph, const QuantizedTensors& tensors) {
  if (tensors.all().empty()) return;
  Unquantizer(graph, tensors, nullptr, /*measures=*/false).Run();
}

void Unquantize(Graph& graph, const QuantizedTensors& tensors, const Origins& trained) {
  Unquantizer(graph, tensors, &trained, /*measures=*/false).Run();
}

std::vector<int> UnquantizeAndMeasure(Graph& graph, const QuantizedTensors& tensors,
                                      const Origins& trained) {
  graph.outputs.clear();
  Unquantizer(graph, tensors, &trained, /*measures=*/true).Run();
  std::vector<int> origins;
  for (const Node& node : graph.nodes) {
    if (node.op.As<Measurement>() == nullptr) continue;
    origins.push_back(node.op.As<Measurement>()->origin);
    graph.outputs.insert(graph.outputs.end(), node.inputs.begin(), node.inputs.end());
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.op.As<Measurement>() != nullptr; });
  Prune(graph);
  return origins;
}

void TakeRealInput(Graph& graph, int input, const Quantization& quantization) {
  const TensorId integers = graph.inputs[input];
  Tensor reals = graph.tensors[integers];
  const op::Quantize quantize{quantization, std::exchange(reals.type.dtype, DType::kFloat32)};
  graph.inputs[input] = graph.AddTensor(std::move(reals)).id();
  graph.tensors[integers].kind = TensorKind::kComputed;
  graph.nodes.insert(graph.nodes.begin(), Node{quantize, {graph.inputs[input]}, {integers}});
  Prune(graph);
}

Value RealOutput(Value output, const Quantization& quantization) {
  if (!IsFloat(output.dtype()) && quantization.empty()) return output;
  if (const std::optional<Value> unrounded = UnroundedActivation(output)) return *unrounded;
  return IsFloat(output.dtype()) ? output : Dequantize(output, quantization);
}

}  // namespace snugfit
