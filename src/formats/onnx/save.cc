#include "formats/onnx/save.h"

#include <filesystem>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "formats/onnx/parse.h"
#include "formats/onnx/quantized_edits.h"

namespace snugfit::onnx {
namespace {

namespace fs = std::filesystem;

// A node can read one merged constant both as a weight and as a statistic, which is all ones or
// all zeros too in a new batch normalisation.
bool IsStatistic(const Model& model, const Use& use) {
  return model.nodes[use.node].op == "BatchNormalization" && use.slot >= 3;
}

void ApplyEdit(const Model& model, const WeightEdit& edit, Editor& editor) {
  const Parameter& parameter = *edit.parameter;
  const StoredTensor& tensor = model.tensors.at(parameter.origin);
  Ensure(edit.bytes->size() == tensor.bytes->size(), "an edit has the size of its tensor");
  std::vector<Route> routes = RoutesFrom(model, tensor.variable);

  if (parameter.readers.empty()) {
    editor.Overwrite(parameter.origin, edit.bytes);
    for (const Route& route : routes) {
      if (!IsStatistic(model, route.use)) continue;
      editor.Rebind({route}, {parameter.stored, tensor.bytes, tensor.external});
    }
    return;
  }
  const auto is_reader = [&](int node) { return std::ranges::contains(parameter.readers, node); };
  for (const int reader : parameter.readers) {
    if (std::ranges::none_of(routes,
                             [&](const Route& route) { return route.use.node == reader; })) {
      Reject("cannot save a separate copy of '{}' for {}, which gets it indirectly", parameter.name,
             model.DescribeNode(reader));
    }
  }
  std::erase_if(routes, [&](const Route& route) {
    return !is_reader(route.use.node) || IsStatistic(model, route.use) ||
           std::ranges::any_of(route.views, is_reader);
  });
  editor.Rebind(std::move(routes), {parameter.stored, edit.bytes, tensor.external});
}

// Writes the model last, so that it never names a side file that is not complete. An empty
// `side_path` is for a model without external data.
void WritePair(const Model& model, const SideFiles& sources, std::span<const WeightEdit> edits,
               const std::string& path, const std::string& side_path) {
  sources.RequireUnchanged();
  const EditedModel edited = ApplyEdits(model, edits, fs::path(side_path).filename());
  if (edited.model->size() > INT32_MAX) {
    Reject("the model would take {} bytes; an ONNX file holds 2 GiB", edited.model->size());
  }
  AtomicFile file(path);
  file.Write(*edited.model);
  std::optional<AtomicFile> side_file;
  if (!side_path.empty()) side_file.emplace(side_path).Write(*edited.side_file);
  sources.RequireUnchanged();
  if (side_file) side_file->Commit();
  file.Commit();
}

fs::file_type TypeOf(const std::string& path) {
  std::error_code error;
  return fs::symlink_status(path, error).type();
}

bool Exists(const std::string& path) {
  return TypeOf(path) != fs::file_type::not_found && TypeOf(path) != fs::file_type::none;
}

// The first of PATH.data, PATH.1.data, ... that is not taken.
std::string SidePath(const std::string& path,
                     const std::function<bool(const std::string&)>& is_taken) {
  std::string side_path = path + ".data";
  for (int serial = 1; is_taken(side_path); ++serial) {
    side_path = Format("{}.{}.data", path, serial);
  }
  return side_path;
}

}  // namespace

EditedModel ApplyEdits(const Model& model, std::span<const WeightEdit> edits,
                       std::string location) {
  Editor editor(model, std::move(location));
  const QuantizedIndex quantized(model);
  for (const WeightEdit& edit : edits) {
    const QuantizedIndex::Entry* entry = quantized.WithOrigin(edit.parameter->origin);
    if (entry == nullptr) {
      ApplyEdit(model, edit, editor);
      continue;
    }
    std::optional<NewTensor> content;
    if (edit.bytes) {
      const StoredTensor& old = model.tensors[model.variables[entry->variable].tensor];
      content = {{entry->dtype, old.shape}, edit.bytes, old.external};
    }
    Requantize(model, quantized, *entry, edit.parameter->readers, edit.quantization.value(),
               content, editor);
  }
  return editor.Finish();
}

void SaveModel(const Model& model, const SideFiles& side_files, std::span<const WeightEdit> edits,
               const std::string& path) {
  side_files.RequireNotHeld(path);
  if (std::ranges::none_of(model.tensors, &StoredTensor::external)) {
    return WritePair(model, side_files, edits, path, "");
  }
  const std::string side_path = SidePath(path, [&](const std::string& candidate) {
    if (!Exists(candidate)) return false;
    return TypeOf(candidate) != fs::file_type::regular || side_files.IsModel(candidate) ||
           (side_files.Holds(candidate) && !side_files.IsModel(path));
  });
  if (!Exists(side_path)) return WritePair(model, side_files, edits, path, side_path);

  // Two files cannot be replaced in one step. So the new pair is first saved with a spare side
  // file, which frees the usual one, and is then saved again with that.
  const std::string spare_path = SidePath(path, Exists);
  WritePair(model, side_files, edits, path, spare_path);
  const auto saved = std::make_shared<InputFile>(path);
  SideFiles spare(saved);
  WritePair(ParseModel(saved, spare), spare, {}, path, side_path);
  std::error_code ignored;
  fs::remove(spare_path, ignored);
}

}  // namespace snugfit::onnx
