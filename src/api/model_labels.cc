// What a Model says of its classes and its input.

#include "api/output_kind.h"
#include "base/fail.h"
#include "base/text.h"
#include "formats/model_file.h"
#include "snugfit/model.h"

namespace snugfit {
namespace {

// Zero if the shape leaves it open.
int64_t ClassesIn(const Shape& shape, std::string_view format) {
  if (shape.empty()) return 0;
  const bool channels_first = format == "onnx" && shape.size() >= 4 && shape[1] != 1;
  const int64_t scores = channels_first ? shape[1] : shape.back();
  return scores == 1 ? 2 : std::max<int64_t>(scores, 0);
}

int64_t DeclaredClasses(const Model& model) {
  return model.outputs().empty() ? 0 : ClassesIn(model.outputs()[0].type.shape, model.format());
}

// Without the empty ones at the end, down to `least`.
std::vector<std::string> LinesOf(const std::optional<std::string>& text, int64_t least = 0) {
  if (!text) return {};
  std::vector<std::string> lines = SplitText(*text, '\n');
  for (std::string& line : lines) {
    if (line.ends_with('\r')) line.pop_back();
  }
  while (std::ssize(lines) > least && lines.back().empty()) lines.pop_back();
  return lines;
}

std::string AsLines(std::span<const std::string> names) {
  std::string lines;
  for (const std::string& name : names) {
    if (name.find_first_of("\r\n") != std::string::npos)
      Reject("the name '{}' has a line break", name);
    lines.append(name).push_back('\n');
  }
  return lines;
}

}  // namespace

int64_t Model::classes() const {
  if (const int64_t declared = DeclaredClasses(*this); declared > 0) return declared;
  try {
    const Graph graph = ImportFirstOutput(*this, {});
    return ClassesIn(graph.tensors[graph.outputs[0]].type.shape, format());
  } catch (const Error&) {
    return 0;  // what is wrong shows when the model is used
  }
}

std::vector<std::string> Model::labels() const {
  const int64_t declared = DeclaredClasses(*this);
  std::vector<std::string> labels = LinesOf(file_->ReadAnnotations(signature_).labels, declared);
  // Those of a detector, or of a head that another tool replaced, name something else.
  if (declared > 0 && std::ssize(labels) != declared) return {};
  return labels;
}

std::optional<PixelScaling> Model::pixel_scaling() const {
  return file_->ReadAnnotations(signature_).pixels;
}

std::vector<std::string> Model::feature_names() const {
  return LinesOf(file_->ReadAnnotations(signature_).feature_names);
}

Model Model::WithLabels(std::span<const std::string> labels) const {
  if (!labels.empty() && classes() > 0 && std::ssize(labels) != classes()) {
    Reject("{} labels were given, but the model has {} classes", labels.size(), classes());
  }
  Model model = *this;
  model.file_ = file_->WithAnnotations(signature_, {.labels = AsLines(labels)});
  return model;
}

Model Model::WithFeatureNames(std::span<const std::string> names) const {
  Model model = *this;
  model.file_ = file_->WithAnnotations(signature_, {.feature_names = AsLines(names)});
  return model;
}

Model Model::WithPixelScaling(const PixelScaling& scaling) const {
  if (scaling.mean.empty() || scaling.deviation.empty()) {
    Reject("a pixel scaling needs a mean and a deviation");
  }
  Model model = *this;
  model.file_ = file_->WithAnnotations(signature_, {.pixels = scaling});
  return model;
}

}  // namespace snugfit
