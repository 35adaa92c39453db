#include "formats/nnpackage/package.h"

#include <algorithm>
#include <deque>
#include <filesystem>

#include "base/fail.h"
#include "formats/graph_inputs.h"
#include "formats/nnpackage/manifest.h"
#include "formats/nnpackage/settings.h"
#include "formats/nnpackage/staged_folder.h"
#include "formats/tflite/tflite_file.h"
#include "graph/quantized_tensors.h"

namespace snugfit {
namespace nnpackage {
namespace {

namespace fs = std::filesystem;

// `folder` is canonical.
std::shared_ptr<const InputFile> OpenWithin(const fs::path& folder, const std::string& name) {
  const fs::path relative = fs::path(name).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      name.contains('\0')) {
    Reject("the path '{}' leads out of the package", name);
  }
  std::error_code missing;  // opening it reports that
  if (const fs::path real = fs::canonical(folder / relative, missing);
      !missing && real != folder / relative) {
    Reject("the path '{}' leads through a symbolic link", name);
  }
  return std::make_shared<const InputFile>(folder / relative);
}

TfliteFile OpenMember(const fs::path& folder, const std::string& name) {
  const auto file = OpenWithin(folder, name);
  try {
    if (!IsTflite(*file)) Reject("it is not a TFLite or Circle model");
    return {file, file};
  } catch (const Error& error) {
    Fail(error.code(), "{}: {}", name, error.what());
  }
}

class Package final : public ModelFile {
 public:
  Package(fs::path folder, Manifest manifest, std::vector<TfliteFile> models)
      : folder_(std::move(folder)), manifest_(std::move(manifest)), models_(std::move(models)) {
    for (const TfliteFile& model : models_)
      numberings_.push_back(model.NumberingAfter(numberings_.back()));
    if (!connected()) {
      signatures_ = models_[0].signatures();
      return;
    }
    signatures_ = {{"", Describe(manifest_.inputs, &Signature::inputs),
                    Describe(manifest_.outputs, &Signature::outputs)}};
    for (const auto& [input, output] : manifest_.sources) {
      InfoOf(input, &Signature::inputs);
      InfoOf(output, &Signature::outputs);
    }
    for (const Port output : manifest_.outputs) AddToOrder(output.model, 0);
  }

  std::string_view format() const override { return "nnpackage"; }
  const std::vector<Signature>& signatures() const override { return signatures_; }

  FileDetails Details() const override {
    FileDetails details = models_[0].Details();
    const std::string config = "metadata/" + manifest_.config;
    std::error_code missing;  // onert does without the file too
    if (!manifest_.config.empty() && fs::exists(folder_ / config, missing)) {
      details.settings = ParseSettings(*OpenWithin(folder_, config));
    }
    return details;
  }

  std::vector<std::string> Unsupported() const override {
    std::vector<std::string> lines;
    for (const int model : connected() ? order_ : std::vector{0}) {
      for (const std::string& line : models_[model].Unsupported()) {
        lines.push_back(manifest_.models[model] + ": " + line);
      }
    }
    return lines;
  }

  Graph Import(const ImportRequest& request) const override {
    if (!connected()) return models_[0].Import(request);
    Graph graph;
    const Values inputs = AddInputs(graph, signatures_[0], request);
    std::vector<Values> outputs(models_.size());
    const auto result_at = [&](Port port) { return outputs[port.model][port.position]; };
    for (const int model : order_) {
      Values arguments;
      for (const Port port : InputsOf(model)) {
        const auto given = std::ranges::find(manifest_.inputs, port);
        arguments.push_back(given != manifest_.inputs.end()
                                ? inputs[given - manifest_.inputs.begin()]
                                : result_at(manifest_.sources.at(port)));
      }
      outputs[model] = models_[model].Call(graph, arguments, request, numberings_[model]);
    }
    for (const Port port : manifest_.outputs) graph.outputs.push_back(result_at(port).id());
    return graph;
  }

  QuantizedTensors Quantized() const override {
    QuantizedTensors tensors;
    for (size_t model = 0; model < models_.size(); ++model) {
      tensors.Append(models_[model].Quantized(), numberings_[model].first_tensor,
                     numberings_[model].first_operator);
    }
    return tensors;
  }

  std::unique_ptr<ModelFile> WithEdits(std::span<const WeightEdit> edits) const override {
    std::vector<TfliteFile> models;
    ForEachModel(edits, [&](size_t model, std::span<const WeightEdit> own) {
      models.push_back(models_[model].CopyWithEdits(own));
    });
    return std::make_unique<Package>(folder_, manifest_, std::move(models));
  }

  std::unique_ptr<ModelFile> WithHead(const NewHead& head) const override {
    if (head.appended && connected() &&
        (manifest_.outputs.size() > 1 || manifest_.outputs[0].position != 0 ||
         head.appended->mask)) {
      Reject("a head can follow a package's backbone only if that has one output and no mask");
    }
    const int model = head.appended ? Annotated(manifest_.outputs).model
                                    : OwnerOf(head.node, &Numbering::first_operator);
    std::vector<TfliteFile> models = models_;
    models[model] = models[model].CopyWithHead(
        {head.node - numberings_[model].first_operator, head.weights, head.appended});
    return std::make_unique<Package>(folder_, manifest_, std::move(models));
  }

  Annotations ReadAnnotations(int signature) const override {
    const auto at = [&](Port port) {
      return port.position == 0 ? models_[port.model].ReadAnnotations(signature) : Annotations{};
    };
    Annotations annotations = at(Annotated(manifest_.inputs));
    annotations.labels = at(Annotated(manifest_.outputs)).labels;
    return annotations;
  }

  // A model has no place for those of a port other than its first.
  std::unique_ptr<ModelFile> WithAnnotations(int signature,
                                             const Annotations& change) const override {
    std::vector<TfliteFile> models = models_;
    const auto annotate = [&](Port port, const Annotations& part) {
      if (port.position != 0) return;
      models[port.model] = models[port.model].CopyWithAnnotations(signature, part);
    };
    if (change.labels) annotate(Annotated(manifest_.outputs), {.labels = change.labels});
    if (change.pixels || change.feature_names) {
      annotate(Annotated(manifest_.inputs),
               {.pixels = change.pixels, .feature_names = change.feature_names});
    }
    return std::make_unique<Package>(folder_, manifest_, std::move(models));
  }

  std::unique_ptr<ModelFile> WithOperator(const std::string& code,
                                          const CustomOperator& definition) const override {
    std::vector<TfliteFile> models = models_;
    for (TfliteFile& model : models) model = model.CopyWithOperator(code, definition);
    return std::make_unique<Package>(folder_, manifest_, std::move(models));
  }

  std::unique_ptr<ModelFile> Converted(const SaveOptions& options) const override {
    if (options.as_circle) {
      if (connected() && models_.size() > 1) {
        Reject("a package of {} models cannot be saved as one Circle file", models_.size());
      }
      return models_[0].Converted(options);
    }
    std::vector<TfliteFile> models = models_;
    models[0] = models[0].CopyConverted(options);
    return std::make_unique<Package>(folder_, manifest_, std::move(models));
  }

  void RequireUnchanged() const override {
    for (const TfliteFile& model : models_) model.RequireUnchanged();
  }

  void RequireWritable(const std::string& path) const override {
    StagedFolder trial(path, folder_);
  }

  void Save(std::span<const WeightEdit> edits, const std::string& path) const override {
    StagedFolder staged(path, folder_);
    ForEachModel(edits, [&](size_t model, std::span<const WeightEdit> own) {
      models_[model].Save(own, staged.Prepare(manifest_.models[model]));
    });
    staged.Commit();
  }

 private:
  using Side = std::vector<TensorInfo> Signature::*;

  bool connected() const { return !manifest_.outputs.empty(); }

  // With the edits that concern it, in its own numbers.
  void ForEachModel(std::span<const WeightEdit> edits,
                    const std::function<void(size_t, std::span<const WeightEdit>)>& visit) const {
    std::deque<Parameter> renumbered;
    std::vector<std::vector<WeightEdit>> edits_of(models_.size());
    for (const WeightEdit& edit : edits) {
      Parameter& parameter = renumbered.emplace_back(*edit.parameter);
      const int model = OwnerOf(parameter.origin, &Numbering::first_tensor);
      parameter.origin -= numberings_[model].first_tensor;
      for (int& reader : parameter.readers) reader -= numberings_[model].first_operator;
      edits_of[model].emplace_back(edit).parameter = &parameter;
    }
    for (size_t model = 0; model < models_.size(); ++model) visit(model, edits_of[model]);
  }

  // The package's first input or output.
  Port Annotated(const std::vector<Port>& ports) const {
    return connected() && !ports.empty() ? ports[0] : Port{0, 0};
  }

  int OwnerOf(int number, int Numbering::* first) const {
    const auto model =
        std::ranges::upper_bound(numberings_, number, {}, first) - numberings_.begin() - 1;
    Ensure(model >= 0 && model < std::ssize(models_), "a tensor or node comes from the package");
    return static_cast<int>(model);
  }

  std::vector<Port> InputsOf(int model) const {
    std::vector<Port> ports(models_[model].signatures()[0].inputs.size());
    for (int position = 0; position < std::ssize(ports); ++position)
      ports[position] = {model, position};
    return ports;
  }

  const TensorInfo& InfoOf(Port port, Side side) const {
    const std::vector<TensorInfo>& infos = models_[port.model].signatures()[0].*side;
    if (port.position >= std::ssize(infos)) {
      Reject("its manifest names {} {} of {}, which has {}",
             side == &Signature::inputs ? "input" : "output", port.position,
             manifest_.models[port.model], infos.size());
    }
    return infos[port.position];
  }

  // Where two models use one name, the later gets its number in front.
  std::vector<TensorInfo> Describe(const std::vector<Port>& ports, Side side) const {
    std::vector<TensorInfo> infos;
    for (const Port port : ports) {
      TensorInfo info = InfoOf(port, side);
      for (std::string TensorInfo::* name : {&TensorInfo::name, &TensorInfo::alias}) {
        if (!(info.*name).empty() && std::ranges::contains(infos, info.*name, name)) {
          info.*name = Format("{}:{}", port.model, info.*name);
        }
      }
      infos.push_back(std::move(info));
    }
    return infos;
  }

  // After the models that feed it.
  void AddToOrder(int model, int depth) {
    if (std::ranges::contains(order_, model)) return;
    if (depth > std::ssize(models_)) Reject("its manifest connects the models in a circle");
    for (const Port port : InputsOf(model)) {
      if (manifest_.sources.contains(port)) {
        AddToOrder(manifest_.sources.at(port).model, depth + 1);
      } else if (std::ranges::count(manifest_.inputs, port) != 1) {
        Reject("its manifest must feed input {} of {} exactly once", port.position,
               manifest_.models[model]);
      }
    }
    order_.push_back(model);
  }

  fs::path folder_;
  Manifest manifest_;
  std::vector<TfliteFile> models_;
  std::vector<Numbering> numberings_ = {{}};  // of each model, and then the end
  std::vector<int> order_;
  std::vector<Signature> signatures_;
};

}  // namespace

}  // namespace nnpackage

std::unique_ptr<ModelFile> OpenNnpackage(const std::string& path) {
  using namespace nnpackage;
  std::error_code error;
  const fs::path folder = fs::canonical(path, error);
  if (error || !fs::exists(folder / kManifestPath, error)) {
    Reject("it is a folder, but has no {} as an nnpackage does", kManifestPath);
  }
  Manifest manifest = ParseManifest(*OpenWithin(folder, kManifestPath));
  std::vector<TfliteFile> models;
  for (std::string& name : manifest.models) {
    models.push_back(OpenMember(folder, name));
    name = fs::path(name).lexically_normal();
    if (std::ranges::count(std::span(manifest.models).first(models.size()), name) > 1) {
      Reject("its manifest lists {} twice", name);
    }
  }
  return std::make_unique<Package>(folder, std::move(manifest), std::move(models));
}

}  // namespace snugfit
