#pragma once

#include <string>

#include "support/test_graph.h"

namespace snugfit {

// Small graphs that between them use every operator. Each is checked for values, gradients and
// batching, on every instruction set and on one and three threads.
class OperatorTable {
 public:
  struct Case {
    std::string name;
    Recipe recipe;
    uint32_t seed;
  };

  // A recipe that makes random choices is added `variants` times, with different seeds.
  void Add(const std::string& name, const Recipe& recipe, int variants = 1) {
    for (int i = 0; i < variants; ++i) cases.push_back({name, recipe, static_cast<uint32_t>(i)});
  }

  std::vector<Case> cases;
};

// One for each operator_table_*.cc.
void AddElementwiseCases(OperatorTable& table);
void AddMovementCases(OperatorTable& table);
void AddReduceCases(OperatorTable& table);
void AddWindowCases(OperatorTable& table);
void AddMatrixCases(OperatorTable& table);

// Below, at and above whole vectors and whole tiles, for vectors of 4, 8 and 16.
inline int64_t EdgyCount(TestGraph& g) {
  constexpr int64_t kCounts[] = {1,  2,  3,  4,  5,  7,  8,  9,  12, 13, 15, 16,
                                 17, 23, 24, 25, 32, 33, 47, 48, 49, 63, 64, 65};
  return kCounts[g.Between(0, std::ssize(kCounts) - 1)];
}

// Each axis has 1 to `most` positions.
inline Shape RandomShape(TestGraph& g, int64_t rank, int64_t most) {
  Shape shape(rank);
  for (int64_t& size : shape) size = g.Between(1, most);
  return shape;
}

// Some axes become 1.
inline Shape RandomlyNarrowed(TestGraph& g, Shape shape) {
  for (int64_t& size : shape) size = g.Flip() ? size : 1;
  return shape;
}

// An operand that each sample has, or that all share.
inline Value InputOrWeights(TestGraph& g, const Shape& shape,
                            const TestGraph::Spread& spread = {}) {
  return g.Flip() ? g.Input(shape, spread) : g.Weights(shape, spread);
}

}  // namespace snugfit
