#include "formats/layers/recurrent.h"
#include "base/arithmetic.h"
#include "formats/layers/arrange.h"
#include "formats/tflite/operators.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/normalize.h"
#include "graph/ops/reduce.h"

namespace snugfit::tflite {
namespace {

// From [steps, batch, features] to [steps, batch, units].
using Layer = std::function<Value(Value)>;

Value Sigmoid(Value x) { return Unary(UnaryKind::kSigmoid, x); }

Activation ActivationOf(fb::Activation activation) {
  return [activation](Value x) { return Activate(x, activation); };
}

Value Weight(const Operation& op, int slot, WeightKind kind) {
  MarkWeight(op.Input(slot), kind);
  return op.Input(slot);
}

// A variable's zeros fit any batch, though the file gives them one size.
Value State(const Operation& op, int slot, const Shape& shape) {
  const Value state = op.Input(slot);
  const bool resized =
      op.InputTensor(slot).is_variable() && state.type().elements() != ElementCount(shape);
  return resized ? Full(state, shape, 0) : Reshape(state, shape);
}

Value RunOnce(const Operation& op, const Layer& layer) {
  return Squeeze(layer(Unsqueeze(op.Input(0), {0})), {0});
}

Value RunSequence(Value x, bool time_major, const Layer& layer) {
  if (x.rank() != 3) Reject("its input is {}, but must have 3 axes", ToString(x.shape()));
  const int time_axis = time_major ? 0 : 1;
  return MoveAxis(layer(MoveAxis(x, time_axis, 0)), 0, time_axis);
}

// The last slots hold an auxiliary input and its weights. Without weights, it is the backward
// layer's input.
template <class Options>
Values RunBothWays(const Operation& op, int auxiliary_slot, const Layer& forward,
                   const Layer& backward) {
  const auto& options = op.Options<Options>();
  for (int slot = auxiliary_slot + 1; slot < op.input_count(); ++slot) {
    if (op.Has(slot)) Reject("weights for an auxiliary input are not supported");
  }
  const Values outputs = {
      RunSequence(op.Input(0), options.time_major(), forward),
      RunSequence(op.Input(op.Has(auxiliary_slot) ? auxiliary_slot : 0), options.time_major(),
                  [&](Value x) { return Reverse(backward(Reverse(x, 0)), 0); })};
  return options.merge_outputs() ? Values{Concat(outputs, -1)} : outputs;
}

// Its operands start at `first`: weights, recurrent weights, bias, state.
Layer SimpleRnn(const Operation& op, int first, fb::Activation activation) {
  return [&op, first, activation](Value x) {
    const Value sums = Dense(x, op.Input(first), op.OptionalInput(first + 2));
    const Value start = State(op, first + 3, {sums.dim(1), sums.dim(2)});
    const Unrolled run = Unroll(sums, {start}, [&](Value sum, const Values& state) -> Values {
      return {Activate(Dense(state[0], op.Input(first + 1), std::nullopt) + sum, activation)};
    });
    op.Overwrite(first + 3, run.state[0]);
    return run.outputs;
  };
}

Value Rnn(const Operation& op) {
  return RunOnce(op, SimpleRnn(op, 1, op.Options<fb::RNNOptions>().activation()));
}

Value SequenceRnn(const Operation& op) {
  const auto& options = op.Options<fb::SequenceRNNOptions>();
  return RunSequence(op.Input(0), options.time_major(), SimpleRnn(op, 1, options.activation()));
}

Values BidirectionalRnn(const Operation& op) {
  using Options = fb::BidirectionalSequenceRNNOptions;
  const fb::Activation activation = op.Options<Options>().activation();
  return RunBothWays<Options>(op, 9, SimpleRnn(op, 1, activation), SimpleRnn(op, 5, activation));
}

// Where one LSTM's operands are. Gates come in the order input, forget, candidate, output.
struct LstmSlots {
  int weights;  // 4, then 4 recurrent ones, 3 peepholes, 4 biases, a projection and its bias
  int state;    // the output, then the cell
  std::optional<int> norms;

  int recurrent() const { return weights + 4; }
  int peepholes() const { return weights + 8; }
  int biases() const { return weights + 11; }
  int projection() const { return weights + 15; }
};

class Lstm {
 public:
  template <class Options>
  Lstm(const Operation& op, LstmSlots slots, const Options& options)
      : op_(op),
        slots_(slots),
        first_gate_(op.Has(slots.weights) ? 0 : 1),
        projection_limit_(options.projection_clip()),
        cell_{Sigmoid,
              ActivationOf(options.activation()),
              ActivationOf(options.activation()),
              Peephole(0),
              Peephole(1),
              Peephole(2),
              first_gate_ == 0 ? LstmCell::Coupling::kNone : LstmCell::Coupling::kInputFromForget,
              options.cell_clip()} {
    if (slots_.norms && !op.Has(*slots_.norms + 1)) slots_.norms.reset();
    if (slots_.norms && cell_.forget_peephole) {
      Reject("layer normalisation together with peepholes is not supported");
    }
  }

  Value operator()(Value x) const {
    Values sums;
    for (int gate = first_gate_; gate < 4; ++gate) {
      const auto bias = slots_.norms ? std::nullopt : op_.OptionalInput(slots_.biases() + gate);
      sums.push_back(Dense(x, op_.Input(slots_.weights + gate), bias));
    }
    const int64_t outputs = op_.Input(slots_.recurrent() + 1).dim(-1);
    const Values start = {State(op_, slots_.state, {x.dim(1), outputs}),
                          State(op_, slots_.state + 1, {x.dim(1), sums[0].dim(-1)})};
    const Unrolled run = Unroll(Stack(sums, 1), start, [&](Value inputs, const Values& state) {
      return Step(inputs, state);
    });
    for (int i = 0; i < 2; ++i) op_.Overwrite(slots_.state + i, run.state[i]);
    return run.outputs;
  }

 private:
  std::optional<Value> Peephole(int index) const {
    const int slot = slots_.peepholes() + index;
    return op_.Has(slot) ? std::optional(Weight(op_, slot, WeightKind::kMatrix)) : std::nullopt;
  }

  // Recurrent weights may be just a diagonal.
  Value Sum(int gate, Value inputs, Value output) const {
    constexpr float kEpsilon = 1e-8F;
    const Value weights = Weight(op_, slots_.recurrent() + gate, WeightKind::kMatrix);
    const Value recalled =
        weights.rank() == 1 ? output * weights : Dense(output, weights, std::nullopt);
    const Value sum = recalled + Take(inputs, 0, gate - first_gate_);
    if (!slots_.norms) return sum;
    return Normalize(NormKind::kLayer, sum, kEpsilon,
                     Weight(op_, *slots_.norms + gate, WeightKind::kNormalization),
                     Weight(op_, slots_.biases() + gate, WeightKind::kBias));
  }

  Values Step(Value inputs, const Values& state) const {
    const auto sum = [&](int gate) { return Sum(gate, inputs, state[0]); };
    const Value forget = sum(1);
    Values next =
        cell_.Step({first_gate_ == 0 ? sum(0) : forget, forget, sum(2), sum(3)}, state[1]);
    if (op_.Has(slots_.projection())) {
      next[0] = Dense(next[0], op_.Input(slots_.projection()),
                      op_.OptionalInput(slots_.projection() + 1));
      if (projection_limit_ > 0) next[0] = Clamp(next[0], -projection_limit_, projection_limit_);
    }
    for (int i = 0; i < 2; ++i) next[i] = op_.AsHeldIn(slots_.state + i, next[i]);
    return next;
  }

  const Operation& op_;
  LstmSlots slots_;
  int first_gate_;  // 1 where the input gate is coupled to the forget gate
  float projection_limit_;
  LstmCell cell_;
};

constexpr LstmSlots kOneWay = {1, 18, 20};

Value LstmStep(const Operation& op) {
  const auto& options = op.Options<fb::LSTMOptions>();
  if (options.kernel_type() != 0) Reject("its BASIC kernel is not supported");
  return RunOnce(op, Lstm(op, kOneWay, options));
}

Value SequenceLstm(const Operation& op) {
  const auto& options = op.Options<fb::UnidirectionalSequenceLSTMOptions>();
  return RunSequence(op.Input(0), options.time_major(), Lstm(op, kOneWay, options));
}

Values BidirectionalLstm(const Operation& op) {
  using Options = fb::BidirectionalSequenceLSTMOptions;
  const auto& options = op.Options<Options>();
  return RunBothWays<Options>(op, 39, Lstm(op, {1, 35}, options), Lstm(op, {18, 37}, options));
}

// Circle's fused Keras GRU. Its converter leaves `time_major` unset on time-major input too, so
// the state's batch has a say.
Value Gru(const Operation& op) {
  enum Slot { kX, kWeights, kBias, kRecurrentWeights, kRecurrentBias, kState };
  const auto& options = op.Options<fb::GRUOptions>();
  const Value x = op.Input(kX);
  const Value state = Reshape(op.Input(kState), {-1, op.Input(kRecurrentWeights).dim(-1)});
  const GruCell cell{Sigmoid, ActivationOf(fb::Activation::TANH), [&](Value hidden) {
                       return Dense(hidden, op.Input(kRecurrentWeights),
                                    op.OptionalInput(kRecurrentBias));
                     }};
  const bool time_major = options.time_major() || x.dim(0) != state.dim(0);
  const Value y = RunSequence(x, time_major, [&](Value steps) {
    const Value sums = Dense(steps, op.Input(kWeights), op.OptionalInput(kBias));
    const Unrolled run = Unroll(sums, {state}, [&](Value sum, const Values& hidden) -> Values {
      return {cell.Step(sum, hidden[0])};
    });
    return options.return_sequences() ? run.outputs : Unsqueeze(run.state[0], {0});
  });
  return Activate(y, options.activation());
}

// Each filter remembers its last responses, and weighs them over time. A unit sums `rank` filters.
Value Svdf(const Operation& op) {
  enum Slot { kX, kFeatureWeights, kTimeWeights, kBias, kState };
  const auto& options = op.Options<fb::SVDFOptions>();
  const Value responses = Dense(op.Input(kX), op.Input(kFeatureWeights), std::nullopt);
  const Value time_weights = Weight(op, kTimeWeights, WeightKind::kMatrix);
  const int64_t batch = responses.dim(0);
  const int64_t length = time_weights.dim(1);
  const Value old = State(op, kState, {batch, responses.dim(1), length});
  const Value memory = Concat({Slice(old, 2, {1, length - 1}), Unsqueeze(responses, {2})}, 2);
  op.Overwrite(kState, Reshape(memory, {batch, -1}));
  const Value terms =
      Reshape(memory * time_weights, {batch, -1, CheckedMul(options.rank(), length)});
  const Value y = Reduce(ReduceKind::kSum, terms, {2}, /*keep_axes=*/false);
  return Activate(op.Has(kBias) ? y + Weight(op, kBias, WeightKind::kBias) : y,
                  options.activation());
}

using enum fb::Builtin;

constexpr OperatorRule kRecurrentRules[] = {
    {BIDIRECTIONAL_SEQUENCE_LSTM, BidirectionalLstm},
    {BIDIRECTIONAL_SEQUENCE_RNN, BidirectionalRnn},
    {GRU, Gru},
    {LSTM, LstmStep},
    {RNN, Rnn},
    {SVDF, Svdf},
    {UNIDIRECTIONAL_SEQUENCE_LSTM, SequenceLstm},
    {UNIDIRECTIONAL_SEQUENCE_RNN, SequenceRnn},
};

}  // namespace

OperatorRules RecurrentRules() { return kRecurrentRules; }

}  // namespace snugfit::tflite
