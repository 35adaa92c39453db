#include "passes/dense.h"

#include <map>
#include <tuple>
#include <utility>

#include "graph/ops/conv.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "passes/pattern.h"

namespace snugfit {
namespace {

// Zeros that start several layers may have been merged by the converter, and will be untied.
bool StartsUniform(const Tensor& tensor) {
  if (!tensor.parameter) return false;
  const int64_t size = SizeOf(tensor.parameter->stored.dtype);
  std::vector<std::byte> start(std::min(64 * size, tensor.parameter->stored.bytes()));
  tensor.parameter->bytes->Read(0, start);
  return std::equal(start.begin() + size, start.end(), start.begin());
}

// A matrix that many products share, as the steps of a recurrent layer do, is transposed once. The
// transposition can then become part of its encoding.
class DenseWeights {
 public:
  Value Of(Value matrix, bool has_outputs_first) {
    const Graph& graph = matrix.graph();
    const TensorId source = WithoutReshape(matrix).id();
    const int reader = StartsUniform(graph.tensors[source]) ? graph.current_origin.index : -1;
    const std::tuple key(source, matrix.dim(-1), has_outputs_first, reader);
    if (const auto found = made_.find(key); found != made_.end()) return found->second;
    const Value flat = Reshape(matrix, {matrix.dim(-2), matrix.dim(-1)});
    return made_.emplace(key, has_outputs_first ? flat : Transpose(flat, {1, 0})).first->second;
  }

 private:
  std::map<std::tuple<TensorId, int64_t, bool, int>, Value> made_;
};

std::optional<Value> ProductAsDense(const Site& site, DenseWeights& weights) {
  const auto* product = site.op.As<op::MatMul>();
  if (product == nullptr) return std::nullopt;
  const Value a = site.inputs[0];
  const Value b = site.inputs[1];
  const int64_t elements = b.type().elements();
  if (!site.facts.IsConstant(b) || elements == 0 || elements != b.dim(-2) * b.dim(-1)) {
    return std::nullopt;
  }
  return Dense(product->transpose_a ? MoveAxis(a, -1, -2) : a, weights.Of(b, product->transpose_b),
               std::nullopt);
}

bool SwapsLastAxes(Value x) {
  const auto* transpose = x.ProducedBy<op::Transpose>();
  if (transpose == nullptr) return false;
  std::vector<int> swapped = IdentityPermutation(x.rank());
  std::swap(swapped[x.rank() - 1], swapped[x.rank() - 2]);
  return transpose->permutation == swapped;
}

std::optional<Value> ProductOfTransposes(const Site& site) {
  const auto* product = site.op.As<op::MatMul>();
  if (product == nullptr) return std::nullopt;
  const Value a = site.inputs[0];
  const Value b = site.inputs[1];
  const bool swap_a = SwapsLastAxes(a);
  const bool swap_b = SwapsLastAxes(b);
  if (!swap_a && !swap_b) return std::nullopt;
  return MatMul(swap_a ? a.operand(0) : a, swap_b ? b.operand(0) : b,
                product->transpose_a != swap_a, product->transpose_b != swap_b);
}

std::optional<Value> SumAsBias(const Site& site) {
  return EitherWay(
      MatchBinary(BinaryKind::kAdd, site), [&](Value y, Value bias) -> std::optional<Value> {
        const Value layer = WithoutReshape(y);
        const auto* conv = layer.ProducedBy<op::Conv>();
        if (conv == nullptr || ProducerOf(layer).inputs.size() != 2 || !site.facts.HasOneUse(y) ||
            !site.facts.HasOneUse(layer) || !IsChannelVector(bias, y, site.facts) ||
            layer.dim(-1) != y.dim(-1)) {
          return std::nullopt;
        }
        const Values inputs = {layer.operand(0), layer.operand(1), Reshape(bias, {-1})};
        KeepReader(bias, std::exchange(y.graph().current_origin, ProducerOf(layer).origin));
        return Reshape(y.graph().ApplyOne(*conv, inputs), y.shape());
      });
}

}  // namespace

void RecognizeDenseLayers(Graph& graph) {
  DenseWeights weights;
  RewritePattern(graph, [&](const Site& site) {
    if (const auto dense = ProductAsDense(site, weights)) return dense;
    if (const auto product = ProductOfTransposes(site)) return product;
    return SumAsBias(site);
  });
}

}  // namespace snugfit
