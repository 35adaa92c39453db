#include "train/lora_merge.h"

#include <array>
#include <mutex>

#include "base/convert.h"
#include "graph/stored_form.h"

namespace snugfit {
namespace {

// A file is written one matrix after another, so all share the room for one pair of factors.
struct FactorCache {
  std::mutex mutex;
  const ByteSource* owner = nullptr;
  std::vector<float> floats;
};

class MergedMatrix final : public StoredFloats {
 public:
  MergedMatrix(const Tensor& matrix, SharedBytes a, SharedBytes b,
               std::shared_ptr<FactorCache> cache)
      : StoredFloats(matrix.parameter->name, matrix.parameter->stored),
        order_(*matrix.parameter),
        dtype_(matrix.parameter->stored.dtype),
        original_(matrix.parameter->bytes),
        a_(std::move(a)),
        b_(std::move(b)),
        depth_(matrix.type.elements() / matrix.type.shape[0]),
        rank_(a_->size() / int64_t{sizeof(float)} / depth_),
        cache_(std::move(cache)) {}

 private:
  void Fill(int64_t first, std::span<float> values) const override {
    const int64_t count = std::ssize(values);
    std::array<std::byte, kChunkElements * sizeof(double)> stored;
    original_->Read(first * SizeOf(dtype_), std::span(stored).first(count * SizeOf(dtype_)));
    ConvertElements(dtype_, stored.data(), DType::kFloat32, values.data(), count);
    std::array<int64_t, kChunkElements> positions;
    order_.Find(first, std::span(positions).first(count));

    const std::scoped_lock lock(cache_->mutex);
    const float* a = CacheFactors();
    const float* b = a + rank_ * depth_;
    for (int64_t i = 0; i < count; ++i) {
      const float* row = b + positions[i] / depth_ * rank_;
      const float* column = a + positions[i] % depth_;
      float change = 0;
      for (int64_t r = 0; r < rank_; ++r) change += row[r] * column[r * depth_];
      values[i] += change;
    }
  }

  // A, and then B.
  const float* CacheFactors() const {
    if (cache_->owner != this) {
      cache_->owner = nullptr;  // a read may throw
      const std::span room = std::as_writable_bytes(std::span(cache_->floats));
      a_->Read(0, room.first(a_->size()));
      b_->Read(0, room.subspan(a_->size(), b_->size()));
      cache_->owner = this;
    }
    return cache_->floats.data();
  }

  StoredOrder order_;
  DType dtype_;
  SharedBytes original_, a_, b_;
  int64_t depth_;
  int64_t rank_;
  std::shared_ptr<FactorCache> cache_;
};

}  // namespace

std::vector<SharedBytes> MergeAdapters(const Graph& graph, std::span<const Adapter> adapters,
                                       const std::function<SharedBytes(TensorId)>& factor_bytes) {
  const auto cache = std::make_shared<FactorCache>();
  cache->floats.resize(MergeBytes(graph, adapters) / sizeof(float));
  std::vector<SharedBytes> merged;
  merged.reserve(adapters.size());
  for (const auto& [matrix, a, b] : adapters) {
    merged.push_back(std::make_shared<MergedMatrix>(graph.tensors[matrix], factor_bytes(a),
                                                    factor_bytes(b), cache));
  }
  return merged;
}

int64_t MergeBytes(const Graph& graph, std::span<const Adapter> adapters) {
  int64_t most = 0;
  for (const auto& [matrix, a, b] : adapters) {
    most = std::max(most, graph.tensors[a].type.bytes() + graph.tensors[b].type.bytes());
  }
  return most;
}

}  // namespace snugfit
