#include "formats/layers/recurrent.h"

#include <set>

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/onnx/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/conv.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit::onnx {
namespace {

enum Slot : uint8_t {
  kX,
  kWeights,
  kRecurrentWeights,
  kBias,
  kLengths,
  kHidden,
  kCell,
  kPeepholes
};

// Unless it folds constants, PyTorch slices its weights and joins them in ONNX's order of gates.
void MarkWeightParts(Value weights, WeightKind kind) {
  Graph& graph = weights.graph();
  std::set<TensorId> pending = {weights.id()};
  // The latest first, so that none comes up twice.
  while (!pending.empty()) {
    const Value part = StoredForm(graph.value(pending.extract(--pending.end()).value()));
    MarkWeight(part, kind);
    if (part.ProducedBy<op::Concat>() == nullptr) continue;
    const std::vector<TensorId>& joined = graph.nodes[graph.tensors[part.id()].producer].inputs;
    pending.insert(joined.begin(), joined.end());
  }
}

// Hands out the values of "activation_alpha" or "activation_beta" to the activations that take one.
class Coefficients {
 public:
  explicit Coefficients(const Attribute* attribute) {
    if (attribute != nullptr) values_ = attribute->floats;
  }
  float Next(float otherwise) { return next_ < values_.size() ? values_[next_++] : otherwise; }

 private:
  std::vector<float> values_;
  size_t next_ = 0;
};

Activation NamedActivation(std::string name, Coefficients& alphas, Coefficients& betas) {
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  if (name == "sigmoid") return [](Value x) { return Unary(UnaryKind::kSigmoid, x); };
  if (name == "tanh") return [](Value x) { return Unary(UnaryKind::kTanh, x); };
  if (name == "relu") return [](Value x) { return Clamp(x, 0); };
  if (name == "softplus") return [](Value x) { return Unary(UnaryKind::kSoftplus, x); };
  if (name == "softsign") return [](Value x) { return x / (Unary(UnaryKind::kAbs, x) + 1); };
  if (name == "elu") return [a = alphas.Next(1)](Value x) { return Elu(x, a); };
  if (name == "leakyrelu") return [a = alphas.Next(0.01F)](Value x) { return LeakyRelu(x, a); };
  if (name == "affine")
    return [a = alphas.Next(1), b = betas.Next(0)](Value x) { return x * a + b; };
  if (name == "hardsigmoid") {
    return [a = alphas.Next(0.2F), b = betas.Next(0.5F)](Value x) { return HardSigmoid(x, a, b); };
  }
  if (name == "scaledtanh") {
    return [a = alphas.Next(1), b = betas.Next(1)](Value x) {
      return Unary(UnaryKind::kTanh, x * b) * a;
    };
  }
  Reject("the activation '{}' is not supported", name);
}

// What RNN, GRU and LSTM share. Both directions step together, as the two groups of a layer, so a
// state is [batch, directions, units] and the weights of both stay one parameter.
class Layer {
 public:
  Layer(const Call& call, int64_t gates)
      : call_(call),
        batch_first_(call.Flag("layout")),
        x_(batch_first_ ? MoveAxis(call.Input(kX), 0, 1) : call.Input(kX)),
        direction_(call.Choice<Direction>(
            "direction", {{"forward", kForward}, {"reverse", kReverse}, {"bidirectional", kBoth}})),
        directions_(direction_ == kBoth ? 2 : 1),
        units_(call.Input(kRecurrentWeights).dim(-1)),
        width_(gates * units_) {
    RequireType(call.Input(kWeights).type(), {DType::kFloat32, {directions_, width_, x_.dim(2)}},
                "W");
    RequireType(call.Input(kRecurrentWeights).type(),
                {DType::kFloat32, {directions_, width_, units_}}, "R");
    const Value stored = call.Input(kRecurrentWeights);
    MarkWeightParts(call.Input(kWeights), WeightKind::kMatrix);
    MarkWeightParts(stored, WeightKind::kMatrix);
    const int64_t rows = directions_ * width_;
    recurrent_weights_ =
        Reshape(stored, direction_ == kBoth ? Shape{rows, 1, 1, units_} : Shape{rows, units_});
    if (call.HasInput(kBias)) {
      MarkWeightParts(call.Input(kBias), WeightKind::kBias);
      for (const Value half : Split(call.Input(kBias), 1, {width_, width_})) {
        biases_.push_back(Reshape(half, {rows}));
      }
    }
  }

  int64_t units() const { return units_; }

  // `defaults` are one direction's. The first `clipped` take sums, which "clip" bounds.
  std::vector<Activation> Activations(const std::vector<std::string>& defaults,
                                      size_t clipped) const {
    const Attribute* given = call_.Find("activations");
    const size_t count = defaults.size();
    if (given != nullptr && given->texts.size() < count * directions_) {
      Reject("it has {} activations, but needs {}", given->texts.size(), count * directions_);
    }
    const std::vector<std::string>& names = given != nullptr ? given->texts : defaults;
    Coefficients alphas(call_.Find("activation_alpha"));
    Coefficients betas(call_.Find("activation_beta"));
    std::vector<Activation> listed;
    listed.reserve(names.size());
    for (const std::string& name : names) listed.push_back(NamedActivation(name, alphas, betas));

    std::vector<Activation> activations;
    for (size_t i = 0; i < count; ++i) {
      const bool differ = direction_ == kBoth && given != nullptr &&
                          (names[i] != names[count + i] || call_.Find("activation_alpha") ||
                           call_.Find("activation_beta"));
      const float limit = i < clipped ? call_.Float("clip", kInfinity) : kInfinity;
      activations.emplace_back([listed, i, count, differ, limit](Value x) {
        x = Clamp(x, -limit, limit);
        if (!differ) return listed[i](x);
        const Values halves = Split(x, 1, {1, 1});
        return Concat({listed[i](halves[0]), listed[count + i](halves[1])}, 1);
      });
    }
    return activations;
  }

  // A state times R, plus its half of the bias.
  Value Project(Value hidden) const {
    if (direction_ != kBoth) return Dense(hidden, *recurrent_weights_, Bias(1));
    const Value pixels = Reshape(hidden, {x_.dim(1), 1, 2 * units_});
    return Reshape(Conv(pixels, *recurrent_weights_, Bias(1), {}, 2), {x_.dim(1), 2, width_});
  }

  // Returns the operator's outputs. `states` are the slots of the initial state.
  Values Run(const std::vector<Slot>& states, const RecurrentStep& step) const {
    const Value weights = Reshape(call_.Input(kWeights), {directions_ * width_, x_.dim(2)});
    const Value inputs =
        Reshape(Dense(x_, weights, Bias(0)), {x_.dim(0), x_.dim(1), directions_, width_});
    Values initial;
    for (const Slot slot : states) initial.push_back(InitialState(slot));
    const Value oriented = Orient(inputs);
    const Unrolled unrolled = Unroll(oriented, initial, step, Active());

    const Value all = Orient(unrolled.outputs);
    Values outputs = {batch_first_ ? MoveAxis(all, 1, 0) : MoveAxis(all, 2, 1)};
    for (const Value last : unrolled.state) outputs.push_back(SwapForLayout(last));
    return outputs;
  }

 private:
  enum Direction : uint8_t { kForward, kReverse, kBoth };

  std::optional<Value> Bias(size_t half) const {
    return biases_.empty() ? std::nullopt : std::optional(biases_[half]);
  }

  // Between a state and the operator's [directions, batch, units].
  Value SwapForLayout(Value state) const { return batch_first_ ? state : MoveAxis(state, 0, 1); }

  Value InitialState(Slot slot) const {
    const Shape shape = {x_.dim(1), directions_, units_};
    if (!call_.HasInput(slot)) return Full(x_, shape, 0);
    const Value state = SwapForLayout(call_.Input(slot));
    RequireType(state.type(), {DType::kFloat32, shape}, "an initial state, by batch,");
    return state;
  }

  // Between the order in time and the order of the steps, for [time, batch, directions, ...].
  Value Orient(Value x) const {
    if (direction_ != kBoth) return direction_ == kReverse ? Reverse(x, 0) : x;
    const Values halves = Split(x, 2, {1, 1});
    return Concat({halves[0], Reverse(halves[1], 0)}, 2);
  }

  std::optional<Value> Active() const {
    if (!call_.HasInput(kLengths)) return std::nullopt;
    const Value lengths = Reshape(Cast(call_.Input(kLengths), DType::kInt64), {x_.dim(1), 1, 1});
    const Value active = Less(IotaAlong(call_.graph(), x_.dim(0), 0, 4), lengths);
    return Orient(Broadcast(active, {x_.dim(0), x_.dim(1), directions_, 1}));
  }

  const Call& call_;
  bool batch_first_;
  Value x_;  // [time, batch, features]
  Direction direction_;
  int64_t directions_;
  int64_t units_;
  int64_t width_;
  std::optional<Value> recurrent_weights_;
  Values biases_;  // for W and for R
};

Values Rnn(const Call& call) {
  const Layer layer(call, 1);
  const Activation activation = layer.Activations({"Tanh"}, 1)[0];
  return layer.Run({kHidden}, [&](Value input, const Values& state) {
    return Values{activation(input + layer.Project(state[0]))};
  });
}

Values Gru(const Call& call) {
  const Layer layer(call, 3);
  const std::vector<Activation> activations = layer.Activations({"Sigmoid", "Tanh"}, 2);
  const GruCell cell{activations[0], activations[1], [&](Value x) { return layer.Project(x); },
                     call.Flag("linear_before_reset")};
  return layer.Run({kHidden}, [&](Value input, const Values& state) {
    return Values{cell.Step(input, state[0])};
  });
}

Values Lstm(const Call& call) {
  const Layer layer(call, 4);
  const std::vector<Activation> activations = layer.Activations({"Sigmoid", "Tanh", "Tanh"}, 2);
  LstmCell cell{activations[0], activations[1], activations[2]};
  if (call.Flag("input_forget")) cell.coupling = LstmCell::Coupling::kForgetFromInput;
  if (call.HasInput(kPeepholes)) {
    MarkWeightParts(call.Input(kPeepholes), WeightKind::kMatrix);
    const Values peepholes = Split(call.Input(kPeepholes), 1, Shape(3, layer.units()));
    cell.input_peephole = peepholes[0];
    cell.output_peephole = peepholes[1];
    cell.forget_peephole = peepholes[2];
  }
  return layer.Run({kHidden, kCell}, [&](Value input, const Values& state) {
    const Values sums = Split(input + layer.Project(state[0]), -1, Shape(4, layer.units()));
    return cell.Step({.input = sums[0], .forget = sums[2], .candidate = sums[3], .output = sums[1]},
                     state[1]);
  });
}

constexpr OperatorRule kRecurrentRules[] = {{"GRU", Gru}, {"LSTM", Lstm}, {"RNN", Rnn}};

}  // namespace

OperatorRules RecurrentRules() { return kRecurrentRules; }

}  // namespace snugfit::onnx
