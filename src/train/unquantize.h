#pragma once

#include "graph/quantized_tensors.h"

namespace snugfit {

// The origins of some weights, which are quantised or not. Their kinds come along, since a graph
// that is float only in part may not show them.
using Origins = std::map<int, WeightKind>;

// Turns a quantised graph into the float one that it approximates.
void UnquantizeAll(Graph& graph, const QuantizedTensors& tensors);

// Does that only where `trained` weights have an effect. They become float32 parameters, and
// activations after them stay float; all else remains as it is deployed.
void Unquantize(Graph& graph, const QuantizedTensors& tensors, const Origins& trained);

// Likewise, but the graph's outputs become the least and then the greatest value, in each channel,
// of each activation whose range may have moved. Returns the origins of those.
std::vector<int> UnquantizeAndMeasure(Graph& graph, const QuantizedTensors& tensors,
                                      const Origins& trained);

// Has the graph take that input as float32, and quantise it.
void TakeRealInput(Graph& graph, int input, const Quantization& quantization);

// A model's output in real numbers. A final softmax or sigmoid is left unrounded, since the loss
// takes its logits.
Value RealOutput(Value output, const Quantization& quantization);

}  // namespace snugfit
