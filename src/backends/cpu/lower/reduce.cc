#include "graph/ops/reduce.h"

#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/kernels/softmax.h"
#include "backends/cpu/lower/rules.h"
#include "graph/ops/softmax.h"

namespace snugfit::cpu {
namespace {

void LowerReduce(const op::Reduce& reduce, Lowering& lowering) {
  if (lowering.output_type().dtype != DType::kFloat32 ||
      (reduce.kind != ReduceKind::kSum && reduce.kind != ReduceKind::kMean)) {
    Reject("{} of {} has no CPU kernel", reduce.Name(), ToString(lowering.input_type(0)));
  }
  const std::span shape(lowering.input_type(0).shape);
  const int64_t outer = ElementCount(shape.first(reduce.first));
  const int64_t count = ElementCount(shape.subspan(reduce.first, reduce.last - reduce.first));
  const int64_t inner = ElementCount(shape.subspan(reduce.last));
  const float scale = reduce.kind == ReduceKind::kMean ? 1 / static_cast<float>(count) : 1;
  lowering.Emit({.kernel = [=](const KernelCall& call) {
    call.ParallelRange(outer, count * inner, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        SumRows(call.input(0) + i * count * inner, inner, count, inner, scale,
                {.data = call.output() + i * inner});
      }
    });
  }});
}

// Calls body(call, row, its length) for each row of the first input's last axis.
template <class Body>
Kernel ForEachRow(const Lowering& lowering, Body body) {
  const int64_t columns = lowering.input_type(0).shape.back();
  const int64_t rows = lowering.input_type(0).elements() / std::max<int64_t>(columns, 1);
  return [=](const KernelCall& call) {
    call.ParallelRange(rows, 4 * columns, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) body(call, row, columns);
    });
  };
}

void LowerSoftmax(const op::Softmax& softmax, Lowering& lowering) {
  if (softmax.log) Reject("{} has no CPU kernel", softmax.Name());
  const auto body = [](const KernelCall& call, int64_t row, int64_t columns) {
    SoftmaxRow(call.input(0) + row * columns, columns, 1, call.output() + row * columns);
  };
  lowering.Emit({.kernel = ForEachRow(lowering, body), .overwritable = {0}});
}

// Empty for a label that is to be ignored.
std::optional<int32_t> LabelOf(const KernelCall& call, int64_t row, int64_t classes) {
  const int32_t label = call.input<int32_t>(1)[row];
  if (label == kIgnoredLabel) return std::nullopt;
  if (label < 0 || label >= classes) Reject("label {} is not one of {} classes", label, classes);
  return label;
}

void LowerCrossEntropy(const op::CrossEntropy& /*loss*/, Lowering& lowering) {
  const auto body = [](const KernelCall& call, int64_t row, int64_t classes) {
    const float* logits = call.input(0) + row * classes;
    const std::optional<int32_t> label = LabelOf(call, row, classes);
    call.output()[row] = label ? SoftmaxRow(logits, classes, 1, nullptr) - logits[*label] : 0;
  };
  lowering.Emit({.kernel = ForEachRow(lowering, body)});
}

// softmax(logits) - one_hot(label), times the incoming gradient.
void LowerCrossEntropyGrad(const op::CrossEntropyGrad& /*gradient*/, Lowering& lowering) {
  const auto body = [](const KernelCall& call, int64_t row, int64_t classes) {
    float* gradient = call.output() + row * classes;
    const std::optional<int32_t> label = LabelOf(call, row, classes);
    const float incoming = label ? call.input(2)[row] : 0;
    SoftmaxRow(call.input(0) + row * classes, classes, incoming, gradient);
    if (label) gradient[*label] -= incoming;
  };
  lowering.Emit({.kernel = ForEachRow(lowering, body), .overwritable = {0}});
}

}  // namespace

void AddReduceRules(LoweringRules& rules) {
  rules.Add(LowerReduce, LowerSoftmax, LowerCrossEntropy, LowerCrossEntropyGrad);
}

}  // namespace snugfit::cpu
