#include "task.h"

#include <print>

namespace snugfit::cli {
namespace {

Model LoadAsStored(const Flags& flags) {
  const Model model = Model::Load(flags.model);
  return flags.signature ? model.WithSignature(*flags.signature) : model;
}

std::unique_ptr<Dataset> OpenAndTell(const std::string& path, const Model& model,
                                     const DataOptions& options) {
  std::unique_ptr<Dataset> data = OpenDataset(path, model, options);
  if (const int64_t count = data->skipped_files(); count > 0) {
    std::print(stderr,
               "{}: skipped {} file{} other than JPEG or PNG pictures in a class's folder\n",
               Printable(path), count, count == 1 ? "" : "s");
  }
  return data;
}

}  // namespace

Model LoadModel(const Flags& flags) {
  Model model = LoadAsStored(flags);
  if (!flags.classes) return model;
  return model.WithClasses(*flags.classes, flags.options.seed, flags.options.shapes);
}

DataOptions DataOptionsOf(const Flags& flags) {
  DataOptions options = flags.data_options;
  options.labels_path = flags.labels;
  options.shapes = flags.options.shapes;
  options.threads = flags.options.runtime.threads;
  return options;
}

Task LoadTask(const Flags& flags) {
  if (flags.data.empty()) return {LoadModel(flags)};
  Task task{LoadAsStored(flags)};
  DataOptions options = DataOptionsOf(flags);
  task.data = OpenAndTell(flags.data, task.model, options);
  if (flags.classes) {
    task.model = task.model.WithClasses(*flags.classes, flags.options.seed,
                                        InputShapesOf(task.model, *task.data, options.shapes));
  }
  // A Trainer would do this itself, but then both models would be held.
  task.model = DescribedBy(*task.data, std::move(task.model));
  if (flags.validation) {
    options.labels_path = flags.validation_labels;
    options.pixels.reset();  // the model has them by now
    options.flip = options.crop = false;
    task.validation = OpenAndTell(*flags.validation, task.model, options);
  }
  return task;
}

int64_t Task::skipped_files() const {
  return (data ? data->skipped_files() : 0) + (validation ? validation->skipped_files() : 0);
}

}  // namespace snugfit::cli
