#pragma once

#include <map>
#include <vector>

#include "graph/graph.h"

// Low-rank adaptation (Hu et al., 2021): a frozen matrix W [outputs, ...] acts as W + B A.

namespace snugfit {

struct Adapter {
  TensorId matrix;
  TensorId a;  // [rank, ...], uniform within 1 / sqrt(a row's length) at first
  TensorId b;  // [outputs, rank], zero at first
};

// Has each layer with one of these matrices compute W x + B (A x). The factors are new parameters,
// named after their matrix, and of no higher rank than it can have.
std::vector<Adapter> AddAdapters(Graph& graph, const std::map<TensorId, int64_t>& ranks,
                                 uint64_t seed);

}  // namespace snugfit
