#include "base/text.h"
#include "commands.h"

namespace snugfit::cli {
namespace {

Json Describe(const std::string& name, const TensorType& type) {
  return {{"name", name}, {"dtype", NameOf(type.dtype)}, {"shape", type.shape}};
}

std::string DescribeScales(const Quantization& quantization) {
  const auto& [scales, zero_points, axis] = quantization;
  if (quantization.empty()) return "";
  return quantization.per_tensor()
             ? Format(", scale {:.6g}, zero point {}", scales[0], zero_points[0])
             : Format(", {} scales along axis {}", scales.size(), axis);
}

void AddTensors(const char* key, const std::vector<TensorInfo>& infos, Result& result) {
  result.json[key] = Json::array();
  result.text += Format("\n{}\n", key);
  for (const TensorInfo& info : infos) {
    Json& entry = result.json[key].emplace_back(Describe(info.name, info.type));
    entry["signature_name"] = info.alias.empty() ? Json() : Json(info.alias);
    const auto& [scales, zero_points, axis] = info.quantization;
    entry["quantization"] =
        scales.empty() ? Json()
                       : Json{{"scales", scales}, {"zero_points", zero_points}, {"axis", axis}};
    result.text += Format("  {:<28} {}{}{}\n", ToString(info.type), info.name,
                          info.alias.empty() ? "" : " (" + info.alias + ")",
                          DescribeScales(info.quantization));
  }
}

// Converters join the names of all the nodes that they fuse.
std::string Shorten(const std::string& name) {
  constexpr size_t kLongest = 56;
  return name.size() <= kLongest ? name : name.substr(0, kLongest - 3) + "...";
}

void AddLayers(const std::vector<LayerSummary>& layers, Result& result) {
  int64_t trainable = 0;
  int64_t fixed = 0;
  result.json["layers"] = Json::array();
  if (!layers.empty()) result.text += "\nlayers\n";
  for (const LayerSummary& layer : layers) {
    Json entry = Describe(layer.name, layer.output);
    entry["index"] = layer.index;
    entry["operations"] = layer.operations;
    entry["weights"] = Json::array();
    result.text += Format("{:>5}  {:<24} {:<20} {}\n", layer.index, layer.operations,
                          ToString(layer.output.shape), Shorten(layer.name));
    for (const WeightSummary& weight : layer.weights) {
      Json& added = entry["weights"].emplace_back(Describe(weight.name, weight.type));
      added["kind"] = weight.kind;
      added["trainable"] = weight.trainable;
      (weight.trainable ? trainable : fixed) += weight.type.elements();
      result.text += Format("{:>9}{:<22} {:<20} {}\n", "", weight.kind, ToString(weight.type.shape),
                            Shorten(weight.name));
    }
    result.json["layers"].push_back(std::move(entry));
  }
  result.json["trainable_weights"] = layers.empty() ? Json() : Json(trainable);
  if (!layers.empty()) {
    result.text +=
        Format("\n{} weights train by default; {} other values stay fixed\n", trainable, fixed);
  }
}

void AddAnnotations(const Model& model, Result& result) {
  const std::vector<std::string> labels = model.labels();
  const std::vector<std::string> features = model.feature_names();
  const std::optional<PixelScaling> pixels = model.pixel_scaling();
  result.json["labels"] = labels.empty() ? Json() : Json(labels);
  result.json["feature_names"] = features.empty() ? Json() : Json(features);
  result.json["pixels"] =
      pixels ? Json{{"mean", pixels->mean}, {"deviation", pixels->deviation}} : Json();
  if (!labels.empty()) result.text += Format("{} labels: {}\n", labels.size(), QuoteSome(labels));
  if (!features.empty())
    result.text += Format("{} features: {}\n", features.size(), QuoteSome(features));
  if (pixels) {
    result.text += Format("pixels: minus {}, divided by {}\n", JoinNumbers(pixels->mean),
                          JoinNumbers(pixels->deviation));
  }
}

}  // namespace

Result Inspect(const Flags& flags) {
  const Model model = LoadModel(flags);
  const ModelSummary summary = model.Inspect(flags.options.shapes);
  Result result{{{"format", model.format()}, {"signatures", model.signatures()}},
                Format("{} ({})\n", flags.model, model.format())};
  if (model.signatures().size() > 1)
    result.text += "signatures: " + Join(model.signatures(), ", ") + "\n";
  AddAnnotations(model, result);
  AddTensors("inputs", model.inputs(), result);
  AddTensors("outputs", model.outputs(), result);
  AddLayers(summary.layers, result);
  result.json["unsupported"] = summary.unsupported;
  result.json["note"] = summary.note.empty() ? Json() : Json(summary.note);
  if (!summary.note.empty()) result.text += "\nno layers are shown: " + summary.note + "\n";
  if (!summary.unsupported.empty()) {
    result.text += "\ncannot run or train\n  " + Join(summary.unsupported, "\n  ") + "\n";
  }
  return result;
}

}  // namespace snugfit::cli
