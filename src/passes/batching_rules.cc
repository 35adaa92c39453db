#include "passes/batching_rules.h"

#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/pool.h"
#include "graph/ops/reduce.h"
#include "graph/ops/softmax.h"

namespace snugfit {
namespace {

template <class T>
std::vector<T> Prepend(T first, std::vector<T> rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

// For operators that take any leading axes on their first input, and none on the others.
template <class T>
Values PassLeadingAxes(const T& op, const BatchedNode& node) {
  return node.OnlyFirstIsBatched() ? node.graph.Apply(op, node.inputs) : Values{};
}

Values BatchBinary(const op::Binary& op, const BatchedNode& node) {
  return node.graph.Apply(op, {node.Aligned(0), node.Aligned(1)});
}

Values BatchCrossEntropy(const op::CrossEntropy& op, const BatchedNode& node) {
  return node.graph.Apply(op, {node.Expanded(0), node.Expanded(1)});
}

Values BatchReduce(const op::Reduce& op, const BatchedNode& node) {
  return node.graph.Apply(op::Reduce{op.kind, op.first + 1, op.last + 1}, node.inputs);
}

Values BatchReshape(const op::Reshape& op, const BatchedNode& node) {
  return {Reshape(node.inputs[0], Prepend(node.batch, op.shape))};
}

Values BatchTranspose(const op::Transpose& op, const BatchedNode& node) {
  std::vector<int> permutation = {0};
  for (const int axis : op.permutation) permutation.push_back(axis + 1);
  return {Transpose(node.inputs[0], permutation)};
}

Values BatchBroadcast(const op::Broadcast& op, const BatchedNode& node) {
  return {Broadcast(node.inputs[0], Prepend(node.batch, op.shape))};
}

Values BatchSlice(const op::Slice& op, const BatchedNode& node) {
  return {Slice(node.inputs[0], Prepend({0, node.batch}, op.region))};
}

Values BatchPad(const op::Pad& op, const BatchedNode& node) {
  const op::Pad pad{Prepend(node.batch, op.shape), Prepend({0, node.batch}, op.region), op.fill};
  return node.graph.Apply(pad, node.inputs);
}

Values BatchConcat(const op::Concat& op, const BatchedNode& node) {
  Values parts;
  for (int index = 0; index < std::ssize(node.inputs); ++index) {
    parts.push_back(node.Expanded(index));
  }
  return {Concat(parts, op.axis + 1)};
}

}  // namespace

Value BatchedNode::Aligned(int index) const {
  return is_batched[index] ? inputs[index] : WithRank(inputs[index], inputs[index].rank() + 1);
}

Value BatchedNode::Expanded(int index) const {
  if (is_batched[index]) return inputs[index];
  return Broadcast(inputs[index], Prepend(batch, inputs[index].shape()));
}

bool BatchedNode::OnlyFirstIsBatched() const {
  return std::find(is_batched.begin() + 1, is_batched.end(), true) == is_batched.end();
}

const BatchingRules& AllBatchingRules() {
  static const BatchingRules kRules = [] {
    BatchingRules rules;
    rules.Add(PassLeadingAxes<op::Conv>, PassLeadingAxes<op::ConvInputGrad>,
              PassLeadingAxes<op::Pool>, PassLeadingAxes<op::Softmax>);
    rules.Add(PassLeadingAxes<op::Unary>, PassLeadingAxes<op::Clamp>, PassLeadingAxes<op::Cast>);
    rules.Add(BatchBinary, BatchCrossEntropy, BatchReduce);
    rules.Add(BatchReshape, BatchTranspose, BatchBroadcast, BatchSlice, BatchPad, BatchConcat);
    return rules;
  }();
  return kRules;
}

}  // namespace snugfit
