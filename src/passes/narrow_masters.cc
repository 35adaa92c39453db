#include "passes/narrow_masters.h"

#include "graph/ops/movement.h"
#include "graph/rewrite.h"
#include "passes/encodings.h"
#include "passes/quantized_constants.h"

namespace snugfit {
namespace {

Value AddNarrowTwin(Graph& graph, TensorId master, const QuantizedTensor& constant) {
  const Tensor tensor = graph.tensors[master];
  const Parameter& wide = *tensor.parameter;
  TensorType stored = constant.type;
  if (constant.blocks) {
    stored.dtype = DType::kUint8;
    stored.shape.back() = stored.shape.back() / kBlockElements * BytesOfBlock(*constant.blocks);
  }
  const Value integers = graph.AddParameter({wide.name, stored, constant.bytes, wide.origin});
  Value reals = constant.blocks ? DequantizeBlocks(integers, *constant.blocks)
                                : Dequantize(integers, constant.quantization, wide.origin);
  if (!wide.encoding.permutation.empty()) {
    reals = Transpose(Reshape(reals, wide.encoding.shape), wide.encoding.permutation);
  }
  return Reshape(reals, tensor.type.shape);
}

}  // namespace

void NarrowMasters(Graph& graph, const std::map<TensorId, QuantizedTensor>& constants) {
  if (constants.empty()) return;
  std::map<TensorId, Value> twins;
  RewriteNodes(graph, [&](const Node& node, Values inputs) -> std::optional<Values> {
    const auto is_master = [&](TensorId id) { return constants.contains(id); };
    if (std::ranges::none_of(node.inputs, is_master)) return std::nullopt;
    for (Value& input : inputs) {
      const TensorId id = input.id();
      if (!is_master(id)) continue;
      if (!twins.contains(id)) twins.emplace(id, AddNarrowTwin(graph, id, constants.at(id)));
      input = twins.at(id);
    }
    return graph.Apply(node.op, inputs);
  });
  DequantizeConstantsLast(graph);
  AbsorbEncodings(graph);
}

}  // namespace snugfit
