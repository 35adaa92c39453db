#pragma once

#include "formats/onnx/model.h"

// A view is a node that only renames, casts or rearranges its first input.

namespace snugfit::onnx {

// A use of a variable, and the views that lead from the variable to it.
struct Route {
  Use use;
  std::vector<int> views;
};

// Every use of `variable`, directly or through views.
std::vector<Route> RoutesFrom(const Model& model, int variable);

// The stored tensor behind an input, and the element type that it arrives in.
struct Source {
  int tensor = kNone;
  int64_t element_type = 0;
};

// Empty if the input is left out, or is not a stored tensor or a view of one.
std::optional<Source> FindSource(const Model& model, Use use);

}  // namespace snugfit::onnx
