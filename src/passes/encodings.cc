#include "passes/encodings.h"

#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/rewrite.h"

namespace snugfit {
namespace {

// Whether `encoding`, which now gives `type`, could take `op` in as well.
bool Absorb(const Op& op, const TensorType& type, Encoding& encoding) {
  if (op.As<op::Reshape>() != nullptr) return true;
  if (const auto* cast = op.As<op::Cast>()) {
    return type.dtype == DType::kFloat16 && cast->dtype == DType::kFloat32;
  }
  const auto* transpose = op.As<op::Transpose>();
  if (transpose == nullptr) return false;
  if (encoding.permutation.empty()) {
    encoding = {type.shape, transpose->permutation};
    return true;
  }
  if (Permute(encoding.shape, encoding.permutation) != type.shape) return false;
  encoding.permutation = Permute(encoding.permutation, transpose->permutation);
  return true;
}

}  // namespace

void AbsorbEncodings(Graph& graph) {
  Prune(graph);
  std::vector<size_t> uses;
  for (const std::vector<int>& readers : graph.Readers()) uses.push_back(readers.size());
  for (const TensorId output : graph.outputs) ++uses[output];

  RewriteNodes(graph, [&](const Node& node, const Values& inputs) -> std::optional<Values> {
    if (inputs.size() != 1 || uses[inputs[0].id()] != 1) return std::nullopt;
    Tensor& tensor = graph.tensors[inputs[0].id()];
    if (!tensor.parameter || !Absorb(node.op, tensor.type, tensor.parameter->encoding)) {
      return std::nullopt;
    }
    tensor.type = graph.tensors[node.outputs[0]].type;
    uses[inputs[0].id()] = uses[node.outputs[0]];
    return inputs;
  });
}

}  // namespace snugfit
