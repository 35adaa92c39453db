#include "graph/ops/resample.h"

#include <numeric>

#include "base/arithmetic.h"
#include "graph/ops/checks.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"

namespace snugfit {
namespace {

void RequireWithinLimit(int64_t entries) {
  if (entries < 0 || entries > SparseMatrix::kMaxEntries) {
    Reject("resampling an axis needs {} positions or weights; the limit is 2^24", entries);
  }
}

SparseMatrix Tabulate(int64_t rows, int64_t columns,
                      const std::function<std::vector<Tap>(int64_t)>& taps_of) {
  RequireWithinLimit(rows);
  RequireWithinLimit(columns);
  SparseMatrix matrix{columns};
  for (int64_t row = 0; row < rows; ++row) {
    for (const Tap tap : taps_of(row)) {
      if (tap.weight == 0) continue;
      if (tap.position < 0 || tap.position >= columns) {
        Reject("resampling reads position {} of an axis of {}", tap.position, columns);
      }
      matrix.taps.push_back(tap);
    }
    RequireWithinLimit(std::ssize(matrix.taps));
    matrix.starts.push_back(static_cast<int32_t>(matrix.taps.size()));
  }
  return matrix;
}

// The position that each row copies, if that is all the matrix does.
std::optional<std::vector<int32_t>> CopiedPositions(const SparseMatrix& matrix) {
  std::vector<int32_t> positions;
  for (int64_t row = 0; row < matrix.rows(); ++row) {
    if (matrix.starts[row + 1] != row + 1 || matrix.taps[row].weight != 1) return std::nullopt;
    positions.push_back(matrix.taps[row].position);
  }
  return positions;
}

bool IsIdentity(const std::vector<int32_t>& positions, int64_t size) {
  return std::ssize(positions) == size && positions == IdentityPermutation(static_cast<int>(size));
}

// The position within [0, size) that `position` shows.
int64_t Fold(int64_t position, int64_t size, EdgeMode mode) {
  if (mode == EdgeMode::kRepeat || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const auto wrap = [&](int64_t period) { return (position % period + period) % period; };
  if (mode == EdgeMode::kWrap) return wrap(size);
  const int64_t doubled_edges = mode == EdgeMode::kSymmetric ? 1 : 0;
  const int64_t period = 2 * (size - 1 + doubled_edges);
  return std::min(wrap(period), period - doubled_edges - wrap(period));
}

}  // namespace

SparseMatrix SparseMatrix::Transposed() const {
  SparseMatrix result{rows(), std::vector<int32_t>(columns + 1), std::vector<Tap>(taps.size())};
  for (const Tap tap : taps) ++result.starts[tap.position + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  std::vector<int32_t> next = result.starts;
  for (int32_t row = 0; row < rows(); ++row) {
    for (int32_t i = starts[row]; i < starts[row + 1]; ++i) {
      result.taps[next[taps[i].position]++] = {row, taps[i].weight};
    }
  }
  return result;
}

Types op::Resample::Infer(const Types& inputs) const {
  RequireInputs(inputs, 1, 1);
  RequireFloat(inputs);
  RequireRankAtLeast(inputs[0], axis + 1);
  TensorType type = inputs[0];
  Ensure(type.shape[axis] == matrix->columns, "a resampling matrix fits its axis");
  type.shape[axis] = matrix->rows();
  return {type};
}

Value Resample(Value x, int64_t axis, int64_t size,
               const std::function<std::vector<Tap>(int64_t)>& taps_of) {
  const int along = NormalizeAxis(axis, x.rank());
  auto matrix = std::make_shared<const SparseMatrix>(Tabulate(size, x.dim(along), taps_of));
  if (const auto positions = CopiedPositions(*matrix)) {
    if (IsIdentity(*positions, x.dim(along))) return x;
    if (x.dtype() != DType::kFloat32) {
      return Gather(x, x.graph().AddConstant(Array({size}, *positions)), along);
    }
  }
  return x.graph().ApplyOne(op::Resample{along, std::move(matrix)}, {x});
}

Value PadFromEdges(Value x, const Shape& before, const Shape& after, EdgeMode mode) {
  const auto crops = [](Shape amounts) {
    for (int64_t& amount : amounts) amount = std::min<int64_t>(amount, 0);
    return amounts;
  };
  x = Pad(x, crops(before), crops(after));
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.dim(axis);
    const int64_t shift = std::max<int64_t>(before[axis], 0);
    const int64_t added = CheckedAdd(shift, std::max<int64_t>(after[axis], 0));
    if (added == 0) continue;
    if (size == 0) Reject("axis {} of {} has no edge to pad from", axis, ToString(x.shape()));
    x = Resample(x, axis, CheckedAdd(size, added), [&](int64_t position) {
      return std::vector<Tap>{{static_cast<int32_t>(Fold(position - shift, size, mode))}};
    });
  }
  return x;
}

}  // namespace snugfit
