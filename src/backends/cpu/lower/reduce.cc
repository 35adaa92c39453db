#include "backends/cpu/kernels/reduce.h"

#include "backends/cpu/lower/parts.h"
#include "backends/cpu/lower/rules.h"
#include "backends/cpu/lower/strided_copy.h"
#include "backends/cpu/lower/wide.h"

namespace snugfit::cpu {
namespace {

Task ReduceByOuter(ReduceKind kind, const AxisSplit& x, float scale) {
  return {.kernel = [=](const KernelCall& call) {
    call.ParallelRange(x.outer, x.size * x.inner, [&](int64_t begin, int64_t end) {
      ReduceMiddle(kind, call.input(0) + begin * x.size * x.inner,
                   {end - begin, x.size, x.inner, x.inner}, scale, call.output() + begin * x.inner);
    });
  }};
}

// These two are for a single outer position.

Task ReduceByColumns(ReduceKind kind, const AxisSplit& x, float scale) {
  return {.kernel = [=](const KernelCall& call) {
    call.ParallelRange(x.inner, x.size, [&](int64_t begin, int64_t end) {
      ReduceMiddle(kind, call.input(0) + begin, {1, x.size, end - begin, x.inner}, scale,
                   call.output() + begin);
    });
  }};
}

Task ReduceByRows(ReduceKind kind, const AxisSplit& x, float scale, int64_t parts) {
  const auto kernel = [=](const KernelCall& call) {
    auto* const partials = reinterpret_cast<float*>(call.scratch);
    ForEachShare(call, x.size, parts, [&](const Share& rows) {
      ReduceMiddle(kind, call.input(0) + rows.begin * x.inner,
                   {1, rows.end - rows.begin, x.inner, x.inner}, 1, partials + rows.part * x.inner);
    });
    ReduceMiddle(kind, partials, {1, parts, x.inner, x.inner}, scale, call.output());
  };
  return {.kernel = kernel, .scratch_bytes = parts * x.inner * int64_t{sizeof(float)}};
}

Task FloatReduceTask(ReduceKind kind, const AxisSplit& x, int threads) {
  const float scale = kind == ReduceKind::kMean ? 1 / static_cast<float>(x.size) : 1;
  const int64_t parts = PartsFor(kWorkPerElement * static_cast<double>(x.size * x.inner), threads);
  if (x.outer != 1 || parts == 1) return ReduceByOuter(kind, x, scale);
  return x.size < 32 * parts ? ReduceByColumns(kind, x, scale)
                             : ReduceByRows(kind, x, scale, parts);
}

struct Monoid {
  BinaryKind combine;
  double identity;
};

Monoid MonoidOf(ReduceKind kind, DType dtype) {
  if (kind == ReduceKind::kMax) return {BinaryKind::kMax, dtype == DType::kBool ? 0 : -kInfinity};
  if (kind == ReduceKind::kMin) return {BinaryKind::kMin, kInfinity};
  return kind == ReduceKind::kProd ? Monoid{BinaryKind::kMul, 1} : Monoid{BinaryKind::kAdd, 0};
}

Task PlainReduceTask(ReduceKind kind, const AxisSplit& x, DType dtype) {
  const DType working = WorkingType(dtype);
  const auto constant = [&](double number, DType as) {
    return Array({}, std::vector{number}).Cast(as).Cast(working);
  };
  const Monoid monoid = MonoidOf(kind, dtype);
  const int64_t row_bytes = x.inner * SizeOf(working);
  return {
      .kernel = [=, identity = constant(monoid.identity, dtype),
                 count = constant(static_cast<double>(x.size), working)](const KernelCall& call) {
        for (int64_t i = 0; i < x.outer; ++i) {
          std::byte* y = call.outputs[0].data + i * row_bytes;
          CopyBlock(1, x.inner, SizeOf(working), identity.bytes().data(), {0, 0}, y, {0, 1});
          for (int64_t row = i * x.size; row < (i + 1) * x.size; ++row) {
            CombineRun(monoid.combine, working, y, 1, call.inputs[0].data + row * row_bytes, 1, y,
                       x.inner);
          }
          if (kind == ReduceKind::kMean)
            CombineRun(BinaryKind::kDiv, working, y, 1, count.bytes().data(), 0, y, x.inner);
        }
      }};
}

void LowerReduce(const op::Reduce& reduce, Lowering& lowering) {
  const auto& [dtype, shape] = lowering.input_type(0);
  const AxisSplit x(shape, reduce.first, reduce.last);
  if (dtype == DType::kFloat32)
    return lowering.Emit(FloatReduceTask(reduce.kind, x, lowering.options().threads));
  EmitInWorkingType(lowering, WorkingType(dtype), PlainReduceTask(reduce.kind, x, dtype));
}

// One [size, inner] matrix. Integers are summed as uint64, which wraps as the signed ones should.
template <class T>
void RunningSums(const op::CumSum& sum, const AxisSplit& shape, int64_t index,
                 const KernelCall& call) {
  if (shape.size == 0) return;
  const int64_t first = (index * shape.size + (sum.reverse ? shape.size - 1 : 0)) * shape.inner;
  const int64_t step = sum.reverse ? -shape.inner : shape.inner;
  const T* x = call.input<T>(0) + first;
  T* y = call.output<T>() + first;
  for (int64_t i = 0; i < shape.inner; ++i) y[i] = sum.exclusive ? 0 : x[i];
  const int64_t lag = sum.exclusive ? step : 0;
  for (int64_t row = 1; row < shape.size; ++row) {
    for (int64_t i = row * step; i < row * step + shape.inner; ++i) y[i] = y[i - step] + x[i - lag];
  }
}

void LowerCumSum(const op::CumSum& sum, Lowering& lowering) {
  const DType working = WorkingType(lowering.output_type().dtype);
  const auto run = working == DType::kFloat32 ? RunningSums<float>
                   : IsFloat(working)         ? RunningSums<double>
                                              : RunningSums<uint64_t>;
  const auto kernel =
      [sum, run, x = AxisSplit(lowering.output_type().shape, sum.axis)](const KernelCall& call) {
        call.ParallelRange(x.outer, x.size * x.inner, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) run(sum, x, i, call);
        });
      };
  EmitInWorkingType(lowering, working, {.kernel = kernel});
}

}  // namespace

void AddReduceRules(LoweringRules& rules) { rules.Add(LowerReduce, LowerCumSum); }

}  // namespace snugfit::cpu
