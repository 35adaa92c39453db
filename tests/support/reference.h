#pragma once

#include <functional>
#include <map>

#include "graph/ops/elementwise.h"

// What every forward operator means, as plain loops in double precision. It shares no code with
// the backends.

namespace snugfit::reference {

// A tensor of any type.
struct Reals {
  Shape shape;
  std::vector<double> values;

  static Reals Of(const Array& array) { return {array.shape(), array.ToVector<double>()}; }
  int64_t size() const { return std::ssize(values); }
  // Axes of size 1 broadcast.
  int64_t Position(const Shape& index) const;
  double operator[](const Shape& index) const { return values[Position(index)]; }
  double& operator[](const Shape& index) { return values[Position(index)]; }
};

// The graph's first output, given its inputs and any of its parameters by id.
Reals Evaluate(const Graph& graph, std::map<TensorId, Reals> known);

double Function(UnaryKind kind, double x);
double Function(BinaryKind kind, double a, double b);

// For the rules themselves. The output starts as zeros.
struct Call {
  std::vector<const Reals*> inputs;
  Reals& y;

  const Reals& x(int index = 0) const { return *inputs[index]; }
};
using Rules = RuleTable<void, Call>;

void AddElementwiseRules(Rules& rules);
void AddMovementRules(Rules& rules);
void AddLayerRules(Rules& rules);

// In row-major order.
void ForEachIndex(const Shape& shape, const std::function<void(const Shape&)>& visit);

}  // namespace snugfit::reference
