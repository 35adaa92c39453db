#include "graph/ops/matmul.h"

#include "backends/cpu/lower/matrix_product.h"
#include "backends/cpu/lower/parts.h"
#include "backends/cpu/lower/rules.h"
#include "backends/cpu/lower/strided_walk.h"
#include "backends/cpu/lower/wide.h"

namespace snugfit::cpu {
namespace {

// A node as a batch of products of one size.
struct Products {
  Products(const op::MatMul& product, const Lowering& lowering);

  op::MatMul op;
  ProductSize size;
  Shape batch;
  Shape a_strides;
  Shape b_strides;

  int64_t a_stride() const { return op.transpose_a ? size.rows : size.depth; }
  int64_t b_stride() const { return op.transpose_b ? size.depth : size.columns; }
};

Products::Products(const op::MatMul& product, const Lowering& lowering)
    : op(product),
      batch(lowering.output_type().shape),
      a_strides(BroadcastStrides(lowering.input_type(0).shape)),
      b_strides(BroadcastStrides(lowering.input_type(1).shape)) {
  size = {batch.end()[-2], lowering.input_type(0).shape.end()[op.transpose_a ? -2 : -1],
          batch.back()};
  batch.resize(batch.size() - 2);
  // Matrices of `a` that meet the same `b` are one taller matrix.
  while (!op.transpose_a && !batch.empty() && lowering.input_type(1).shape[batch.size() - 1] == 1) {
    size.rows *= batch.back();
    batch.pop_back();
  }
}

// Integers multiply as uint64, which wraps as the signed ones should.
template <class T>
void MultiplyPlainly(const Products& all, const KernelCall& call) {
  const auto [rows, depth, columns] = all.size;
  T* y = call.output<T>();
  for (int64_t index = 0; index < ElementCount(all.batch); ++index) {
    const T* a = call.input<T>(0) + OffsetAt(index, all.batch, all.a_strides);
    const T* b = call.input<T>(1) + OffsetAt(index, all.batch, all.b_strides);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j, ++y) {
        *y = 0;
        for (int64_t k = 0; k < depth; ++k) {
          *y += a[all.op.transpose_a ? k * rows + i : i * depth + k] *
                b[all.op.transpose_b ? j * depth + k : k * columns + j];
        }
      }
    }
  }
}

// Piece `piece` of `pieces` of product `index`, cut along its longer side.
void MultiplyPiece(const Products& all, const KernelCall& call, int64_t index, int64_t piece,
                   int64_t pieces, float* scratch) {
  ProductSize size = all.size;
  const bool by_rows = size.rows >= size.columns;
  int64_t& side = by_rows ? size.rows : size.columns;
  const int64_t length = RoundUp(CeilDiv(side, pieces), by_rows ? 1 : 16);
  const int64_t first = piece * length;
  if (first >= side || size.rows * size.columns == 0) return;
  side = std::min(length, side - first);
  const int64_t row = by_rows ? first : 0;
  const int64_t column = by_rows ? 0 : first;
  const Matrix a{call.input(0) + OffsetAt(index, all.batch, all.a_strides), all.a_stride(),
                 all.op.transpose_a};
  const Matrix b{call.input(1) + OffsetAt(index, all.batch, all.b_strides), all.b_stride(),
                 all.op.transpose_b};
  const Sink y = Sink{.data = call.output(), .stride = all.size.columns}.At(
      index * all.size.rows + row, column);
  if (all.size.columns > 1) return Multiply(size, a.At(row, 0), b.At(0, column), y, scratch);
  // A single column would leave all lanes but one idle. As a row it is the same in memory.
  Multiply({1, size.depth, size.rows}, b.Transposed(), a.At(row, 0).Transposed(), y, scratch);
}

Task FloatTask(const Products& all, int threads) {
  const ProductSize size =
      all.size.columns > 1 ? all.size : ProductSize{1, all.size.depth, all.size.rows};
  const int64_t count = ElementCount(all.batch);
  const double work = size.Work() * static_cast<double>(count);
  const int64_t parts = PartsFor(work, threads);
  const int64_t pieces = count % parts == 0 || count >= 8 * parts ? 1 : parts;
  const auto kernel = [=](const KernelCall& call) {
    ForEachShare(call, count * pieces, parts, [&](const Share& share) {
      for (int64_t i = share.begin; i < share.end; ++i) {
        MultiplyPiece(all, call, i / pieces, i % pieces, pieces, call.thread_scratch(share.thread));
      }
    });
  };
  return {.kernel = kernel,
          .thread_scratch_bytes = size.ScratchFloats() * int64_t{sizeof(float)},
          .work = work};
}

void LowerMatMul(const op::MatMul& product, Lowering& lowering) {
  const Products all(product, lowering);
  const DType working = WorkingType(lowering.output_type().dtype);
  if (working == DType::kFloat32) return lowering.Emit(FloatTask(all, lowering.options().threads));
  const auto multiply = IsFloat(working) ? MultiplyPlainly<double> : MultiplyPlainly<uint64_t>;
  EmitInWorkingType(lowering, working,
                    {.kernel = [all, multiply](const KernelCall& call) { multiply(all, call); }});
}

}  // namespace

void AddMatMulRules(LoweringRules& rules) { rules.Add(LowerMatMul); }

}  // namespace snugfit::cpu
