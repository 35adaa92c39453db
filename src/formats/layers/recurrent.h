#pragma once

#include <functional>

#include "graph/graph.h"

// Recurrent layers, unrolled. The caller multiplies the inputs of all steps by their weights at
// once, and slices products rather than weights, so that each weight stays one whole parameter.

namespace snugfit {

using Activation = std::function<Value(Value)>;

// From one step's input and the state to the next state, whose first value is the step's output.
using RecurrentStep = std::function<Values(Value input, const Values& state)>;

struct Unrolled {
  Value outputs;  // [steps, ...]
  Values state;   // after the last step
};

// Steps along the first axis of `inputs`. Where the bool `active` [steps, ...] is false, the
// output is zero and the state is held.
Unrolled Unroll(Value inputs, Values state, const RecurrentStep& step,
                std::optional<Value> active = std::nullopt);

// The sums that feed the gates, each shaped like the cell state.
struct LstmGates {
  Value input;
  Value forget;
  Value candidate;
  Value output;
};

struct LstmCell {
  Activation gate;
  Activation candidate;
  Activation output;  // of the cell state
  // Peepholes: the cell state times these joins the sums.
  std::optional<Value> input_peephole;
  std::optional<Value> forget_peephole;
  std::optional<Value> output_peephole;
  // One gate may be 1 minus the other, in which case its own sum is not read.
  enum class Coupling : uint8_t { kNone, kForgetFromInput, kInputFromForget };
  Coupling coupling = Coupling::kNone;
  float cell_limit = 0;  // if positive, bounds the magnitude of the cell state

  // Returns the next hidden state and the next cell state.
  Values Step(const LstmGates& sums, Value cell) const;
};

// Its gates lie along the last axis in the order update, reset, candidate.
struct GruCell {
  Activation gate;
  Activation candidate;
  // A state [..., H] times the recurrent weights, plus their bias: [..., 3H].
  std::function<Value(Value)> project;
  // Whether the reset gate scales the projected state, as in PyTorch and Keras, or the state.
  bool reset_after = true;

  // `input` is the step's input times its weights, plus their bias.
  Value Step(Value input, Value hidden) const;
};

}  // namespace snugfit
