#include <cmath>

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/onnx/operators.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "graph/ops/softmax.h"

namespace snugfit::onnx {
namespace {

// [batch, heads, positions, size], from that or from [batch, positions, heads * size].
Value ByHead(const Call& call, int slot, std::string_view heads) {
  const Value x = call.Input(slot);
  if (x.rank() == 4) return x;
  return MoveAxis(Reshape(x, {x.dim(0), x.dim(1), call.Int(heads), -1}), 2, 1);
}

// The reverse, to the form that input 0 has.
Value LikeFirstInput(const Call& call, Value x) {
  if (call.Input(0).rank() == 4) return x;
  return Reshape(MoveAxis(x, 1, 2), {x.dim(0), x.dim(2), -1});
}

// In grouped-query attention, neighbouring heads share their keys and values.
Value RepeatHeads(Value x, int64_t heads) {
  const int64_t repeats = heads / std::max<int64_t>(x.dim(1), 1);
  return Reshape(Tile(Unsqueeze(x, {2}), {1, 1, repeats, 1, 1}),
                 {x.dim(0), heads, x.dim(2), x.dim(3)});
}

// What the mask, causality and the lengths of the keys add to `scores`, if anything.
std::optional<Value> Bias(const Call& call, Value scores) {
  const int64_t keys = scores.dim(-1);
  std::optional<Value> bias;
  const auto add = [&](Value term) { bias = bias ? *bias + term : term; };
  const auto as_bias = [&](Value allowed) {
    const Value zero = Scalar(scores, 0);
    return Select(allowed, zero, Scalar(scores, -kInfinity));
  };
  if (const std::optional<Value> mask = call.OptionalInput(3)) {
    const Value term = WithRank(mask->dtype() == DType::kBool ? as_bias(*mask) : *mask, 4);
    const int64_t missing = call.opset() >= 24 && term.dim(3) > 1 ? keys - term.dim(3) : 0;
    add(Pad(term, {0, 0, 0, 0}, {0, 0, 0, missing}, -kInfinity));
  }
  if (call.Flag("is_causal")) {
    const int64_t past = call.HasInput(4) ? call.Input(4).dim(2) : 0;
    const Value ends =
        IotaAlong(call.graph(), scores.dim(-2), 0, 2) + static_cast<double>(past + 1);
    add(as_bias(Less(Iota(call.graph(), keys), ends)));
  }
  if (call.HasInput(6)) {
    const Value lengths = Reshape(call.Input(6), {-1, 1, 1, 1});
    add(as_bias(Less(Iota(call.graph(), keys), lengths)));
  }
  return bias;
}

Values Attention(const Call& call) {
  const Value queries = ByHead(call, 0, "q_num_heads");
  const auto with_past = [&](int slot, int past_slot) {
    const Value now = ByHead(call, slot, "kv_num_heads");
    return call.HasInput(past_slot) ? Concat({call.Input(past_slot), now}, 2) : now;
  };
  const Value keys = with_past(1, 4);
  const Value values = with_past(2, 5);
  const int64_t heads = queries.dim(1);

  // The stages that "qk_matmul_output_mode" chooses from.
  Values stages = {MatMul(queries, RepeatHeads(keys, heads), false, /*transpose_b=*/true) *
                   call.Float("scale", 1 / std::sqrt(static_cast<float>(queries.dim(3))))};
  const std::optional<Value> bias = Bias(call, stages[0]);
  stages.push_back(bias ? stages[0] + *bias : stages[0]);
  const double cap = call.Float("softcap", 0);
  stages.push_back(cap > 0 ? Unary(UnaryKind::kTanh, stages[1] * (1 / cap)) * cap : stages[1]);
  stages.push_back(Softmax(stages[2]));

  const int64_t shown = call.Int("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) Reject("qk_matmul_output_mode {} is not supported", shown);
  const Value y = MatMul(stages[3], RepeatHeads(values, heads));
  return {LikeFirstInput(call, y), keys, values, stages[shown]};
}

Value RotaryEmbedding(const Call& call) {
  const Value x = ByHead(call, 0, "num_heads");
  const auto table = [&](int slot) {
    const Value cache = call.Input(slot);
    return Unsqueeze(call.HasInput(3) ? Gather(cache, call.Input(3), 0) : cache, {1});
  };
  const Value cosines = table(1);
  const Value sines = table(2);
  const int64_t given = call.Int("rotary_embedding_dim", 0);
  const int64_t half = (given == 0 ? x.dim(3) : given) / 2;
  const bool interleaved = call.Flag("interleaved");
  const Value real = Slice(x, 3, {0, half, interleaved ? 2 : 1});
  const Value imaginary = Slice(x, 3, interleaved ? Range{1, half, 2} : Range{half, half});

  const Values products = {real * cosines, imaginary * sines, real * sines, imaginary * cosines};
  const Value turned =
      Stack({products[0] - products[1], products[2] + products[3]}, interleaved ? -1 : -2);
  Values parts = {Reshape(turned, {x.dim(0), x.dim(1), x.dim(2), 2 * half})};
  if (2 * half < x.dim(3)) parts.push_back(Slice(x, 3, {2 * half, x.dim(3) - 2 * half}));
  return LikeFirstInput(call, Concat(parts, 3));
}

constexpr OperatorRule kAttentionRules[] = {{"Attention", Attention},
                                            {"RotaryEmbedding", RotaryEmbedding}};

}  // namespace

OperatorRules AttentionRules() { return kAttentionRules; }

}  // namespace snugfit::onnx
