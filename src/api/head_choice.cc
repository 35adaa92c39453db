#include "api/head_choice.h"

#include <cmath>

#include "api/output_kind.h"
#include "base/fail.h"
#include "base/random.h"

namespace snugfit {
namespace {

// Even a large vocabulary is far below this, and the new weights are held in memory.
constexpr int64_t kMostHeadWeights = int64_t{1} << 28;

Array GlorotWeights(int64_t classes, int64_t features, uint64_t seed) {
  if (classes < 1 || classes > kMostHeadWeights / features) {
    Reject("a head on {} features can have 1 to {} classes, not {}", features,
           kMostHeadWeights / features, classes);
  }
  Array weights = Array::Zeros({DType::kFloat32, {classes, features}});
  const float limit = std::sqrt(6.0F / static_cast<float>(classes + features));
  uint64_t counter = 0;
  for (float& weight : weights.values<float>()) weight = limit * RandomSigned(seed, counter++);
  return weights;
}

const Node* LastLayer(const Graph& graph) {
  const auto last = std::find_if(graph.nodes.rbegin(), graph.nodes.rend(), [](const Node& node) {
    return node.op.As<op::Conv>() != nullptr;
  });
  return last == graph.nodes.rend() ? nullptr : &*last;
}

// The last layer with weights, which must map features straight to the first output's classes.
const Node& FindHead(const Graph& graph) {
  const Node* head = LastLayer(graph);
  if (head == nullptr) Reject("the model has no dense or convolution layer to replace");
  if (!IsDenseLayer(*head->op.As<op::Conv>()) || !graph.tensors[head->inputs[1]].parameter) {
    Reject("the last layer, {}, is not a dense or 1x1 convolution head",
           Describe(head->op, head->origin));
  }
  return *head;
}

// The one that is as wide as the last layer, and if that does not tell, the format's custom.
int FeatureAxis(const Graph& graph, const Shape& shape, bool is_onnx) {
  const Node* layer = LastLayer(graph);
  const int64_t width = layer == nullptr ? 0 : graph.tensors[layer->outputs[0]].type.shape.back();
  const int last = static_cast<int>(shape.size()) - 1;
  if ((shape[1] == width) != (shape[last] == width)) return shape[1] == width ? 1 : last;
  return is_onnx && last > 2 ? 1 : last;
}

// Padding must not count in the mean over tokens.
std::optional<int> FindTokenMask(const Model& model, const Graph& graph, const Shape& features) {
  for (int input = 0; input < std::ssize(model.inputs()); ++input) {
    const TensorInfo& info = model.inputs()[input];
    if ((info.name + info.alias).contains("mask") &&
        graph.tensors[graph.inputs[input]].type.shape == Shape{features[0], features[1]}) {
      return input;
    }
  }
  return std::nullopt;
}

NewHead AfterBackbone(const Model& model, const Graph& graph, int64_t classes, uint64_t seed) {
  const TensorInfo& output = model.outputs()[0];
  const Shape& shape = graph.tensors[graph.outputs[0]].type.shape;
  if (shape.size() < 2 || shape[0] != 1 || ElementCount(shape) == 0 ||
      (!IsFloat(output.type.dtype) && output.quantization.empty())) {
    Reject(
        "the model has no classifier to replace, and output '{}' is {}, not one sample's features",
        output.name, ToString(TensorType{output.type.dtype, shape}));
  }
  const int feature_axis = FeatureAxis(graph, shape, model.format() == "onnx");
  NewHead::Pooling pooling{model.signature()};
  for (int axis = 1; axis < std::ssize(shape); ++axis) {
    if (axis != feature_axis) pooling.axes.push_back(axis);
  }
  if (pooling.axes == std::vector{1}) pooling.mask = FindTokenMask(model, graph, shape);
  return {.weights = GlorotWeights(classes, shape[feature_axis], seed), .appended = pooling};
}

}  // namespace

NewHead MakeHead(const Model& model, int64_t classes, uint64_t seed, const InputShapes& shapes) {
  const Graph graph = ImportFirstOutput(model, shapes);
  if (KindOfOutput(graph) == OutputKind::kFeatures)
    return AfterBackbone(model, graph, classes, seed);
  const Node& head = FindHead(graph);
  return {head.origin.index,
          GlorotWeights(classes, graph.tensors[head.inputs[1]].type.shape.back(), seed)};
}

}  // namespace snugfit
