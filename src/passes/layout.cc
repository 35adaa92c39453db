#include "passes/layout.h"

#include <map>

#include "graph/ops/movement.h"
#include "graph/rewrite.h"
#include "passes/layout_choice.h"
#include "passes/layout_rules.h"
#include "passes/pattern.h"

namespace snugfit {
namespace {

// Every reader of a tensor that needs it in one order shares a transposition.
class SharedTransposes {
 public:
  Value Of(Value x, const std::vector<int>& permutation) {
    // A constant keeps a reader for each node of the file, by which it may be untied.
    if (x.graph().tensors[WithoutReshape(x).id()].parameter) return Transpose(x, permutation);
    const std::pair key(x.id(), permutation);
    if (const auto found = made_.find(key); found != made_.end()) return found->second;
    return made_.emplace(key, Transpose(x, permutation)).first->second;
  }

 private:
  std::map<std::pair<TensorId, std::vector<int>>, Value> made_;
};

}  // namespace

// A reordered node goes between transposes, and the builders cancel those that meet.
void CancelTransposes(Graph& graph) {
  const std::vector<std::vector<int>> orders = ChooseOrders(graph);
  SharedTransposes transposes;
  size_t index = 0;
  RewriteNodes(graph, [&](const Node& node, const Values& inputs) -> std::optional<Values> {
    const std::vector<int>& order = orders[index++];
    if (const auto* transpose = node.op.As<op::Transpose>()) {
      return Values{transposes.Of(inputs[0], transpose->permutation)};
    }
    if (const auto* reshape = node.op.As<op::Reshape>()) {
      return Values{Reshape(inputs[0], reshape->shape)};
    }
    if (std::ranges::is_sorted(order)) return std::nullopt;
    ReorderedNode reordered{order};
    for (const Value input : inputs) reordered.inputs.push_back(transposes.Of(input, order));
    const Value output = (*AllLayoutRules().Find(node.op))(node.op, reordered);
    return Values{Transpose(output, InversePermutation(order))};
  });
}

}  // namespace snugfit
