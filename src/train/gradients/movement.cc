#include "graph/ops/movement.h"

#include "graph/ops/reduce.h"
#include "graph/ops/resample.h"
#include "train/gradients/rules.h"

namespace snugfit {
namespace {

void ReshapeGradient(const op::Reshape& /*reshape*/, Backward& node) {
  node.Give(0, Reshape(node.dy, node.inputs[0].shape()));
}

void TransposeGradient(const op::Transpose& transpose, Backward& node) {
  node.Give(0, Transpose(node.dy, InversePermutation(transpose.permutation)));
}

void BroadcastGradient(const op::Broadcast& /*broadcast*/, Backward& node) {
  node.Give(0, SumTo(node.dy, node.inputs[0].shape()));
}

void SliceGradient(const op::Slice& slice, Backward& node) {
  node.Give(0, node.graph.ApplyOne(op::Pad{node.inputs[0].shape(), slice.region}, {node.dy}));
}

void PadGradient(const op::Pad& pad, Backward& node) { node.Give(0, Slice(node.dy, pad.region)); }

void AddToRegionGradient(const op::AddToRegion& add, Backward& node) {
  if (node.Wants(0)) node.Give(0, node.dy);
  if (node.Wants(1)) node.Give(1, Slice(node.dy, add.region));
}

void ResampleGradient(const op::Resample& resample, Backward& node) {
  auto transposed = std::make_shared<const SparseMatrix>(resample.matrix->Transposed());
  node.Give(0, node.graph.ApplyOne(op::Resample{resample.axis, std::move(transposed)}, {node.dy}));
}

void ConcatGradient(const op::Concat& concat, Backward& node) {
  int64_t begin = 0;
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    const int64_t count = node.inputs[index].dim(concat.axis);
    if (node.Wants(index)) node.Give(index, Slice(node.dy, concat.axis, {begin, count}));
    begin += count;
  }
}

}  // namespace

void AddMovementGradients(GradientRules& rules) {
  rules.Add(ReshapeGradient, TransposeGradient, BroadcastGradient, SliceGradient, PadGradient,
            AddToRegionGradient, ResampleGradient, ConcatGradient);
}

}  // namespace snugfit
