#include "train/lora.h"

#include <cmath>

#include "base/random.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/rewrite.h"
#include "graph/stored_form.h"

namespace snugfit {
namespace {

// Drawn as it is loaded, so that it takes no memory beside the arena.
class UniformFloats final : public StoredFloats {
 public:
  UniformFloats(const TensorType& type, float limit, uint64_t seed)
      : StoredFloats("", type), limit_(limit), seed_(seed) {}

 private:
  void Fill(int64_t first, std::span<float> values) const override {
    for (float& value : values) value = limit_ * RandomSigned(seed_, first++);
  }

  float limit_;
  uint64_t seed_;
};

TensorId AddFactor(Graph& graph, std::string name, Shape shape, float limit, uint64_t seed) {
  const TensorType type{DType::kFloat32, std::move(shape)};
  Parameter factor{std::move(name), type, std::make_shared<UniformFloats>(type, limit, seed)};
  factor.kind = WeightKind::kMatrix;
  return graph.AddParameter(std::move(factor)).id();
}

Adapter AddFactors(Graph& graph, TensorId matrix, int64_t rank, uint64_t seed) {
  const std::string name = graph.tensors[matrix].parameter->name;
  Shape shape = graph.tensors[matrix].type.shape;
  const int64_t outputs = shape[0];
  const int64_t depth = ElementCount(shape) / outputs;
  shape[0] = rank = std::min({rank, outputs, depth});
  const float limit = 1 / std::sqrt(static_cast<float>(depth));
  return {matrix, AddFactor(graph, name + ".lora_a", shape, limit, seed),
          AddFactor(graph, name + ".lora_b", {outputs, rank}, 0, seed)};
}

}  // namespace

std::vector<Adapter> AddAdapters(Graph& graph, const std::map<TensorId, int64_t>& ranks,
                                 uint64_t seed) {
  if (ranks.empty()) return {};
  std::vector<Adapter> adapters;
  std::map<TensorId, size_t> adapter_of;
  RewriteNodes(graph, [&](const Node& node, const Values& inputs) -> std::optional<Values> {
    if (node.op.As<op::Conv>() == nullptr || !ranks.contains(inputs[1].id())) return std::nullopt;
    const TensorId matrix = inputs[1].id();
    const auto [place, is_new] = adapter_of.emplace(matrix, adapters.size());
    if (is_new) {
      adapters.push_back(
          AddFactors(graph, matrix, ranks.at(matrix), RandomBits(seed, adapters.size())));
    }
    const Adapter& adapter = adapters[place->second];
    // The change comes first, so that the large product adds it while its own sums are at hand.
    const Value narrow = graph.ApplyOne(node.op, {inputs[0], graph.value(adapter.a)});
    const Value change = Dense(narrow, graph.value(adapter.b), std::nullopt);
    return Values{graph.ApplyOne(node.op, inputs) + change};
  });
  return adapters;
}

}  // namespace snugfit
