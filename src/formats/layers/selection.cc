#include "formats/layers/selection.h"

#include <bit>
#include <cmath>
#include <map>

#include "formats/layers/arrange.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/ops/top_k.h"

namespace snugfit {
namespace {

// Numbers that sort as the elements do.
std::vector<uint64_t> SortKeys(const Array& x) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if (x.dtype() == DType::kUint64) return x.ToVector<uint64_t>();
  std::vector<uint64_t> keys;
  if (!IsFloat(x.dtype())) {
    for (const int64_t number : x.ToVector<int64_t>()) keys.push_back(number ^ kSign);
    return keys;
  }
  for (const double number : x.ToVector<double>()) {
    const auto bits = std::bit_cast<uint64_t>(number + 0.0);  // the sum turns -0 into 0
    keys.push_back((bits & kSign) != 0 ? ~bits : bits | kSign);
  }
  return keys;
}

float Overlap(float a1, float a2, float b1, float b2) {
  const float low = std::max(std::min(a1, a2), std::min(b1, b2));
  return std::max(std::min(std::max(a1, a2), std::max(b1, b2)) - low, 0.0F);
}

float Area(const Box& box) { return std::abs((box.y2 - box.y1) * (box.x2 - box.x1)); }

}  // namespace

Value NonZeroCoordinates(Value x, const std::function<Array(Value)>& evaluate) {
  const Value is_set = Reshape(Cast(x, DType::kBool), {-1});
  const Value count = ReduceAll(ReduceKind::kSum, Cast(is_set, DType::kInt64));
  // Of equal elements, the earliest come first.
  Value rest = TopK(Extreme::kLargest, is_set, evaluate(count).ToVector<int64_t>()[0]).indices;
  if (x.rank() == 0) return Full(rest, {0, rest.dim(0)}, 0);
  Values coordinates(x.rank(), rest);
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    const Value size = Scalar(rest, static_cast<double>(x.dim(axis)));
    coordinates[axis] = Binary(BinaryKind::kTruncMod, rest, size);
    coordinates[axis - 1] = rest = rest / size;
  }
  return Stack(coordinates, 0);
}

UniqueSlices FindUnique(const Array& x, bool sorted) {
  const std::vector<uint64_t> keys = SortKeys(x);
  const int64_t count = keys.empty() ? 0 : x.shape().at(0);
  const int64_t width = std::ssize(keys) / std::max<int64_t>(count, 1);
  std::map<std::vector<uint64_t>, std::vector<int64_t>> occurrences;
  for (int64_t i = 0; i < count; ++i) {
    occurrences[{keys.begin() + i * width, keys.begin() + (i + 1) * width}].push_back(i);
  }
  std::vector<std::vector<int64_t>> groups;
  groups.reserve(occurrences.size());
  for (auto& [key, places] : occurrences) groups.push_back(std::move(places));
  if (!sorted) std::ranges::sort(groups);

  UniqueSlices unique{.inverse = std::vector<int64_t>(count)};
  for (const std::vector<int64_t>& places : groups) {
    for (const int64_t place : places) unique.inverse[place] = std::ssize(unique.first);
    unique.first.push_back(places[0]);
    unique.counts.push_back(std::ssize(places));
  }
  return unique;
}

float IntersectionOverUnion(const Box& a, const Box& b) {
  const float shared = Overlap(a.y1, a.y2, b.y1, b.y2) * Overlap(a.x1, a.x2, b.x1, b.x2);
  return shared > 0 ? shared / (Area(a) + Area(b) - shared) : 0;
}

std::vector<int64_t> SuppressOverlaps(std::span<const Box> boxes, std::span<const float> scores,
                                      int64_t most, float most_overlap, float least_score) {
  std::vector<int64_t> candidates;
  for (int64_t i = 0; i < std::ssize(scores); ++i) {
    if (scores[i] > least_score) candidates.push_back(i);
  }
  std::ranges::sort(candidates, {}, [&](int64_t i) { return std::pair(-scores[i], i); });
  std::vector<int64_t> kept;
  for (const int64_t candidate : candidates) {
    if (std::ssize(kept) >= most) break;
    const auto hides = [&](int64_t better) {
      return IntersectionOverUnion(boxes[better], boxes[candidate]) > most_overlap;
    };
    if (std::ranges::none_of(kept, hides)) kept.push_back(candidate);
  }
  return kept;
}

}  // namespace snugfit
