#include "api/run_settings.h"

#include <array>
#include <set>

#include "base/text.h"

namespace snugfit {
namespace {

constexpr std::array kOptimizerNames = {"sgd", "adam", "adamw"};
constexpr std::array kScheduleNames = {"constant", "cosine"};
constexpr std::array kLossNames = {"cross-entropy", "binary-cross-entropy", "mse"};

std::string Spell(const std::optional<double>& number) {
  return number ? Format("{}", *number) : "default";
}

template <class Enum>
std::string Spell(const std::optional<Enum>& choice, std::span<const char* const> names) {
  return choice ? names[static_cast<int>(*choice)] : "default";
}

}  // namespace

uint32_t Fingerprint(const Graph& graph) {
  // A set, so that it does not matter in which order, or how often, the graph lists them.
  std::set<uint32_t> checksums;
  for (const Tensor& tensor : graph.tensors) {
    if (!tensor.parameter || tensor.parameter->origin == Parameter::kNotInFile) continue;
    // Wider integers are mostly shapes, which a graph may or may not keep.
    const DType dtype = tensor.parameter->stored.dtype;
    if (IsFloat(dtype) || SizeOf(dtype) == 1) {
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
        Format("{} on output {}", kLossNames[static_cast<int>(term.loss)], term.output));
  }
  RunSettings settings;
  settings["model"] = Format("{:08x}", fingerprint);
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
  settings["warmup"] = Spell(std::optional<double>(options.warm_up_steps));
  settings["adam"] = Format("{} {} {} {}", options.adam.beta1, options.adam.beta2,
                            options.adam.epsilon, options.adam.epsilon_before_correction);
  settings["label-smoothing"] = Spell(options.label_smoothing);
  settings["class-weights"] =
      options.balance_classes ? "balanced" : JoinNumbers(options.class_weights);
  settings["reduction"] = options.sum_over_batch ? "sum" : "mean";
  settings["keep"] = options.keep_best ? "best" : "last";
  settings["batch"] = std::to_string(options.batch);
  settings["seed"] = std::to_string(options.seed);
  settings["shuffle"] = options.shuffle ? "on" : "off";
  settings["augmentation"] = objective.augments ? "on" : "default";
  const std::optional<PixelScaling> pixels = objective.model.pixel_scaling();
  settings["pixels"] =
      pixels ? JoinNumbers(pixels->mean) + "/" + JoinNumbers(pixels->deviation) : "default";
  const std::string labels = Join(objective.model.labels(), "\n");
  settings["labels"] =
      labels.empty() ? "default"
                     : Format("{:08x}", Checksum(*BorrowBytes(std::as_bytes(std::span(labels)))));
  return settings;
}

}  // namespace snugfit
