#include "train/tied_tables.h"

#include <array>
#include <bit>
#include <map>

#include "base/random.h"
#include "graph/ops/conv.h"
#include "graph/ops/indexing.h"
#include "graph/stored_form.h"
#include "train/stored_values.h"

namespace snugfit {
namespace {

// A sum over elements and their positions, which lets each copy be read in its own stored order.
uint64_t HashOfElements(const Parameter& parameter) {
  const StoredOrder order(parameter);
  std::array<int64_t, 512> positions;
  size_t index = 0;
  uint64_t hash = 0;
  AllStoredValues(parameter, [&](float value) {
    const size_t at = index++ % positions.size();
    if (at == 0) order.Find(static_cast<int64_t>(index - 1), positions);
    hash += RandomBits(std::bit_cast<uint32_t>(value), positions[at]);
    return true;
  });
  return hash;
}

}  // namespace

void TieFrozenTables(Graph& graph) {
  std::map<TensorId, uint64_t> hashes;
  const auto hash_of = [&](TensorId id) {
    if (!hashes.contains(id)) hashes[id] = HashOfElements(*graph.tensors[id].parameter);
    return hashes[id];
  };
  const auto is_frozen = [&](TensorId id) {
    const Tensor& tensor = graph.tensors[id];
    return tensor.kind == TensorKind::kConstant && tensor.type.dtype == DType::kFloat32;
  };
  std::vector<TensorId> tables;
  for (Node& node : graph.nodes) {
    if (node.op.As<op::Gather>() != nullptr && is_frozen(node.inputs[0])) {
      tables.push_back(node.inputs[0]);
    }
    if (node.op.As<op::Conv>() == nullptr || !is_frozen(node.inputs[1])) continue;
    TensorId& matrix = node.inputs[1];
    const auto equal = std::ranges::find_if(tables, [&](TensorId table) {
      return table == matrix || (graph.tensors[table].type == graph.tensors[matrix].type &&
                                 hash_of(table) == hash_of(matrix));
    });
    if (equal != tables.end()) matrix = *equal;
  }
}

}  // namespace snugfit
