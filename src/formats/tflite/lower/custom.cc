#include "graph/ops/custom.h"

#include "base/fail.h"
#include "formats/tflite/operators.h"

namespace snugfit::tflite {
namespace {

Values CallersOperator(const Operation& op) {
  const FlatModel& model = op.importer().model();
  const std::string code = model.NameOf(op.table());
  const CustomOperator& definition = model.custom_operators().at(code);
  const SharedBytes options = op.CustomOptionBytes();
  op::Custom custom{code, definition.run, std::vector<std::byte>(options->size())};
  options->Read(0, custom.options);

  Values inputs;
  Types input_types;
  for (int slot = 0; slot < op.input_count(); ++slot) {
    inputs.push_back(op.Has(slot) ? op.Input(slot) : op.graph().AddConstant({}));
    input_types.push_back(inputs.back().type());
  }
  for (int slot = 0; slot < op.output_count(); ++slot) {
    custom.outputs.push_back({op.OutputDType(slot), DeclaredShape(op.OutputTensor(slot))});
  }
  if (definition.shapes) {
    const std::vector<Shape> shapes =
        definition.shapes({input_types, custom.outputs, {}, {}, custom.options});
    if (shapes.size() != custom.outputs.size()) {
      Reject("it has {} outputs, but was given {} shapes", custom.outputs.size(), shapes.size());
    }
    for (size_t i = 0; i < shapes.size(); ++i) custom.outputs[i].shape = shapes[i];
  }
  for (const TensorType& output : custom.outputs) {
    if (std::ranges::any_of(output.shape, [](int64_t size) { return size < 0; })) {
      Reject("the size of its output {} is not known", ToString(output.shape));
    }
  }
  return op.graph().Apply(custom, inputs);
}

}  // namespace

const OperatorRule& CallersRule() {
  static constexpr OperatorRule kRule = {fb::Builtin::CUSTOM, CallersOperator, kNoGradient};
  return kRule;
}

}  // namespace snugfit::tflite
