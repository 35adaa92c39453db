#include "graph/ops/checks.h"

#include <array>

#include "base/fail.h"

namespace snugfit {

void RequireInputs(const Types& inputs, size_t least, size_t most) {
  if (inputs.size() < least || inputs.size() > most) {
    Reject("it has {} inputs, but takes {} to {}", inputs.size(), least, most);
  }
}

void RequireFloat(const Types& inputs) {
  for (const TensorType& input : inputs) {
    if (input.dtype != DType::kFloat32) Reject("it takes float32, not {}", ToString(input));
  }
}

void RequireOneRank(const Types& inputs) {
  for (const TensorType& input : inputs) {
    Ensure(input.rank() == inputs[0].rank(), "operands have one rank");
  }
}

void RequireDomain(const Types& inputs, Domain domain) {
  struct Members {
    std::string_view name;
    bool floats, integers, bools;
  };
  static constexpr std::array<Members, 5> kDomains = {{
      {"float32 or float64", true, false, false},
      {"integers", false, true, false},
      {"float32, float64 or integers", true, true, false},
      {"float32, float64, integers or bool", true, true, true},
      {"integers or bool", false, true, true},
  }};
  const auto& [name, floats, integers, bools] = kDomains.at(static_cast<size_t>(domain));
  const DType dtype = inputs[0].dtype;
  const bool fits = IsFloat(dtype) ? floats : dtype == DType::kBool ? bools : integers;
  if (!fits || dtype == DType::kFloat16) Reject("it takes {}, not {}", name, ToString(inputs[0]));
  for (const TensorType& input : inputs) {
    if (input.dtype != dtype) {
      Reject("{} and {} must have one element type", ToString(inputs[0]), ToString(input));
    }
  }
}

void RequireType(const TensorType& found, const TensorType& needed, std::string_view what) {
  if (found != needed) Reject("{} is {}, but must be {}", what, ToString(found), ToString(needed));
}

void RequireRankAtLeast(const TensorType& type, int rank) {
  if (type.rank() < rank) Reject("{} must have at least {} axes", ToString(type), rank);
}

int NormalizeAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) Reject("a tensor of {} axes has no axis {}", rank, axis);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Shape BroadcastShapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return BroadcastShapes(b, a);
  Shape result = a;
  for (size_t axis = 0; axis < b.size(); ++axis) {
    int64_t& size = result[a.size() - b.size() + axis];
    if (size == 1) size = b[axis];
    if (b[axis] != 1 && b[axis] != size) {
      Reject("shapes {} and {} do not broadcast", ToString(a), ToString(b));
    }
  }
  return result;
}

}  // namespace snugfit
