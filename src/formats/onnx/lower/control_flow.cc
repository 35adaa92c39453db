#include <array>

#include "base/arithmetic.h"
#include "formats/layers/arrange.h"
#include "formats/layers/branch.h"
#include "formats/onnx/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/movement.h"

// Conditions and counts are evaluated during import, and the path they choose is inlined.

namespace snugfit::onnx {
namespace {

using Arguments = std::vector<std::optional<Operand>>;

bool Holds(const Call& call, const Operand& condition) {
  const std::vector<uint8_t> elements =
      call.importer().Evaluate(AsTensor(condition)).ToVector<uint8_t>();
  if (elements.size() != 1) Reject("its condition has {} elements, not 1", elements.size());
  return elements[0] != 0;
}

Operands If(const Call& call) {
  const auto branch = [&](bool holds) {
    return call.importer().Inline(call.Subgraph(holds ? "then_branch" : "else_branch"), {});
  };
  const Value condition = AsTensor(call.AnyInput(0));
  const auto evaluate = [&](Value value) { return call.importer().Evaluate(value); };
  if (const std::optional<bool> holds = Decide(condition, evaluate)) return branch(*holds);

  std::array<Values, 2> results;
  for (const bool holds : {true, false}) {
    std::ranges::transform(branch(holds), std::back_inserter(results[holds ? 0 : 1]), AsTensor);
  }
  const Values picked = PickBranch(condition, results[0], results[1]);
  return {picked.begin(), picked.end()};
}

// The iterations of a Loop's or a Scan's body. Its first outputs are carried into the next
// iteration, and the others are collected.
class Iterations {
 public:
  Iterations(const Call& call, Operands carried)
      : call_(call), body_(call.Subgraph("body")), carried_(std::move(carried)) {
    if (Outputs().size() < carried_.size()) {
      Reject("its body has {} outputs for {} carried values", Outputs().size(), carried_.size());
    }
    collected_.resize(Outputs().size() - carried_.size());
  }

  const Operands& carried() const { return carried_; }
  int collected_count() const { return static_cast<int>(collected_.size()); }

  // The carried values go between the other arguments.
  void Step(Arguments before, const Values& after) {
    before.insert(before.end(), carried_.begin(), carried_.end());
    for (const Value argument : after) before.emplace_back(argument);
    const Operands results = call_.importer().Inline(body_, before);
    std::copy_n(results.begin(), carried_.size(), carried_.begin());
    for (size_t i = 0; i < collected_.size(); ++i) {
      collected_[i].push_back(AsTensor(results[carried_.size() + i]));
    }
  }

  // With the iterations along a new first axis.
  Value Collected(int index) const {
    if (!collected_[index].empty()) return Stack(collected_[index], 0);
    const Declaration& declared = Outputs()[carried_.size() + index];
    Shape shape = {0};
    for (const int64_t size : declared.shape.value_or(Shape{})) {
      shape.push_back(std::max<int64_t>(size, 0));
    }
    return call_.graph().AddConstant(Array::Zeros({ComputedType(declared.element_type), shape}));
  }

 private:
  const std::vector<Declaration>& Outputs() const {
    return call_.importer().model().graphs[body_].outputs;
  }

  const Call& call_;
  int body_;
  Operands carried_;
  std::vector<Values> collected_;
};

Operands Loop(const Call& call) {
  const int64_t most = call.InputInt(0, INT64_MAX);
  const Array yes = Array({}, std::vector{1}).Cast(DType::kBool);
  Operands initial = {call.HasInput(1) ? call.Input(1) : call.graph().AddConstant(yes)};
  for (int slot = 2; slot < call.input_count(); ++slot) initial.push_back(call.AnyInput(slot));

  Iterations loop(call, initial);
  for (int64_t count = 0; count < most && Holds(call, loop.carried()[0]); ++count) {
    const Operand condition = loop.carried()[0];
    loop.Step({call.Constant(count)}, {});
    if (most > Graph::kMaxNodes && loop.carried()[0] == condition) {
      Reject("its condition never changes, so it unrolls to more than {} nodes", Graph::kMaxNodes);
    }
  }
  Operands outputs(loop.carried().begin() + 1, loop.carried().end());
  for (int i = 0; i < loop.collected_count(); ++i) outputs.emplace_back(loop.Collected(i));
  return outputs;
}

int64_t ItemOrZero(const Call& call, std::string_view name, int index) {
  const Shape list = call.Ints(name);
  return index < std::ssize(list) ? list[index] : 0;
}

Values ScanOnce(const Call& call, const Values& inputs) {
  const int64_t scanned = call.Int("num_scan_inputs");
  if (scanned < 1 || scanned > std::ssize(inputs)) {
    Reject("it scans {} of its {} inputs", scanned, inputs.size());
  }
  const char* directions = call.opset() < 9 ? "directions" : "scan_input_directions";
  Values sequences(inputs.end() - scanned, inputs.end());
  for (int i = 0; i < scanned; ++i) {
    sequences[i] = MoveAxis(sequences[i], ItemOrZero(call, "scan_input_axes", i), 0);
    if (ItemOrZero(call, directions, i) != 0) sequences[i] = Reverse(sequences[i], 0);
  }
  Iterations scan(call, {inputs.begin(), inputs.end() - scanned});
  for (int64_t step = 0; step < sequences[0].dim(0); ++step) {
    Values elements;
    for (const Value sequence : sequences) elements.push_back(Take(sequence, 0, step));
    scan.Step({}, elements);
  }
  Values outputs;
  for (const Operand& state : scan.carried()) outputs.push_back(AsTensor(state));
  for (int i = 0; i < scan.collected_count(); ++i) {
    Value all = scan.Collected(i);
    if (ItemOrZero(call, "scan_output_directions", i) != 0) all = Reverse(all, 0);
    outputs.push_back(MoveAxis(all, 0, ItemOrZero(call, "scan_output_axes", i)));
  }
  return outputs;
}

Values Scan(const Call& call) {
  if (call.opset() >= 9) return ScanOnce(call, call.Inputs());
  // In opset 8 everything has a batch axis, and the first input holds lengths.
  if (call.HasInput(0)) Reject("sequence lengths are not supported");
  std::vector<Values> samples_of_output;
  for (int64_t sample = 0; sample < call.Input(1).dim(0); ++sample) {
    Values inputs;
    for (int slot = 1; slot < call.input_count(); ++slot) {
      inputs.push_back(Take(call.Input(slot), 0, sample));
    }
    const Values outputs = ScanOnce(call, inputs);
    samples_of_output.resize(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) samples_of_output[i].push_back(outputs[i]);
  }
  Values outputs;
  for (const Values& samples : samples_of_output) outputs.push_back(Stack(samples, 0));
  return outputs;
}

// The position in input `slot`, from 0 to `last`. Without that input it is `last`.
int64_t PositionIn(const Call& call, int slot, int64_t last) {
  const int64_t size = std::ssize(call.SequenceInput(0));
  const int64_t given = call.InputInt(slot, last);
  const int64_t position = given < 0 ? given + size : given;
  if (position < 0 || position > last) Reject("a sequence of {} has no position {}", size, given);
  return position;
}

Value SequenceAt(const Call& call) {
  const Sequence& sequence = call.SequenceInput(0);
  return sequence[PositionIn(call, 1, std::ssize(sequence) - 1)];
}

Operands SequenceInsert(const Call& call) {
  Sequence sequence = call.SequenceInput(0);
  sequence.insert(sequence.begin() + PositionIn(call, 2, std::ssize(sequence)), call.Input(1));
  return {sequence};
}

Operands SequenceErase(const Call& call) {
  Sequence sequence = call.SequenceInput(0);
  sequence.erase(sequence.begin() + PositionIn(call, 1, std::ssize(sequence) - 1));
  return {sequence};
}

Operands SplitToSequence(const Call& call) {
  const Value x = call.Input(0);
  const int axis = call.Axis(x.rank(), 0);
  if (call.HasInput(1) && call.Input(1).rank() > 0) return {Split(x, axis, call.InputInts(1))};
  const int64_t each = call.InputInt(1, 1);
  if (each < 1) Reject("its parts would have size {}", each);
  const bool keeps_axis = call.HasInput(1) || call.Flag("keepdims", true);
  Sequence parts;
  for (int64_t begin = 0; begin < x.dim(axis); begin += std::min(each, x.dim(axis))) {
    const Value part = Slice(x, axis, {begin, std::min(each, x.dim(axis) - begin)});
    parts.push_back(keeps_axis ? part : Squeeze(part, {axis}));
  }
  return {parts};
}

Value ConcatFromSequence(const Call& call) {
  return (call.Flag("new_axis") ? Stack : Concat)(call.SequenceInput(0), call.Int("axis"));
}

constexpr OperatorRule kControlFlowRules[] = {
    {"If", If},
    {"Loop", Loop},
    {"Scan", Scan},
    {"ConcatFromSequence", ConcatFromSequence},
    {"SequenceAt", SequenceAt},
    {"SequenceConstruct", +[](const Call& call) { return Operands{call.Inputs()}; }},
    {"SequenceEmpty", +[](const Call&) { return Operands(1, Sequence{}); }, kNoGradient},
    {"SequenceErase", SequenceErase},
    {"SequenceInsert", SequenceInsert},
    {"SequenceLength",
     +[](const Call& call) { return call.Constant(std::ssize(call.SequenceInput(0))); },
     kNoGradient},
    {"SplitToSequence", SplitToSequence},
};

}  // namespace

OperatorRules ControlFlowRules() { return kControlFlowRules; }

}  // namespace snugfit::onnx
