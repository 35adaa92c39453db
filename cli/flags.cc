#include "flags.h"

#include <CLI/CLI.hpp>
#include <cmath>
#include <filesystem>

#include "base/fail.h"

namespace snugfit::cli {
namespace {

// "64M", "1.5G", "80MiB" or plain bytes, in powers of 1024.
int64_t ParseSize(const std::string& text) {
  char* end = nullptr;
  double bytes = std::strtod(text.c_str(), &end);
  std::string unit = CLI::detail::to_lower(CLI::detail::trim_copy(end));
  if (const size_t power = std::string_view("kmgt").find(unit[0]); power != std::string::npos) {
    bytes *= std::pow(1024, power + 1);
    unit.erase(0, unit.ends_with("ib") ? 2 : 1);
  }
  if (end == text.c_str() || (!unit.empty() && unit != "b")) bytes = -1;
  if (!(bytes >= 0 && bytes < 0x1p62)) Reject("'{}' is not a size like 64M, 1.5G or 1048576", text);
  return static_cast<int64_t>(bytes);
}

// "NAME=1x32x32x3".
void ParseShape(const std::string& text, InputShapes& shapes) {
  const size_t equals = text.rfind('=');
  Shape shape;
  for (const std::string& size : CLI::detail::split(text.substr(equals + 1), 'x')) {
    if (equals == std::string::npos || !CLI::detail::lexical_cast(size, shape.emplace_back()) ||
        shape.back() < 1) {
      Reject("'{}' is not a shape like NAME=1x32x32x3", text);
    }
  }
  shapes[text.substr(0, equals)] = shape;
}

// "balanced", or "1,2.5,1".
void ParseClassWeights(const std::string& text, EvalOptions& options) {
  options.balance_classes = text == "balanced";
  if (options.balance_classes) return;
  for (const std::string& number : CLI::detail::split(text, ',')) {
    if (!CLI::detail::lexical_cast(CLI::detail::trim_copy(number),
                                   options.class_weights.emplace_back())) {
      Reject("'{}' is neither 'balanced' nor class weights like 1,2.5,1", text);
    }
  }
}

// Adds options to one command.
class Options {
 public:
  Options(CLI::App& app, Flags& flags, const std::string& name, const std::string& description)
      : command_(*app.add_subcommand(name, description)), flags_(flags), options_(flags.options) {
    command_.add_option("model", flags.model, "A TFLite, Circle or ONNX file")->required();
    command_.add_flag("--json", flags.json, "Print the result as one JSON object");
    Optional("--signature", flags.signature, "The signature to use, instead of the first");
  }

  Options& Shapes() {
    const auto parse = [&shapes = options_.shapes](const std::vector<std::string>& texts) {
      for (const std::string& text : texts) ParseShape(text, shapes);
    };
    command_
        .add_option_function<std::vector<std::string>>(
            "--shape", parse, "An input's shape, where the file leaves it open")
        ->type_name("NAME=1x32x32x3")
        ->allow_extra_args(false);
    return *this;
  }

  Options& Runtime() {
    RuntimeOptions& runtime = options_.runtime;
    Size("--memory", runtime.memory_budget_bytes,
         "The most resident memory that the command may take");
    command_.add_option("--threads", runtime.threads, "[the usable cores]");
    Choice<Planner>("--planner", runtime.planner, "How buffers are placed [best]",
                    {{"best", Planner::kBest},
                     {"wic", Planner::kWic},
                     {"first-fit", Planner::kFirstFit},
                     {"bump", Planner::kBump}});
    Optional("--trace", flags_.trace, "Write the first kernel calls as a Chrome or Perfetto trace");
    command_.add_option("--backend")->check(CLI::IsMember({"cpu"}));
    Choice<Precision>("--precision", runtime.precision,
                      "Of the products in dense layers and convolutions [fp32]",
                      {{"fp32", Precision::kFloat32}, {"bf16", Precision::kBf16}});
    return *this;
  }

  Options& Objective() {
    command_.add_option("--batch", options_.batch, "Samples in a step [32]");
    Optional("--micro-batch", options_.runtime.micro_batch,
             "Samples that pass at once [the fastest that fits]");
    Choice<Loss>("--loss", options_.loss, "[what suits the output and the targets]",
                 {{"cross-entropy", Loss::kCrossEntropy},
                  {"binary-cross-entropy", Loss::kBinaryCrossEntropy},
                  {"mse", Loss::kMeanSquaredError}});
    command_.add_option("--label-smoothing", options_.label_smoothing, "From 0 to under 1 [0]");
    command_.add_option_function<std::string>(
        "--class-weights",
        [&options = options_](const std::string& text) { ParseClassWeights(text, options); },
        "One for each class, with commas between, or balanced");
    return Shapes().Runtime();
  }

  Options& Data(bool required) {
    command_
        .add_option("--data", flags_.data,
                    "A folder of pictures by class, or a CSV, .npz, .npy or IDX file")
        ->required(required);
    Optional("--labels", flags_.labels, "The labels for an .npy or IDX file");
    DataOptions& data = flags_.data_options;
    Columns("--label", data.label_columns, "The column of a CSV file to predict; may be repeated");
    Columns("--ignore", data.ignored_columns, "A column that is no input; may be repeated");
    Choice<char>("--decimal", data.decimal_mark,
                 "The decimal mark of a CSV file [as its numbers show]",
                 {{"point", '.'}, {"comma", ','}});
    return Pixels();
  }

  Options& Pixels() {
    const auto parse = [&pixels = flags_.data_options.pixels](const std::string& text) {
      pixels = ParsePixelScaling(text);
    };
    command_
        .add_option_function<std::string>(
            "--pixels", parse,
            "0..255, 0..1, -1..1, imagenet or MEAN/DEVIATION [as the model says]")
        ->type_name("SCALING");
    return *this;
  }

  Options& Training() {
    Optional("--epochs", options_.epochs, "[3, or enough for 300 steps]");
    Optional("--steps", options_.steps, "Overrides --epochs");
    Choice<Optimizer>(
        "--optimizer", options_.optimizer,
        "As in PyTorch [Adam with warm-up, decay and scaled steps]",
        {{"sgd", Optimizer::kSgd}, {"adam", Optimizer::kAdam}, {"adamw", Optimizer::kAdamW}});
    Optional("--lr", options_.learning_rate, "The peak learning rate [found by a short probe]");
    Optional("--warmup", options_.warm_up_steps,
             "Steps over which the rate rises [a tenth; 0 for a named optimizer]");
    command_.add_option("--momentum", options_.momentum, "Of SGD [0]");
    Optional("--weight-decay", options_.weight_decay, "[0.01 for AdamW, else 0]");
    Optional("--clip", options_.clip_norm,
             "The largest norm of the gradient; 0 for any [1; 0 for a named optimizer]");
    Choice<RateSchedule>(
        "--schedule", options_.schedule, "[cosine; constant for a named optimizer]",
        {{"constant", RateSchedule::kConstant}, {"cosine", RateSchedule::kCosine}});
    command_.add_option("--train", options_.trainable,
                        "all, head, bias, norm, last:N, lora:R or name patterns [all]");
    Optional("--classes", flags_.classes, "A new last layer with this many classes");
    command_.add_option("--seed", options_.seed, "For the order of samples and a new head [0]");
    command_.add_flag("!--no-shuffle", options_.shuffle, "Keep the samples in their order");
    command_.add_flag("--flip", flags_.data_options.flip, "Mirror half of the pictures at random");
    command_.add_flag("--crop", flags_.data_options.crop,
                      "Move each by up to an eighth of its size");
    return Objective();
  }

  template <class T>
  CLI::Option* Optional(const std::string& name, std::optional<T>& value, const std::string& help) {
    return command_.add_option_function<T>(name, [&value](const T& given) { value = given; }, help);
  }

  void Size(const std::string& name, std::optional<int64_t>& bytes, const std::string& help) {
    const auto parse = [&bytes](const std::string& text) { bytes = ParseSize(text); };
    command_.add_option_function<std::string>(name, parse, help)->type_name("SIZE");
  }

  CLI::App* operator->() { return &command_; }

  template <class Enum, class Target>
  void Choice(const std::string& name, Target& target, const std::string& help,
              const std::vector<std::pair<std::string, Enum>>& choices) {
    std::vector<std::string> names;
    names.reserve(choices.size());
    for (const auto& choice : choices) names.push_back(choice.first);
    const auto parse = [&target, choices, names](const std::string& text) {
      target = choices[std::ranges::find(names, text) - names.begin()].second;
    };
    command_.add_option_function<std::string>(name, parse, help)->check(CLI::IsMember(names));
  }

 private:
  void Columns(const std::string& name, std::vector<std::string>& columns,
               const std::string& help) {
    // CLI11 would take a vector's "[kg]" for a list.
    command_
        .add_option_function<std::string>(
            name, [&columns](const std::string& text) { columns.push_back(text); }, help)
        ->trigger_on_parse()
        ->type_name("COLUMN");
  }

  CLI::App& command_;
  Flags& flags_;
  TrainOptions& options_;
};

void DefineCommands(CLI::App& app, Flags& flags) {
  Options(app, flags, "inspect", "Show a model's inputs, outputs, layers and weights").Shapes();

  Options run(app, flags, "run", "Run a model on a picture or on arrays");
  run->add_option("--input", flags.data,
                  "A picture, an .npz with an array for each input, or an .npy")
      ->required();
  run.Optional("--output", flags.output, "An .npz for the outputs, or an .npy for a single one");
  run->add_option("--top", flags.top_classes, "How many classes to show for a picture [5]")
      ->check(CLI::Range(1, 1000));
  run.Pixels().Shapes().Runtime();

  Options train(app, flags, "train", "Fine-tune a model and save it");
  train.Optional("--out", flags.output, "The tuned model, in the format that came in")->required();
  train.Data(/*required=*/true);
  train.Optional("--val", flags.validation, "Samples to validate on");
  train.Optional("--val-labels", flags.validation_labels, "Their labels, for an .npy or IDX file")
      ->needs("--val");
  train
      .Optional("--val-split", flags.options.validation_split,
                "The share of the data to validate on instead [0.1; 0 for a named optimizer]")
      ->excludes("--val");
  train.Optional("--patience", flags.options.patience, "Stop after this many epochs without gain");
  train.Choice<bool>("--keep", flags.options.keep_best, "Which weights to save [best]",
                     {{"best", true}, {"last", false}});
  train->add_flag("!--no-cache", flags.options.cache_front,
                  "Run frozen layers again in each epoch");
  train.Optional("--report", flags.report, "An HTML page with the curves and the memory plan")
      ->type_name("FILE");
  train.Optional("--log", flags.log, "A line of JSON for each step")->type_name("FILE");
  train->add_flag("--force", flags.force, "Save even a model that validates worse");
  train.Optional("--checkpoint", flags.checkpoint, "A file that keeps the run's state")
      ->type_name("FILE");
  train->add_flag("--resume", flags.resume, "Continue from the checkpoint, if it exists")
      ->needs("--checkpoint");
  train->add_option("--checkpoint-every", flags.checkpoint_seconds, "Seconds between them [60]")
      ->check(CLI::Range(0.0, 86400.0))
      ->needs("--checkpoint");
  train.Training();

  Options(app, flags, "eval", "Measure loss and accuracy, in all and by class")
      .Data(/*required=*/true)
      .Objective();

  Options plan(app, flags, "plan",
               "Show a step's memory without running it, or place the blocks of a CSV file");
  plan->add_flag("--inference", flags.inference, "Plan a run instead of a training step");
  plan.Optional("--html", flags.html, "Draw the arena over time, as one page");
  plan.Optional("--output", flags.output, "For a CSV file: where to write it with offsets");
  plan.Size("--capacity", flags.capacity, "For a CSV file: stop searching once it fits");
  plan.Data(/*required=*/false).Training();

  Options bench(app, flags, "bench", "Time whole training steps on made-up batches");
  bench->add_flag("--inference", flags.inference, "Time runs on one sample instead");
  bench->add_option("--seconds", flags.seconds, "[3]")->check(CLI::Range(0.0, 86400.0));
  bench->add_flag("--profile", flags.profile, "Show time and GFLOP/s by operator");
  bench->add_option("--input", flags.data, "For --inference: real inputs, as for run");
  bench.Data(/*required=*/false).Training();

  app.add_subcommand("operators", "List each format's operators, and which of them train")
      ->add_flag("--json", flags.json, "Print the result as one JSON object");
}

// An output may replace an input of its own kind, as a tuned model does the original.
void RequireInputsKept(const Flags& flags) {
  using Path = std::optional<std::string>;
  const auto keep = [&](const Path& input, std::string_view kind, const Path& result) {
    for (const Path& output : {result, flags.html, flags.trace, flags.report, flags.log}) {
      std::error_code absent;
      if (output && input && std::filesystem::equivalent(*output, *input, absent)) {
        Reject("cannot write {}: it holds the {}", *output, kind);
      }
    }
  };
  keep(flags.model, "model", flags.command == "run" ? flags.output : std::nullopt);
  for (const Path& data :
       {Path(flags.data), flags.labels, flags.validation, flags.validation_labels}) {
    keep(data, "data", flags.command == "train" ? flags.output : std::nullopt);
  }
}

void RequireDistinctOutputs(const Flags& flags) {
  std::map<std::filesystem::path, std::string_view> writers;
  for (const auto& [flag, path] : {std::pair{"the result", flags.output},
                                   {"--checkpoint", flags.checkpoint},
                                   {"--html", flags.html},
                                   {"--trace", flags.trace},
                                   {"--report", flags.report},
                                   {"--log", flags.log}}) {
    if (!path) continue;
    std::error_code error;  // left for the write to report
    const auto file =
        std::filesystem::weakly_canonical(std::filesystem::absolute(*path, error), error);
    if (const auto [first, is_new] = writers.emplace(file, flag); !is_new && !error) {
      Reject("{} cannot serve both {} and {}", *path, first->second, flag);
    }
  }
}

}  // namespace

std::optional<Flags> ParseFlags(int argc, const char* const* argv) {
  Flags flags;
  CLI::App app("Fine-tune the model you shipped, in the memory you have.", "snugfit");
  app.set_version_flag("--version", "snugfit " SNUGFIT_VERSION);
  app.require_subcommand(0, 1);
  DefineCommands(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    Reject("{} (see --help)", error.what());
  }
  if (app.get_subcommands().empty()) Reject("a command is needed\n\n{}", app.help());
  flags.command = app.get_subcommands()[0]->get_name();
  RequireInputsKept(flags);
  RequireDistinctOutputs(flags);
  return flags;
}

}  // namespace snugfit::cli
