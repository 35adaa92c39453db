#include "passes/batching_rules.h"

#include "graph/ops/attention.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "graph/ops/normalize.h"
#include "graph/ops/pool.h"
#include "graph/ops/quantize.h"
#include "graph/ops/reduce.h"
#include "graph/ops/remember.h"
#include "graph/ops/resample.h"
#include "graph/ops/softmax.h"
#include "graph/ops/top_k.h"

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

// For operators whose leading axes broadcast.
template <class T>
Values AlignInputs(const T& op, const BatchedNode& node) {
  Values inputs;
  for (int i = 0; i < std::ssize(node.inputs); ++i) inputs.push_back(node.Aligned(i));
  return node.graph.Apply(op, inputs);
}

// For operators whose inputs share their leading axes.
template <class T>
Values ExpandInputs(const T& op, const BatchedNode& node) {
  Values inputs;
  for (int i = 0; i < std::ssize(node.inputs); ++i) inputs.push_back(node.Expanded(i));
  return node.graph.Apply(op, inputs);
}

// For operators that work along an `axis`.
template <class T>
Values ShiftAxis(const T& op, const BatchedNode& node) {
  T shifted = op;
  ++shifted.axis;
  return ExpandInputs(shifted, node);
}

Values BatchAttention(const op::Attention& op, const BatchedNode& node) {
  Values inputs = {node.Expanded(0), node.Expanded(1), node.Expanded(2)};
  if (node.inputs.size() == 4) inputs.push_back(node.Aligned(3));
  return node.graph.Apply(op, inputs);
}

Values BatchGather(const op::Gather& op, const BatchedNode& node) {
  const Values& inputs = node.inputs;
  if (op.batch_axes == 0 && !node.is_batched[0]) {  // a table that all samples share
    return {MoveAxis(node.graph.ApplyOne(op, inputs), op.axis, 0)};
  }
  if (op.batch_axes == 0 && !node.is_batched[1]) {
    return node.graph.Apply(op::Gather{op.axis + 1}, inputs);
  }
  return ExpandInputs(op::Gather{op.axis + 1, op.batch_axes + 1}, node);
}

Values BatchScatter(const op::Scatter& op, const BatchedNode& node) {
  return ExpandInputs(op::Scatter{{op.gather.axis + 1, op.gather.batch_axes + 1}, op.mode}, node);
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

Values BatchAddToRegion(const op::AddToRegion& op, const BatchedNode& node) {
  return ExpandInputs(op::AddToRegion{Prepend({0, node.batch}, op.region)}, node);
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
    rules.Add(PassLeadingAxes<op::Normalize>, PassLeadingAxes<op::TopK>,
              PassLeadingAxes<op::FlatIndex>, PassLeadingAxes<op::Remember>);
    rules.Add(PassLeadingAxes<op::Quantize>, PassLeadingAxes<op::Dequantize>,
              PassLeadingAxes<op::DequantizeBlocks>);
    rules.Add(AlignInputs<op::Binary>, AlignInputs<op::Select>, AlignInputs<op::MatMul>);
    rules.Add(ShiftAxis<op::Concat>, ShiftAxis<op::CumSum>, ShiftAxis<op::Resample>);
    rules.Add(ExpandInputs<op::CrossEntropy>, BatchAttention, BatchGather, BatchScatter,
              BatchReduce);
    rules.Add(BatchReshape, BatchTranspose, BatchBroadcast, BatchSlice, BatchPad, BatchAddToRegion);
    return rules;
  }();
  return kRules;
}

}  // namespace snugfit
