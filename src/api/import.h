#pragma once

#include <map>

#include "runtime/evaluator.h"
#include "snugfit/model.h"

namespace snugfit {

struct ImportedGraph {
  // Simplified. Its outputs are the model's, and then one for each guard.
  Graph graph;
  std::vector<Array> guards;
  bool takes_both_branches = false;  // of an If, for want of the data that decides
};

using GraphChange = std::function<void(Graph&)>;

// The model for these input shapes. `known_inputs` lets shapes and branches depend on their data.
// Throws one message that lists everything in the model that cannot run.
ImportedGraph ImportModel(const Model& model, const std::vector<Shape>& shapes,
                          const std::map<int, ArrayView>& known_inputs = {},
                          const GraphChange& before_passes = {});

// Likewise, but quantised outputs are given as float32, and inputs that TakesReals() are taken so.
ImportedGraph ImportInReals(const Model& model, const std::vector<Shape>& shapes,
                            const std::map<int, ArrayView>& known_inputs = {},
                            const GraphChange& before_passes = {});
inline bool TakesReals(const TensorInfo& input) { return input.quantization.per_tensor(); }

// A quantised model as the float one that it approximates, which shows its layers and weights.
Graph ImportInFloat(const Model& model, const InputShapes& shapes);

// Whether `shape` has the declared rank and every size that is declared.
bool Fits(const Shape& shape, const Shape& declared);

// The shape that `shapes` gives for an input, if any. Throws for a name that no input has.
std::optional<Shape> GivenShape(const Model& model, int input, const InputShapes& shapes);

// What `shapes` gives, or else the declared shape with an open batch axis as 1.
std::vector<Shape> ResolveShapes(const Model& model, const InputShapes& shapes);

// Throws unless the array has as many bytes as its type says.
void RequireWhole(const ArrayView& array, const std::string& name);

bool HasName(const TensorInfo& info, const std::string& name);
// "'a', 'b'".
std::string ListNames(const std::vector<TensorInfo>& infos);

}  // namespace snugfit
