#include "formats/layers/suppression.h"

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/movement.h"
#include "graph/ops/top_k.h"

namespace snugfit {
namespace {

// Each is [2, ...]: the vertical coordinate, then the horizontal one.
struct Corners {
  Value low;
  Value high;

  Value Area() const {
    const Value sides = Clamp(high - low, 0);
    const Value height = Take(sides, 0, 0);
    return height * Take(sides, 0, 1);
  }
};

// 0 where either box is empty.
Value IntersectionOverUnion(const Corners& a, Value area_of_a, const Corners& b) {
  const Value shared =
      Corners{Binary(BinaryKind::kMax, a.low, b.low), Binary(BinaryKind::kMin, a.high, b.high)}
          .Area();
  const Value zero = Scalar(shared, 0);
  const Value overlap = shared / (area_of_a + b.Area() - shared);
  return Select(Less(zero, shared), overlap, zero);
}

}  // namespace

Suppression::Picks Suppression::Run(Value boxes, Value scores, int64_t count) const {
  if (count < 1 || count > kMaxPicks)
    Reject("it picks {} boxes; the limit is 1 to {}", count, kMaxPicks);
  RequireType(boxes.type(), {DType::kFloat32, {scores.dim(1), 4}}, "the tensor of boxes");
  const Values ends = Split(Transpose(boxes, {1, 0}), 0, {2, 2});
  const Corners all{Binary(BinaryKind::kMin, ends[0], ends[1]),
                    Binary(BinaryKind::kMax, ends[0], ends[1])};
  const Corners rows{Unsqueeze(all.low, {1}), Unsqueeze(all.high, {1})};
  const Value areas = rows.Area();
  const Value positions = Iota(boxes.graph(), boxes.dim(0));
  const Value dropped = Scalar(scores, -kInfinity);

  Values indices;
  Values best_scores;
  for (int64_t pick = 0; pick < count; ++pick) {
    if (pick == 0 || decay) scores = Select(Less(score_floor, scores), scores, dropped);
    const TopElements best = TopK(Extreme::kLargest, scores, 1);
    indices.push_back(best.indices);
    best_scores.push_back(best.values);
    const Value overlaps = IntersectionOverUnion(
        rows, areas, {Gather(all.low, best.indices, 1), Gather(all.high, best.indices, 1)});
    if (decay) scores = scores * Unary(UnaryKind::kExp, overlaps * overlaps * *decay);
    scores = Select(Less(overlap_limit, overlaps), dropped, scores);
    scores = Select(Equal(positions, best.indices), dropped, scores);
  }
  return {Concat(indices, 1), Concat(best_scores, 1)};
}

}  // namespace snugfit
