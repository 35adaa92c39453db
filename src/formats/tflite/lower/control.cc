#include "base/fail.h"
#include "formats/layers/branch.h"
#include "formats/tflite/operators.h"

namespace snugfit::tflite {
namespace {

bool Holds(const Operation& op, const Values& results) {
  if (results.size() != 1 || results[0].type().elements() != 1) {
    Reject("its condition is not a single value");
  }
  return op.importer().Evaluated(results[0]).ToVector<double>()[0] != 0;
}

Values If(const Operation& op) {
  const auto& options = op.Options<fb::IfOptions>();
  Importer& importer = op.importer();
  const auto branch = [&](bool holds) {
    return importer.Call(holds ? options.then_subgraph() : options.else_subgraph(), op.Inputs(1));
  };
  const auto evaluate = [&](Value value) { return importer.Evaluated(value); };
  if (const std::optional<bool> holds = Decide(op.Input(0), evaluate)) return branch(*holds);

  const std::map<int64_t, Value> variables = importer.resources().values;
  const Values if_true = branch(true);
  const Values if_false = branch(false);
  if (importer.resources().values != variables) {
    Fail(ErrorCode::kNeedsInput,
         "a branch that depends on the data assigns a variable; such a model runs, but does not "
         "train");
  }
  return PickBranch(op.Input(0), if_true, if_false);
}

Values While(const Operation& op) {
  constexpr int kMaxTurns = 10'000;
  const auto& options = op.Options<fb::WhileOptions>();
  Values state = op.Inputs();
  for (int turns = 0; Holds(op, op.importer().Call(options.condition_subgraph(), state)); ++turns) {
    if (turns == kMaxTurns)
      Reject("it has not ended after {} turns, which is the limit", kMaxTurns);
    state = op.importer().Call(options.body_subgraph(), state);
  }
  return state;
}

Values Call(const Operation& op) {
  return op.importer().Call(op.Options<fb::CallOptions>().subgraph(), op.Inputs());
}

// A composite names a fused operator, and carries a subgraph that does the same.
Values Composite(const Operation& op) {
  const fb::CompositeOptions* options = op.table().options2_as_CompositeOptions();
  if (options == nullptr) Reject("it names no subgraph");
  return op.importer().Call(options->decomposition_subgraph(), op.Inputs());
}

// Every call of the model starts afresh, so "once" is once in each.
Values CallOnce(const Operation& op) {
  const int subgraph = op.Options<fb::CallOnceOptions>().subgraph();
  if (op.importer().resources().initializers_done.insert(subgraph).second) {
    op.importer().Call(subgraph, {});
  }
  return {};
}

// A handle is a constant: the variable's number.
Value VariableHandle(const Operation& op) {
  const auto& options = op.Options<fb::VarHandleOptions>();
  auto& numbers = op.importer().resources().numbers;
  const std::pair name(Text(options.container()), Text(options.shared_name()));
  const int32_t number = numbers.try_emplace(name, numbers.size()).first->second;
  return op.graph().AddConstant(Array({}, std::vector{number}));
}

Values AssignVariable(const Operation& op) {
  op.importer().resources().values.insert_or_assign(op.Integer(0), op.Input(1));
  return {};
}

Value ReadVariable(const Operation& op) {
  const auto& values = op.importer().resources().values;
  const auto found = values.find(op.Integer(0));
  if (found == values.end()) Reject("it reads a variable that nothing in this call has assigned");
  return found->second;
}

using enum fb::Builtin;

constexpr OperatorRule kControlRules[] = {
    {ASSIGN_VARIABLE, AssignVariable},
    {CALL, Call},
    {CALL_ONCE, CallOnce},
    {IF, If},
    {READ_VARIABLE, ReadVariable},
    {STABLEHLO_COMPOSITE, Composite},
    {VAR_HANDLE, VariableHandle, kNoGradient},
    {WHILE, While},
};

}  // namespace

OperatorRules ControlRules() { return kControlRules; }

}  // namespace snugfit::tflite
