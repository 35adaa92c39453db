#pragma once

#include "formats/onnx/model.h"

// ONNX has no quantised tensors, only nodes that are given a scale along with some integers.

namespace snugfit::onnx {

// Where a node reads or writes integers that stand for real numbers.
struct Site {
  static constexpr int kOutput = -1;

  int node = kNone;
  int slot = kOutput;
  std::optional<Use> scale;  // none for a bias, whose scale is implied
  std::optional<Use> zero_point;
  int axis = -1;
};

// In the order of the node's operands, with its output last.
std::vector<Site> SitesOf(const Model& model, int node);

// What ONNX Runtime's dynamic quantisation makes of a layer:
//
//   q, scale, zero_point = DynamicQuantizeLinear(x)
//   Mul(Cast(MatMulInteger or ConvInteger(q, weights, zero_point, ...)), Mul(scale, weight_scale))
struct DynamicLayer {
  Use input;  // x
  Use weight_scale;
  Use result;  // of the Cast, in the last Mul
};

std::optional<DynamicLayer> FindDynamicLayer(const Model& model, int node);

// Whether the node only picks from the elements of its first input, or blends them, so that they
// stand for the same numbers afterwards.
bool KeepsScale(const StoredNode& node);

// kNone for an operand that is left out, and for a value that no node makes.
int VariableAt(const Model& model, Use use);
int ProducerAt(const Model& model, Use use);
// The one use of the node's first output, if it has no other.
std::optional<Use> SoleUse(const Model& model, int node);

}  // namespace snugfit::onnx
