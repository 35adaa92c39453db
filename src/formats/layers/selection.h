#pragma once

#include <functional>
#include <vector>

#include "graph/graph.h"

// Operators whose results have shapes that depend on data. What decides those shapes is evaluated
// during import.

namespace snugfit {

// int64 [rank, count]: where the elements that are not zero lie, in row-major order. Only their
// number is evaluated, so one plan serves all inputs with that many.
Value NonZeroCoordinates(Value x, const std::function<Array(Value)>& evaluate);

// Of the slices along the first axis.
struct UniqueSlices {
  std::vector<int64_t> first;    // for each distinct slice, where it first occurs
  std::vector<int64_t> counts;   // and how often
  std::vector<int64_t> inverse;  // for each slice, which of the distinct ones it is
};

// In ascending order if `sorted`, else in the order of first occurrence.
UniqueSlices FindUnique(const Array& x, bool sorted);

// Two opposite corners.
struct Box {
  float y1 = 0;
  float x1 = 0;
  float y2 = 0;
  float x2 = 0;
};

float IntersectionOverUnion(const Box& a, const Box& b);

// Greedy non-maximum suppression: up to `most` of the boxes that score above `least_score`, best
// first, of which no two overlap by more than `most_overlap`.
std::vector<int64_t> SuppressOverlaps(std::span<const Box> boxes, std::span<const float> scores,
                                      int64_t most, float most_overlap, float least_score);

}  // namespace snugfit
