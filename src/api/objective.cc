#include "api/objective.h"

#include <utility>

#include "api/class_balance.h"
#include "api/class_names.h"
#include "api/columns.h"
#include "api/import.h"
#include "base/arithmetic.h"
#include "graph/ops/elementwise.h"
#include "graph/rewrite.h"
#include "train/chunked_loss.h"

namespace snugfit {
namespace {

constexpr int64_t kMostBatch = int64_t{1} << 20;

std::vector<Shape> SampleShapes(const Model& model, const Dataset& data, const InputShapes& given) {
  std::vector<Shape> shapes;
  for (const int column : InputColumns(model, data)) {
    const int input = static_cast<int>(shapes.size());
    TensorInfo info = model.inputs()[input];
    info.type.shape = GivenShape(model, input, given).value_or(info.type.shape);
    shapes.push_back(InputShapeOf(data.columns()[column], info));
  }
  return shapes;
}

Graph ImportForData(const Model& model, const InputShapes& given, const Dataset& data,
                    std::map<int, Array>& fixed_inputs) {
  const std::vector<int> columns = InputColumns(model, data);
  const std::vector<Shape> shapes = SampleShapes(model, data, given);
  std::map<int, ArrayView> known;
  for (int input = 0; input < std::ssize(columns); ++input) {
    const Dataset::Column& column = data.columns()[columns[input]];
    const TensorType type{model.inputs()[input].type.dtype, shapes[input]};
    if (column.type.shape[0] != 1 || type.elements() > Objective::kMostFixedElements) continue;
    Array& array = fixed_inputs[input] = Array::Zeros(type);
    data.Read(columns[input], 0, type.elements(), type.dtype, array.bytes().data());
    known.emplace(input, array.view());
  }
  ImportedGraph imported = ImportInReals(model, shapes, known);
  if (imported.guards.empty()) fixed_inputs.clear();
  return std::move(imported.graph);
}

TargetForm FormWithoutData(Value output, const EvalOptions& options) {
  if (!options.targets) return GuessTargetForm(output, options.loss);
  if (*options.targets == TargetKind::kValues) return {};
  if (output.rank() == 0) Reject("an output that is one number has no classes for labels");
  return {output.rank() - 1};
}

}  // namespace

InputShapes InputShapesOf(const Model& model, const Dataset& data, const InputShapes& given) {
  const std::vector<Shape> shapes = SampleShapes(model, data, given);
  InputShapes named;
  for (size_t input = 0; input < shapes.size(); ++input)
    named[model.inputs()[input].name] = shapes[input];
  return named;
}

Objective::Objective(Model source, const EvalOptions& options, const Dataset* data)
    : model(std::move(source)),
      sums_over_batch(options.sum_over_batch),
      augments(data != nullptr && data->augments()),
      keeps_predictions_(options.keep_predictions) {
  if (options.batch < 1 || options.batch > kMostBatch) {
    Reject("a batch can have 1 to {} samples, not {}", kMostBatch, options.batch);
  }
  graph = data != nullptr ? ImportForData(model, options.shapes, *data, fixed_inputs)
                          : ImportInReals(model, ResolveShapes(model, options.shapes)).graph;
  for (size_t input = 0; input < graph.inputs.size(); ++input) {
    slots.push_back({model.inputs()[input].name, graph.tensors[graph.inputs[input]].type});
  }

  std::vector<std::optional<int>> columns;
  if (data != nullptr) columns = TargetColumns(model, *data);
  for (int index = 0; index < std::ssize(model.outputs()); ++index) {
    const Value output = graph.value(graph.outputs[index]);
    const std::string& name = model.outputs()[index].name;
    if (data != nullptr ? !columns[index] : !IsFloat(output.dtype())) continue;
    const TargetForm form = data != nullptr ? TargetFormOf(data->columns()[*columns[index]], name,
                                                           output.shape(), model.format() == "onnx")
                                            : FormWithoutData(output, options);
    LossOptions loss{options.loss.value_or(DefaultLoss(output, form)),
                     options.label_smoothing,
                     {options.class_weights.begin(), options.class_weights.end()}};
    if (options.balance_classes && data != nullptr) {
      loss.class_weights = BalancedWeights(RenumberedData(*data, model), *columns[index],
                                           output.shape(), form, *loss.loss);
    }
    goals_.push_back({index, form, std::move(loss)});
  }
  if (goals_.empty()) Reject("the model has no float output to take a loss on");
  AddLosses();
}

Graph Objective::Import(const GraphChange& change) const {
  std::vector<Shape> shapes;
  for (const BatchSlot& slot : std::span(slots).first(first_target())) {
    shapes.push_back(slot.sample.shape);
  }
  std::map<int, ArrayView> known;
  for (const auto& [input, array] : fixed_inputs) known.emplace(input, array.view());
  return ImportInReals(model, shapes, known, change).graph;
}

void Objective::Rebuild(const GraphChange& change) {
  graph = {};
  graph = Import(change);
  slots.resize(first_target());
  terms.clear();
  AddLosses();
}

void Objective::DropTotal() {
  graph.outputs.pop_back();
  Prune(graph);
}

void Objective::AddLosses() {
  const Values outputs = graph.values(std::exchange(graph.outputs, {}));
  graph.current_origin = {.name = "loss"};
  Values sums;
  for (const auto& [index, form, loss] : goals_) {
    const Value output = outputs[index];
    const std::string& name = model.outputs()[index].name;
    const LossTerm term = AddLoss(output, name, form, loss);
    const int64_t classes = term.scores.dim(1);
    slots.push_back(
        {name, term.target.type(), form.class_axis ? classes : 0, index, output.shape()});
    terms.push_back({index, term.loss, term.terms, term.scores.dim(0), classes, term.threshold});
    if (form.class_axis && term.loss == Loss::kCrossEntropy) {
      terms.back().label_weights = loss.class_weights;
    }
    graph.outputs.insert(graph.outputs.end(), {term.sum.id(), term.scores.id(), term.truth.id()});
    sums.push_back(term.sum);
  }

  for (size_t term = 0; keeps_predictions_ && term < terms.size(); ++term) {
    graph.outputs.push_back(Cast(outputs[terms[term].output], DType::kFloat32).id());
  }

  std::optional<Value> total;
  for (const Value& sum : sums) {
    const Value scaled = sum * graph.AddInput("loss scale", {DType::kFloat32, {}});
    total = total ? *total + scaled : scaled;
  }
  graph.outputs.push_back(total->id());
  graph.current_origin = {};
  Prune(graph);
  for (size_t index = 0; index < terms.size(); ++index) {
    terms[index].is_chunked = terms[index].loss == Loss::kCrossEntropy &&
                              ChunkLoss(graph, graph.outputs[index * kOutputsPerTerm + 1]);
  }
}

}  // namespace snugfit
