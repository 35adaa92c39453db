#pragma once

#include "graph/ops/window.h"
#include "support/test_graph.h"

// Layers as exporters write them, and a way to see what the passes make of them.

namespace snugfit {

// The operators that are left after Simplify(), whose values and gradients it also checks.
std::string Simplified(const Recipe& recipe);

// On [N, C, H, W], with stored weights [O, C, KH, KW].
Value ChannelsFirstConv(TestGraph& g, Value x, int64_t outputs, const Window& window = {});

Value Power(Value x, double exponent);
Value MeanOver(Value x, int64_t axis);
Value SpeltOutLayerNorm(TestGraph& g, Value x, int64_t axis);
Value SpeltOutGelu(Value x);

}  // namespace snugfit
