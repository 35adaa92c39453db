#include "api/checkpoint_contents.h"

#include <array>
#include <set>

#include "base/text.h"
#include "graph/ops/update.h"

namespace snugfit {
namespace {

constexpr std::array kOptimizerNames = {"sgd", "adam", "adamw"};
constexpr std::array kScheduleNames = {"constant", "cosine"};
constexpr std::array kLossNames = {"cross-entropy", "binary-cross-entropy", "mse"};

std::string Spell(const std::optional<double>& number) {
  return number ? fmt::format("{}", *number) : "default";
}

template <class Enum>
std::string Spell(const std::optional<Enum>& choice, std::span<const char* const> names) {
  return choice ? names[static_cast<int>(*choice)] : "default";
}

// By the weights that they belong to, which are the first input of the update that reads them.
std::map<TensorId, std::vector<TensorId>> FindMoments(const Plan& plan) {
  const auto tensor_of = [&](const Operand& input) {
    return plan.schedule.buffers[input.buffer].tensor;
  };
  std::map<TensorId, std::vector<TensorId>> moments;
  for (const Step& step : plan.schedule.steps) {
    for (const Operand& input : step.inputs) {
      if (plan.schedule.buffers[input.buffer].kind != TensorKind::kState) continue;
      moments[tensor_of(step.inputs[op::Update::kWeights])].push_back(tensor_of(input));
    }
  }
  return moments;
}

}  // namespace

uint32_t Fingerprint(const Graph& graph) {
  // A set, so that it does not matter in which order, or how often, the graph lists them.
  std::set<uint32_t> checksums;
  for (const Tensor& tensor : graph.tensors) {
    if (!tensor.parameter || tensor.parameter->origin == Parameter::kNotInFile) continue;
    if (IsFloat(tensor.parameter->stored.dtype)) {
      checksums.insert(Checksum(*tensor.parameter->bytes));
    }
  }
  const std::vector<uint32_t> sorted(checksums.begin(), checksums.end());
  return Checksum(*BorrowBytes(std::as_bytes(std::span(sorted))));
}

RunSettings SettingsOf(const TrainOptions& options, const Objective& objective,
                       uint32_t fingerprint) {
  std::vector<std::string> shapes;
  std::vector<std::string> losses;
  shapes.reserve(objective.slots.size());
  losses.reserve(objective.terms.size());
  for (const BatchSlot& slot : objective.slots) shapes.push_back(ToString(slot.sample.shape));
  for (const Objective::Term& term : objective.terms) {
    losses.push_back(
        fmt::format("{} on output {}", kLossNames[static_cast<int>(term.loss)], term.output));
  }
  RunSettings settings;
  settings["model"] = fmt::format("{:08x}", fingerprint);
  settings["signature"] = std::to_string(objective.model.signature());
  settings["shapes"] = Join(shapes, " ");
  settings["loss"] = Join(losses, ", ");
  settings["train"] = options.trainable;
  settings["optimizer"] = Spell(options.optimizer, kOptimizerNames);
  settings["schedule"] = Spell(options.schedule, kScheduleNames);
  settings["lr"] = Spell(options.learning_rate);
  settings["momentum"] = Spell(options.momentum);
  settings["weight-decay"] = Spell(options.weight_decay);
  settings["clip"] = Spell(options.clip_norm);
  settings["batch"] = std::to_string(options.batch);
  settings["seed"] = std::to_string(options.seed);
  settings["shuffle"] = options.shuffle ? "on" : "off";
  return settings;
}

TrainedTensors::TrainedTensors(const Plan& plan, Executor& executor,
                               const std::vector<TensorId>& trainables)
    : plan_(plan), executor_(executor) {
  std::map<TensorId, std::vector<TensorId>> moments = FindMoments(plan);
  for (const TensorId weights : trainables) {
    if (!plan.places[weights]) continue;  // no step uses them
    Add({weights, weights}, "weights");
    int number = 0;
    for (const TensorId id : moments[weights]) {
      Add({id, weights}, fmt::format("moment{}", ++number));
    }
  }
}

void TrainedTensors::Load() {
  for (size_t i = 0; i < sources_.size(); ++i) {
    Tensor form = FormOf(sources_[i]);
    form.parameter->bytes = tensors_[i].floats;
    executor_.LoadAs(sources_[i].id, form);
  }
}

void TrainedTensors::Add(const Source& source, const std::string& prefix) {
  const Tensor form = FormOf(source);
  sources_.push_back(source);
  tensors_.push_back({prefix + "/" + form.parameter->name, form.parameter->stored.shape,
                      executor_.StoredAs(source.id, form)});
}

Tensor TrainedTensors::FormOf(const Source& source) const {
  Tensor form = plan_.tensors[source.weights];
  form.parameter->stored.dtype = DType::kFloat32;
  return form;
}

}  // namespace snugfit
