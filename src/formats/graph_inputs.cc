#include "formats/graph_inputs.h"

#include "base/fail.h"
#include "formats/forms.h"

namespace snugfit {

Values AddInputs(Graph& graph, const Signature& signature, const ImportRequest& request) {
  Ensure(request.input_shapes.size() == signature.inputs.size(), "each input has a shape");
  Values inputs;
  for (const TensorInfo& info : signature.inputs) {
    const size_t index = inputs.size();
    const TensorForm form = request.input_forms.empty() ? TensorForm{} : request.input_forms[index];
    const TensorType type{InForm(info, form).type.dtype, request.input_shapes[index]};
    inputs.push_back(FromForm(graph.AddInput(info.name, type), info, form));
  }
  return inputs;
}

}  // namespace snugfit
