// Each head goes through its queries in blocks, whose scores stay in cache and are never stored.

#include "graph/ops/attention.h"

#include <cmath>

#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/kernels/softmax.h"
#include "backends/cpu/lower/matrix_product.h"
#include "backends/cpu/lower/parts.h"
#include "backends/cpu/lower/rules.h"
#include "backends/cpu/lower/strided_walk.h"

namespace snugfit::cpu {
namespace {

class Heads {
 public:
  // The node's inputs are q, k, v and perhaps a mask, from `first_input` on.
  Heads(const op::Attention& attention, const Lowering& lowering, int first_input);

  int64_t count() const { return ElementCount(batch_); }
  int64_t blocks() const { return CeilDiv(queries_, block_rows_); }
  double ForwardWork() const;
  // For that many blocks of scores, and a panel.
  int64_t ScratchBytes(int score_blocks) const;

  void Forward(const KernelCall& call, int64_t head, int64_t block, float* scratch) const;
  void Backward(const KernelCall& call, int64_t head, float* scratch) const;

 private:
  // One head's part of a tensor [..., positions, heads, width].
  struct Rows {
    int64_t positions;
    int64_t heads;
    int64_t width;

    int64_t Offset(int64_t head) const {
      return (head / heads * positions * heads + head % heads) * width;
    }
    Matrix Read(const float* data, int64_t head) const {
      return {data + Offset(head), heads * width};
    }
    Sink Write(float* data, int64_t head, bool adds = false) const {
      return Sink::Into(data + Offset(head), heads * width, adds);
    }
    void ClearFrom(float* data, int64_t head, int64_t position) const {
      for (; position < positions; ++position) {
        std::fill_n(data + Offset(head) + position * heads * width, width, 0.0F);
      }
    }
  };

  int64_t block_floats() const { return RoundUp(block_rows_ * keys_, 16); }
  // Null without a mask.
  const float* MaskRow(const KernelCall& call, int64_t head, int64_t query) const;
  // Up to the last key that one of these queries sees. A causal mask hides half of them all.
  int64_t SeenKeys(const KernelCall& call, int64_t head, int64_t first, int64_t rows) const;
  // The softmax of `rows` queries from `first` on, over the keys that they see, which it counts.
  int64_t Weigh(const KernelCall& call, int64_t head, int64_t first, int64_t rows, float* weights,
                float* panel) const;

  op::Attention op_;
  int first_input_;
  Rows q_, k_, v_, y_;
  int64_t queries_;
  int64_t keys_;
  int64_t block_rows_;
  Shape batch_;         // the leading axes and the heads
  Shape mask_strides_;  // empty without a mask
};

Heads::Heads(const op::Attention& attention, const Lowering& lowering, int first_input)
    : op_(attention), first_input_(first_input), batch_(lowering.input_type(first_input).shape) {
  const auto rows_of = [&](int input) {
    const auto end = lowering.input_type(first_input + input).shape.end();
    return Rows{end[-3], end[-2], end[-1]};
  };
  q_ = rows_of(0);
  k_ = rows_of(1);
  v_ = rows_of(2);
  y_ = {q_.positions, q_.heads, v_.width};
  queries_ = q_.positions;
  keys_ = k_.positions;
  batch_.pop_back();
  batch_.erase(batch_.end() - 2);
  // Keys and values are packed anew for each block, so blocks are as tall as the cache allows.
  constexpr int64_t kScoreFloats = 64 * kKiB;
  int64_t most_rows = std::clamp<int64_t>(kScoreFloats / std::max<int64_t>(keys_, 1), 48, 192);
  if (std::ssize(lowering.node().inputs) > first_input + 3) {
    mask_strides_ = BroadcastStrides(lowering.input_type(first_input + 3).shape);
    // A mask that differs by query is mostly causal, and hides more keys from a short block.
    if (mask_strides_.end()[-2] != 0) most_rows = std::min<int64_t>(most_rows, 72);
  }
  block_rows_ = queries_ == 0 ? 1 : CeilDiv(queries_, CeilDiv(queries_, most_rows));
}

double Heads::ForwardWork() const {
  const double softmax = 8 * kWorkPerElement * static_cast<double>(queries_ * keys_);
  return static_cast<double>(count()) * (ProductSize{queries_, q_.width, keys_}.Work() + softmax +
                                         ProductSize{queries_, keys_, v_.width}.Work());
}

int64_t Heads::ScratchBytes(int score_blocks) const {
  const int64_t side = std::max({block_rows_, keys_, q_.width, v_.width});
  return (score_blocks * block_floats() + ProductSize{1, side, side}.ScratchFloats()) *
         int64_t{sizeof(float)};
}

const float* Heads::MaskRow(const KernelCall& call, int64_t head, int64_t query) const {
  if (mask_strides_.empty()) return nullptr;
  return call.input(first_input_ + 3) + OffsetAt(head, batch_, mask_strides_) +
         query * mask_strides_.end()[-2];
}

int64_t Heads::SeenKeys(const KernelCall& call, int64_t head, int64_t first, int64_t rows) const {
  constexpr float kHidden = -1e30F;  // exporters write -infinity or the lowest float
  const float* mask = MaskRow(call, head, first);
  if (mask == nullptr || rows == 0) return keys_;
  const int64_t stride = mask_strides_.end()[-2];
  int64_t seen = 0;
  for (int64_t row = 0; row < (stride == 0 ? 1 : rows); ++row, mask += stride) {
    int64_t end = keys_;
    while (end > 0 && mask[end - 1] <= kHidden) --end;
    if (end == 0) return keys_;  // with all keys hidden alike, all count
    seen = std::max(seen, end);
  }
  return seen;
}

int64_t Heads::Weigh(const KernelCall& call, int64_t head, int64_t first, int64_t rows,
                     float* weights, float* panel) const {
  const int64_t keys = SeenKeys(call, head, first, rows);
  Multiply({rows, q_.width, keys}, q_.Read(call.input(first_input_), head).At(first, 0),
           k_.Read(call.input(first_input_ + 1), head).Transposed(),
           {.data = weights, .stride = keys}, panel);
  BinaryRun(BinaryKind::kMul, weights, 1, &op_.scale, 0, weights, rows * keys);
  const float* mask = MaskRow(call, head, first);
  for (int64_t row = 0; row < rows; ++row, weights += keys) {
    if (mask != nullptr) {
      BinaryRun(BinaryKind::kAdd, weights, 1, mask + row * mask_strides_.end()[-2], 1, weights,
                keys);
    }
    if (std::isnan(SoftmaxRow(weights, keys, 1, weights).sum) && op_.zero_nan_rows) {
      std::fill_n(weights, keys, 0.0F);
    }
  }
  return keys;
}

void Heads::Forward(const KernelCall& call, int64_t head, int64_t block, float* scratch) const {
  const int64_t first = block * block_rows_;
  const int64_t rows = std::min(block_rows_, queries_ - first);
  float* panel = scratch + block_floats();
  const int64_t keys = Weigh(call, head, first, rows, scratch, panel);
  Multiply({rows, keys, v_.width}, {scratch, keys}, v_.Read(call.input(2), head),
           y_.Write(call.output(), head).At(first), panel);
}

// With p the weights and s the scores: dv = p' dy, dp = dy v', dq = ds k, and dk = ds' q.
void Heads::Backward(const KernelCall& call, int64_t head, float* scratch) const {
  float* const p = scratch;
  float* const ds = p + block_floats();
  float* const panel = ds + block_floats();
  for (int64_t first = 0; first == 0 || first < queries_; first += block_rows_) {
    const int64_t rows = std::min(block_rows_, queries_ - first);
    const Matrix dy = y_.Read(call.input(0), head).At(first, 0);
    const int64_t keys = Weigh(call, head, first, rows, p, panel);
    if (first == 0) {
      k_.ClearFrom(call.output(1), head, keys);
      v_.ClearFrom(call.output(2), head, keys);
    }
    Multiply({keys, rows, v_.width}, {p, keys, true}, dy, v_.Write(call.output(2), head, first > 0),
             panel);
    Multiply({rows, v_.width, keys}, dy, v_.Read(call.input(3), head).Transposed(),
             {.data = ds, .stride = keys}, panel);
    for (int64_t at = 0; at < rows * keys; at += keys)
      SoftmaxGradRow(ds + at, p + at, keys, op_.scale, ds + at);
    Multiply({rows, keys, q_.width}, {ds, keys}, k_.Read(call.input(2), head),
             q_.Write(call.output(0), head).At(first), panel);
    Multiply({keys, rows, q_.width}, {ds, keys, true}, q_.Read(call.input(1), head).At(first, 0),
             k_.Write(call.output(1), head, first > 0), panel);
  }
}

// A task that calls body(call, item, scratch) for `items` items.
template <class Body>
Task ShareItems(const Lowering& lowering, int64_t items, double work, int64_t scratch_bytes,
                Body body) {
  const auto kernel = [=,
                       parts = PartsFor(work, lowering.options().threads)](const KernelCall& call) {
    ForEachShare(call, items, parts, [&](const Share& share) {
      for (int64_t item = share.begin; item < share.end; ++item)
        body(call, item, call.thread_scratch(share.thread));
    });
  };
  return {.kernel = kernel, .thread_scratch_bytes = scratch_bytes, .work = work};
}

void LowerAttention(const op::Attention& attention, Lowering& lowering) {
  const Heads heads(attention, lowering, 0);
  lowering.Emit(ShareItems(
      lowering, heads.count() * heads.blocks(), heads.ForwardWork(), heads.ScratchBytes(1),
      [heads](const KernelCall& call, int64_t item, float* scratch) {
        heads.Forward(call, item / heads.blocks(), item % heads.blocks(), scratch);
      }));
}

void LowerAttentionGrad(const op::AttentionGrad& gradient, Lowering& lowering) {
  const Heads heads(gradient.attention, lowering, 1);
  constexpr double kProductsOverForward = 5.0 / 2;
  lowering.Emit(ShareItems(lowering, heads.count(), kProductsOverForward * heads.ForwardWork(),
                           heads.ScratchBytes(2),
                           [heads](const KernelCall& call, int64_t head, float* scratch) {
                             heads.Backward(call, head, scratch);
                           }));
}

}  // namespace

void AddAttentionRules(LoweringRules& rules) { rules.Add(LowerAttention, LowerAttentionGrad); }

}  // namespace snugfit::cpu
