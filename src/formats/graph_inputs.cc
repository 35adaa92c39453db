#include "formats/graph_inputs.h"

#include "base/fail.h"

namespace snugfit {

Values AddInputs(Graph& graph, const Signature& signature, const ImportRequest& request) {
  Ensure(request.input_shapes.size() == signature.inputs.size(), "each input has a shape");
  Values inputs;
  for (const TensorInfo& info : signature.inputs) {
    inputs.push_back(
        graph.AddInput(info.name, {info.type.dtype, request.input_shapes[inputs.size()]}));
  }
  return inputs;
}

}  // namespace snugfit
