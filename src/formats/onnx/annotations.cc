#include "formats/onnx/annotations.h"

#include <charconv>

#include "base/prefix.h"
#include "base/text.h"
#include "formats/onnx/editor.h"
#include "formats/onnx/schema.h"

namespace snugfit::onnx {
namespace {

constexpr std::string_view kLabelsKey = "labels";
constexpr std::string_view kFeaturesKey = "feature_names";
constexpr std::string_view kMeanKey = "pixel_mean";
constexpr std::string_view kDeviationKey = "pixel_std";

struct Property {
  Field entry;
  Field value;
};

std::optional<Property> FindProperty(WireReader& reader, std::string_view key) {
  for (const Field& entry : reader.Fields(reader.Root())) {
    if (entry.number != ModelField::kProperty) continue;
    Property property{entry};
    bool found = false;
    for (const Field& field : reader.Fields(entry)) {
      if (field.number == EntryField::kKey) found = reader.Text(field) == key;
      if (field.number == EntryField::kValue) property.value = field;
    }
    if (found) return property;
  }
  return std::nullopt;
}

std::optional<std::string> ReadProperty(WireReader& reader, std::string_view key) {
  const std::optional<Property> property = FindProperty(reader, key);
  if (!property || property->value.size() == 0 || property->value.size() > kMostLabelBytes)
    return std::nullopt;
  return Prefix(*reader.Payload(property->value), kMostLabelBytes);
}

// Empty if another program has used the key in another way.
std::vector<float> ReadNumbers(WireReader& reader, std::string_view key) {
  std::vector<float> numbers;
  for (const std::string& text : SplitText(ReadProperty(reader, key).value_or(""), ',')) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, numbers.emplace_back());
    if (error != std::errc() || stop != end) return {};
  }
  return numbers;
}

void SetProperty(WirePatch& patch, std::string_view key, std::string_view value) {
  if (const auto old = FindProperty(patch.reader(), key)) patch.Remove(old->entry);
  if (value.empty()) return;
  patch.AtEndOf(patch.reader().Root()).Message(ModelField::kProperty, Entry(key, value));
}

}  // namespace

Annotations ReadAnnotations(const Model& model) {
  WireReader reader(model.bytes);
  Annotations annotations{.labels = ReadProperty(reader, kLabelsKey),
                          .feature_names = ReadProperty(reader, kFeaturesKey)};
  PixelScaling pixels{ReadNumbers(reader, kMeanKey), ReadNumbers(reader, kDeviationKey)};
  if (!pixels.mean.empty() && !pixels.deviation.empty()) annotations.pixels = std::move(pixels);
  return annotations;
}

SharedBytes Annotate(const Model& model, const Annotations& change) {
  WirePatch patch(model.bytes);
  if (change.labels) SetProperty(patch, kLabelsKey, *change.labels);
  if (change.feature_names) SetProperty(patch, kFeaturesKey, *change.feature_names);
  if (change.pixels) {
    SetProperty(patch, kMeanKey, JoinNumbers(change.pixels->mean));
    SetProperty(patch, kDeviationKey, JoinNumbers(change.pixels->deviation));
  }
  return patch.Apply();
}

}  // namespace snugfit::onnx
