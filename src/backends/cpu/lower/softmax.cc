#include "graph/ops/softmax.h"

#include <cmath>

#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/kernels/softmax.h"
#include "backends/cpu/lower/parts.h"
#include "backends/cpu/lower/rules.h"

namespace snugfit::cpu {
namespace {

// Calls body(call, row, its length) for each row of the first input's last axis.
template <class Body>
Kernel ForEachRow(const Lowering& lowering, Body body) {
  return [body, x = AxisSplit(lowering.input_type(0))](const KernelCall& call) {
    call.ParallelRange(x.outer, 4 * x.size, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) body(call, row, x.size);
    });
  };
}

void LowerSoftmax(const op::Softmax& softmax, Lowering& lowering) {
  const auto body = [softmax](const KernelCall& call, int64_t row, int64_t columns) {
    const float* x = call.input(0) + row * columns;
    float* y = call.output() + row * columns;
    const auto [largest, sum] = SoftmaxRow(x, columns, 1, softmax.log ? nullptr : y);
    if (!softmax.log) return;
    const float log_sum = std::log(sum);
    BinaryRun(BinaryKind::kSub, x, 1, &largest, 0, y, columns);
    BinaryRun(BinaryKind::kSub, y, 1, &log_sum, 0, y, columns);
  };
  lowering.Emit({.kernel = ForEachRow(lowering, body), .overwritable = {0}});
}

void LowerSoftmaxGrad(const op::SoftmaxGrad& gradient, Lowering& lowering) {
  const auto body = [gradient](const KernelCall& call, int64_t row, int64_t columns) {
    const float* dy = call.input(0) + row * columns;
    const float* y = call.input(1) + row * columns;
    float* dx = call.output() + row * columns;
    if (gradient.softmax.log) return LogSoftmaxGradRow(dy, y, columns, dx);
    SoftmaxGradRow(dy, y, columns, 1, dx);
  };
  lowering.Emit({.kernel = ForEachRow(lowering, body), .overwritable = {0, 1}});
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
    const auto [largest, sum] = SoftmaxRow(logits, classes, 1, nullptr);
    call.output()[row] = label ? largest - logits[*label] + std::log(sum) : 0;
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

void AddSoftmaxRules(LoweringRules& rules) {
  rules.Add(LowerSoftmax, LowerSoftmaxGrad, LowerCrossEntropy, LowerCrossEntropyGrad);
}

}  // namespace snugfit::cpu
