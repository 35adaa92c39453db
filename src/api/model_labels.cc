// What a Model says of its classes and its pixels.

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
  std::vector<std::string> labels =
      SplitText(file_->ReadAnnotations(signature_).labels.value_or(""), '\n');
  for (std::string& label : labels) {
    if (label.ends_with('\r')) label.pop_back();
  }
  const int64_t declared = DeclaredClasses(*this);
  while (std::ssize(labels) > declared && labels.back().empty()) labels.pop_back();
  // Those of a detector, or of a head that another tool replaced, name something else.
  if (declared > 0 && std::ssize(labels) != declared) return {};
  return labels;
}

std::optional<PixelScaling> Model::pixel_scaling() const {
  return file_->ReadAnnotations(signature_).pixels;
}

Model Model::WithLabels(std::span<const std::string> labels) const {
  if (!labels.empty() && classes() > 0 && std::ssize(labels) != classes()) {
    Reject("{} labels were given, but the model has {} classes", labels.size(), classes());
  }
  std::string lines;
  for (const std::string& label : labels) {
    if (label.find_first_of("\r\n") != std::string::npos) {
      Reject("the label '{}' has a line break", label);
    }
    lines.append(label).push_back('\n');
  }
  Model model = *this;
  model.file_ = file_->WithAnnotations(signature_, {.labels = std::move(lines)});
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
