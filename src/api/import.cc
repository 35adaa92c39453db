#include "api/import.h"

#include "base/fail.h"
#include "base/text.h"
#include "formats/forms.h"
#include "formats/model_file.h"
#include "graph/rewrite.h"
#include "passes/simplify.h"
#include "train/unquantize.h"

namespace snugfit {

ImportedGraph ImportModel(const Model& model, const std::vector<Shape>& shapes,
                          const std::map<int, ArrayView>& known_inputs,
                          const GraphChange& before_passes) {
  model.RequireRunnable();
  Evaluator evaluator(known_inputs);
  ImportRequest request{model.signature(), shapes,
                        [&](Value value) { return evaluator.Evaluate(value); }};
  if (model.forms() != nullptr) request.input_forms = model.forms()->of_inputs;
  ImportedGraph imported{model.file().Import(request)};
  for (size_t i = 0; model.forms() != nullptr && i < model.outputs().size(); ++i) {
    TensorId& output = imported.graph.outputs[i];
    const TensorInfo& own = model.file().signatures()[model.signature()].outputs[i];
    output = ToForm(imported.graph.value(output), own, model.forms()->of_outputs[i]).id();
  }
  for (const Guard& guard : evaluator.guards()) {
    imported.graph.outputs.push_back(guard.tensor);
    imported.guards.push_back(guard.value);
  }
  imported.takes_both_branches = evaluator.lacked_data();
  if (before_passes) before_passes(imported.graph);
  Simplify(imported.graph);
  return imported;
}

ImportedGraph ImportInReals(const Model& model, const std::vector<Shape>& shapes,
                            const std::map<int, ArrayView>& known_inputs,
                            const GraphChange& before_passes) {
  return ImportModel(model, shapes, known_inputs, [&](Graph& graph) {
    for (int input = 0; input < std::ssize(model.inputs()); ++input) {
      const TensorInfo& info = model.inputs()[input];
      if (TakesReals(info)) TakeRealInput(graph, input, info.quantization);
    }
    for (size_t i = 0; i < model.outputs().size(); ++i) {
      graph.outputs[i] =
          RealOutput(graph.value(graph.outputs[i]), model.outputs()[i].quantization).id();
    }
    Prune(graph);
    if (before_passes) before_passes(graph);
  });
}

Graph ImportInFloat(const Model& model, const InputShapes& shapes) {
  const auto unquantize = [&](Graph& graph) { UnquantizeAll(graph, model.file().Quantized()); };
  return ImportInReals(model, ResolveShapes(model, shapes), {}, unquantize).graph;
}

bool Fits(const Shape& shape, const Shape& declared) {
  return std::ranges::equal(
      shape, declared, [](int64_t size, int64_t wanted) { return wanted < 0 || size == wanted; });
}

void RequireWhole(const ArrayView& array, const std::string& name) {
  if (std::ssize(array.bytes) != array.type.bytes()) {
    Reject("'{}' is {}, which takes {} bytes, but {} were given", name, ToString(array.type),
           array.type.bytes(), array.bytes.size());
  }
}

bool HasName(const TensorInfo& info, const std::string& name) {
  return name == info.name || (!name.empty() && name == info.alias);
}

std::string ListNames(const std::vector<TensorInfo>& infos) {
  std::vector<std::string> names;
  names.reserve(infos.size());
  for (const TensorInfo& info : infos) names.push_back("'" + info.name + "'");
  return Join(names, ", ");
}

std::optional<Shape> GivenShape(const Model& model, int input, const InputShapes& shapes) {
  const std::vector<TensorInfo>& inputs = model.inputs();
  std::optional<Shape> given;
  for (const auto& entry : shapes) {
    const auto is_named = [&](const TensorInfo& info) {
      return HasName(info, entry.first) || (inputs.size() == 1 && entry.first == "x");
    };
    if (std::ranges::none_of(inputs, is_named)) {
      Reject("a shape is given for '{}', but the inputs are {}", entry.first, ListNames(inputs));
    }
    if (is_named(inputs[input])) given = entry.second;
  }
  if (given && !Fits(*given, inputs[input].type.shape)) {
    Reject("shape {} does not fit input '{}', which is {}", ToString(*given), inputs[input].name,
           ToString(inputs[input].type.shape));
  }
  return given;
}

std::vector<Shape> ResolveShapes(const Model& model, const InputShapes& shapes) {
  std::vector<Shape> resolved;
  for (int input = 0; input < std::ssize(model.inputs()); ++input) {
    const TensorInfo& info = model.inputs()[input];
    Shape shape = GivenShape(model, input, shapes).value_or(info.type.shape);
    std::vector<std::string> open;
    for (size_t axis = 1; axis < shape.size(); ++axis) {
      if (shape[axis] < 0) open.push_back(std::to_string(axis));
    }
    if (!open.empty()) {
      Fail(ErrorCode::kNeedsInput,
           "input '{}' is {}, so the size of {} {} is not known; give its shape (--shape)",
           info.name, ToString(shape), open.size() == 1 ? "axis" : "axes", Join(open, " and "));
    }
    if (!shape.empty() && shape[0] < 0) shape[0] = 1;
    resolved.push_back(std::move(shape));
  }
  return resolved;
}

}  // namespace snugfit
