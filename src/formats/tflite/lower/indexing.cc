#include <limits>

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/layers/selection.h"
#include "formats/tflite/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"

namespace snugfit::tflite {
namespace {

Value GatherAlong(const Operation& op) {
  const auto& options = op.Options<fb::GatherOptions>();
  return Gather(op.Input(0), op.Input(1), options.axis(), options.batch_dims());
}

Value GatherAt(const Operation& op) { return GatherNd(op.Input(0), op.Input(1)); }

Value EmbeddingLookup(const Operation& op) { return Gather(op.Input(1), op.Input(0), 0); }

Value OneHotOf(const Operation& op) {
  return OneHot(op.Input(0), op.Integer(1), op.Options<fb::OneHotOptions>().axis(),
                op.ScalarInput(2), op.ScalarInput(3));
}

Value ScatterAt(const Operation& op) {
  const Value updates = op.Input(1);
  return ScatterNd(Full(updates, op.Integers(2), 0), op.Input(0), updates, ScatterMode::kAdd);
}

Value SparseToDense(const Operation& op) {
  const Value indices = op.Input(0);
  const Value coordinates = indices.rank() < 2 ? Reshape(indices, {-1, 1}) : indices;
  const Value values = Broadcast(op.Input(2), {coordinates.dim(0)});
  const Value base = Broadcast(op.ScalarInput(3), op.Integers(1));
  return ScatterNd(base, coordinates, values, ScatterMode::kReplace);
}

// Writes `update` into `base`, on each axis from `axis` on. Starts are moved so that it fits.
Value Overwrite(Value base, Value update, Value starts, int axis) {
  if (axis == base.rank()) return update;
  const int64_t slack = base.dim(axis) - update.dim(axis);
  if (slack == 0) return Overwrite(base, update, starts, axis + 1);
  const Value wanted = Binary(BinaryKind::kMax, Take(starts, 0, axis), Scalar(starts, 0));
  const Value start = Binary(BinaryKind::kMin, wanted, Scalar(starts, static_cast<double>(slack)));
  const Value positions = Iota(base.graph(), update.dim(axis)) + start;
  const Value part = Overwrite(Gather(base, positions, axis), update, starts, axis + 1);
  return Scatter(base, positions, part, axis, ScatterMode::kReplace);
}

Value DynamicUpdateSlice(const Operation& op) {
  const Value base = op.Input(0);
  const Value update = op.Input(1);
  if (update.rank() != base.rank() ||
      !std::ranges::equal(update.shape(), base.shape(), std::less_equal())) {
    Reject("an update of {} does not fit in {}", ToString(update.shape()), ToString(base.shape()));
  }
  return Overwrite(base, update, Cast(op.Input(2), DType::kInt64), 0);
}

// What an empty segment gives.
double Identity(ScatterMode mode, DType dtype) {
  if (mode == ScatterMode::kAdd || mode == ScatterMode::kMul) return mode == ScatterMode::kMul;
  // Integers saturate.
  const double largest = dtype == DType::kFloat32 ? std::numeric_limits<float>::max()
                                                  : std::numeric_limits<double>::max();
  return mode == ScatterMode::kMin ? largest : -largest;
}

// Rows with a negative id are left out: they go to one more segment, before the others.
Value ReduceSegments(ScatterMode mode, Value x, Value ids, int64_t count) {
  RequireRankAtLeast(x.type(), ids.rank());
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin(), shape.begin() + ids.rank()), count + 1);
  const Value shifted = Cast(ids, DType::kInt64) + 1;
  const Value rows = Binary(BinaryKind::kMax, shifted, Scalar(shifted, 0));
  return Slice(Scatter(Full(x, shape, Identity(mode, x.dtype())), rows, x, 0, mode), 0, {1, count});
}

template <ScatterMode kMode>
Value UnsortedSegments(const Operation& op) {
  return ReduceSegments(kMode, op.Input(0), op.Input(1), op.Integer(2));
}

Value SegmentSum(const Operation& op) {
  const Value ids = Cast(op.Input(1), DType::kInt32);
  const int64_t last =
      op.importer().Evaluated(ReduceAll(ReduceKind::kMax, ids)).ToVector<int64_t>()[0];
  return ReduceSegments(ScatterMode::kAdd, op.Input(0), ids, std::max<int64_t>(last + 1, 0));
}

// `diagonal` [..., min(rows, columns)] on the diagonal of `matrix`.
Value WithDiagonal(Value matrix, Value diagonal) {
  Graph& graph = matrix.graph();
  const int64_t rows = matrix.dim(-2);
  const int64_t columns = matrix.dim(-1);
  const Value on_diagonal = Equal(IotaAlong(graph, rows, 0, 2), IotaAlong(graph, columns, 1, 2));
  return Select(on_diagonal, Unsqueeze(diagonal, {rows <= columns ? -1 : -2}), matrix);
}

Value MatrixSetDiag(const Operation& op) { return WithDiagonal(op.Input(0), op.Input(1)); }

Value MatrixDiag(const Operation& op) {
  const Value diagonal = op.Input(0);
  return WithDiagonal(Full(diagonal, {diagonal.dim(-1), diagonal.dim(-1)}, 0), diagonal);
}

Value Where(const Operation& op) {
  const auto evaluate = [&](Value count) { return op.importer().Evaluated(count); };
  return Transpose(NonZeroCoordinates(op.Input(0), evaluate), {1, 0});
}

Values Unique(const Operation& op) {
  const Value x = op.Input(0);
  RequireType(x.type(), {x.dtype(), {x.type().elements()}}, "its input");
  const UniqueSlices unique = FindUnique(op.Evaluated(0), /*sorted=*/false);
  return {Gather(x, op.graph().AddConstant(Array({std::ssize(unique.first)}, unique.first)), 0),
          op.graph().AddConstant(Array(x.shape(), unique.inverse).Cast(op.OutputDType(1)))};
}

using enum fb::Builtin;

constexpr OperatorRule kIndexingRules[] = {
    {DYNAMIC_UPDATE_SLICE, DynamicUpdateSlice},
    {EMBEDDING_LOOKUP, EmbeddingLookup},
    {GATHER, GatherAlong},
    {GATHER_ND, GatherAt},
    {MATRIX_DIAG, MatrixDiag},
    {MATRIX_SET_DIAG, MatrixSetDiag},
    {ONE_HOT, OneHotOf, kNoGradient},
    {SCATTER_ND, ScatterAt},
    {SEGMENT_SUM, SegmentSum},
    {SPARSE_TO_DENSE, SparseToDense},
    {UNIQUE, Unique, kNoGradient},
    {UNSORTED_SEGMENT_MAX, UnsortedSegments<ScatterMode::kMax>},
    {UNSORTED_SEGMENT_MIN, UnsortedSegments<ScatterMode::kMin>},
    {UNSORTED_SEGMENT_PROD, UnsortedSegments<ScatterMode::kMul>},
    {UNSORTED_SEGMENT_SUM, UnsortedSegments<ScatterMode::kAdd>},
    {WHERE, Where, kNoGradient},
};

}  // namespace

OperatorRules IndexingRules() { return kIndexingRules; }

}  // namespace snugfit::tflite
