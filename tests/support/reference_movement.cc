#include <numeric>

#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"
#include "graph/ops/resample.h"
#include "graph/ops/top_k.h"
#include "support/reference.h"

namespace snugfit::reference {
namespace {

Shape Within(const Region& region, Shape index) {
  for (size_t axis = 0; axis < index.size(); ++axis)
    index[axis] = region[axis].begin + index[axis] * region[axis].step;
  return index;
}

void Reshape(const op::Reshape& /*op*/, Call& call) { call.y.values = call.x().values; }

void Transpose(const op::Transpose& op, Call& call) {
  ForEachIndex(call.x().shape,
               [&](const Shape& i) { call.y[Permute(i, op.permutation)] = call.x()[i]; });
}

void Broadcast(const op::Broadcast& /*op*/, Call& call) {
  ForEachIndex(call.y.shape, [&](const Shape& i) { call.y[i] = call.x()[i]; });
}

void Slice(const op::Slice& op, Call& call) {
  ForEachIndex(call.y.shape, [&](const Shape& i) { call.y[i] = call.x()[Within(op.region, i)]; });
}

void Pad(const op::Pad& op, Call& call) {
  std::ranges::fill(call.y.values, op.fill);
  ForEachIndex(call.x().shape, [&](const Shape& i) { call.y[Within(op.region, i)] = call.x()[i]; });
}

void AddToRegion(const op::AddToRegion& op, Call& call) {
  call.y = call.x();
  ForEachIndex(call.x(1).shape,
               [&](const Shape& i) { call.y[Within(op.region, i)] += call.x(1)[i]; });
}

void Concat(const op::Concat& op, Call& call) {
  Region region = WholeRegion(call.y.shape);
  for (const Reals* part : call.inputs) {
    ForEachIndex(part->shape, [&](const Shape& i) { call.y[Within(region, i)] = (*part)[i]; });
    region[op.axis].begin += part->shape[op.axis];
  }
}

void Resample(const op::Resample& op, Call& call) {
  ForEachIndex(call.y.shape, [&](const Shape& i) {
    Shape from = i;
    for (int k = op.matrix->starts[i[op.axis]]; k < op.matrix->starts[i[op.axis] + 1]; ++k) {
      from[op.axis] = op.matrix->taps[k].position;
      call.y[i] += op.matrix->taps[k].weight * call.x()[from];
    }
  });
}

int64_t Wrapped(double index, int64_t size) { return (static_cast<int64_t>(index) + size) % size; }

// Where in the first input the element `picked` of a gather's result comes from.
Shape Source(const op::Gather& op, const Call& call, Shape picked) {
  const auto first = picked.begin() + op.axis;
  const auto last = first + (std::ssize(call.x(1).shape) - op.batch_axes);
  Shape at(picked.begin(), picked.begin() + op.batch_axes);
  at.insert(at.end(), first, last);
  picked.insert(picked.erase(first, last), Wrapped(call.x(1)[at], call.x().shape[op.axis]));
  return picked;
}

void Gather(const op::Gather& op, Call& call) {
  ForEachIndex(call.y.shape, [&](const Shape& i) { call.y[i] = call.x()[Source(op, call, i)]; });
}

void Scatter(const op::Scatter& op, Call& call) {
  using enum BinaryKind;
  constexpr BinaryKind kOfMode[] = {kAdd, kAdd, kMul, kMin, kMax};
  call.y = call.x();
  ForEachIndex(call.x(2).shape, [&](const Shape& i) {
    double& target = call.y[Source(op.gather, call, i)];
    if (op.mode == ScatterMode::kReplace) target = 0;
    target = Function(kOfMode[static_cast<int>(op.mode)], target, call.x(2)[i]);
  });
}

void FlatIndex(const op::FlatIndex& op, Call& call) {
  const Reals table{op.sizes};
  Shape index = op.sizes;
  auto coordinate = call.x().values.begin();
  for (double& position : call.y.values) {
    for (size_t k = 0; k < index.size(); ++k) index[k] = Wrapped(*coordinate++, op.sizes[k]);
    position = static_cast<double>(table.Position(index));
  }
}

void TopK(const op::TopK& op, Call& call) {
  std::vector<int> order(call.x().shape.back());
  for (int64_t row = 0; row * op.k < call.y.size(); ++row) {
    const double* x = &call.x().values[row * order.size()];
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](int a, int b) {
      return op.extreme == Extreme::kLargest ? x[a] > x[b] : x[a] < x[b];
    });
    std::copy_n(order.begin(), op.k, &call.y.values[row * op.k]);
  }
}

}  // namespace

void AddMovementRules(Rules& rules) {
  rules.Add(Reshape, Transpose, Broadcast, Slice, Pad, AddToRegion, Concat, Resample);
  rules.Add(Gather, Scatter, FlatIndex, TopK);
}

}  // namespace snugfit::reference
