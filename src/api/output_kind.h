#pragma once

#include "graph/graph.h"
#include "graph/ops/conv.h"
#include "snugfit/model.h"

namespace snugfit {

enum class OutputKind {
  kFeatures,       // of a backbone
  kLogits,         // a dense layer's own results, or their log-softmax
  kProbabilities,  // after a softmax or a sigmoid
};

// The part of the model that its first output needs.
Graph ImportFirstOutput(const Model& model, const InputShapes& shapes);

// Of the graph's first output.
OutputKind KindOfOutput(const Graph& graph);

// Or a 1x1 convolution.
bool IsDenseLayer(const op::Conv& conv);

}  // namespace snugfit
