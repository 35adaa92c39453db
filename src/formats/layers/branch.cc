#include "formats/layers/branch.h"

#include "base/fail.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit {

std::optional<bool> Decide(Value condition, FunctionRef<Array(Value)> evaluate) {
  if (condition.type().elements() != 1) Reject("its condition is not a single value");
  try {
    return evaluate(condition).ToVector<double>()[0] != 0;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNeedsInput) throw;
    return std::nullopt;
  }
}

Values PickBranch(Value condition, const Values& if_true, const Values& if_false) {
  if (!std::ranges::equal(if_true, if_false, {}, &Value::type, &Value::type)) {
    Fail(ErrorCode::kNeedsInput,
         "its condition depends on the data and its branches give different shapes; such a model "
         "runs, but does not train");
  }
  const Value holds = Cast(Reshape(condition, {}), DType::kBool);
  Values picked;
  for (size_t i = 0; i < if_true.size(); ++i)
    picked.push_back(Select(holds, if_true[i], if_false[i]));
  return picked;
}

}  // namespace snugfit
