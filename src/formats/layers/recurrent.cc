#include "formats/layers/recurrent.h"

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit {

Unrolled Unroll(Value inputs, Values state, const RecurrentStep& step,
                std::optional<Value> active) {
  if (inputs.dim(0) == 0) Reject("the sequence {} has no steps", ToString(inputs.shape()));
  Values outputs;
  for (int64_t time = 0; time < inputs.dim(0); ++time) {
    Values next = step(Take(inputs, 0, time), state);
    outputs.push_back(next[0]);
    if (active) {
      const Value goes_on = Take(*active, 0, time);
      for (size_t i = 0; i < next.size(); ++i) next[i] = Select(goes_on, next[i], state[i]);
    }
    state = std::move(next);
  }
  const Value all = Stack(outputs, 0);
  return {active ? Select(*active, all, Scalar(all, 0)) : all, std::move(state)};
}

Values LstmCell::Step(const LstmGates& sums, Value cell) const {
  const auto open = [&](Value sum, const std::optional<Value>& peephole) {
    return gate(peephole ? sum + *peephole * cell : sum);
  };
  const bool forget_leads = coupling == Coupling::kInputFromForget;
  const Value lead =
      forget_leads ? open(sums.forget, forget_peephole) : open(sums.input, input_peephole);
  const Value other = coupling == Coupling::kNone ? open(sums.forget, forget_peephole) : 1 - lead;
  const Value added = (forget_leads ? other : lead) * candidate(sums.candidate);
  cell = (forget_leads ? lead : other) * cell + added;
  if (cell_limit > 0) cell = Clamp(cell, -cell_limit, cell_limit);
  const Value shown = output(cell);
  return {open(sums.output, output_peephole) * shown, cell};
}

Value GruCell::Step(Value input, Value hidden) const {
  const int64_t units = hidden.dim(-1);
  const auto gates_of = [&](Value sums) { return Slice(sums, -1, {0, 2 * units}); };
  const auto candidate_of = [&](Value sums) { return Slice(sums, -1, {2 * units, units}); };
  const Value projected = project(hidden);
  const Value from_input = gates_of(input);
  const Values gates = Split(gate(from_input + gates_of(projected)), -1, {units, units});
  const Value recalled =
      reset_after ? gates[1] * candidate_of(projected) : candidate_of(project(gates[1] * hidden));
  const Value fresh = candidate(candidate_of(input) + recalled);
  return fresh + gates[0] * (hidden - fresh);
}

}  // namespace snugfit
