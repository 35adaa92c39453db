#include "support/reference.h"

#include <cmath>

#include "base/fail.h"

namespace snugfit::reference {

int64_t Reals::Position(const Shape& index) const {
  const int64_t* sizes = shape.data();
  const int64_t* at = index.data();
  int64_t position = 0;
  for (size_t axis = 0, rank = shape.size(); axis < rank; ++axis) {
    if (sizes[axis] != 1) position = position * sizes[axis] + at[axis];
  }
  return position;
}

void ForEachIndex(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  Shape index(shape.size());
  for (int64_t left = ElementCount(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

Reals Evaluate(const Graph& graph, std::map<TensorId, Reals> known) {
  static const Rules kRules = [] {
    Rules rules;
    AddElementwiseRules(rules);
    AddMovementRules(rules);
    AddLayerRules(rules);
    return rules;
  }();
  const auto read = [&](TensorId id) {
    if (!known.contains(id))
      known[id] = Reals::Of(ReadConstant(graph.tensors[id]).value_or(Array()));
    return &known[id];
  };
  for (const Node& node : graph.nodes) {
    const TensorType& type = graph.tensors[node.outputs[0]].type;
    Call call{.y = known[node.outputs[0]] = {type.shape, std::vector<double>(type.elements())}};
    for (const TensorId input : node.inputs) call.inputs.push_back(read(input));
    const auto* rule = kRules.Find(node.op);
    Ensure(rule != nullptr, node.op.Name() + " has a reference");
    (*rule)(node.op, call);
    if (IsFloat(type.dtype)) continue;
    for (double& value : call.y.values)
      value = type.dtype == DType::kBool ? value != 0 : std::trunc(value);
  }
  return *read(graph.outputs[0]);
}

}  // namespace snugfit::reference
