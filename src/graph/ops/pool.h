#pragma once

#include "graph/graph.h"
#include "graph/ops/window.h"

namespace snugfit {

enum class PoolKind : uint8_t { kMax, kAverage };

namespace op {

// [..., H, W, C] -> [..., H', W', C]. Padding never wins a maximum or counts toward an average.
struct Pool {
  PoolKind kind = PoolKind::kMax;
  Window window;

  std::string Name() const { return kind == PoolKind::kMax ? "max pool" : "average pool"; }
  Types Infer(const Types& inputs) const;
};

// x -> for each output of a max pool, the first position in its window that holds the maximum.
struct PoolWinners {
  static constexpr int64_t kMaxWindow = 65536;  // positions are uint16
  Pool pool;

  std::string Name() const { return "pool winners"; }
  Types Infer(const Types& inputs) const;
};

// (dy, winners for a max pool) -> dx.
struct PoolGrad {
  Pool pool;
  Shape input_shape;

  std::string Name() const { return pool.Name() + " gradient"; }
  Types Infer(const Types&) const { return {{DType::kFloat32, input_shape}}; }
};

}  // namespace op

Value Pool(PoolKind kind, Value x, const Window& window);

}  // namespace snugfit
