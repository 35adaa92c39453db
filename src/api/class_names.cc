#include "api/class_names.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/convert.h"
#include "base/csv.h"
#include "base/fail.h"
#include "base/text.h"

namespace snugfit {
namespace {

using Names = std::span<const std::string>;

// Folders called 0, 1, 2 and 10 hold those classes, whatever their order as text. Empty unless all
// the names are such numbers.
std::vector<int32_t> AsClassNumbers(Names names, int64_t classes) {
  std::vector<int32_t> numbers;
  for (const std::string& name : names) {
    const int64_t number = ParseWholeNumber(name).value_or(-1);
    if (number < 0 || number >= classes) return {};
    numbers.push_back(static_cast<int32_t>(number));
  }
  return numbers;
}

// For a model that has none of its own. Empty if these do not suit it.
std::vector<std::string> NamesToAdopt(const Model& model, Names names) {
  if (names.empty() || !AsClassNumbers(names, std::ssize(names)).empty()) return {};
  if (const int64_t classes = model.classes(); classes != 0 && classes != std::ssize(names))
    return {};
  std::vector<std::string> sorted(names.begin(), names.end());
  std::ranges::sort(sorted);
  return sorted;
}

std::vector<int32_t> NumbersIn(const Model& model, const Dataset& data) {
  const Names names = data.labels();
  if (names.empty()) return {};
  const std::vector<std::string> known = ClassNames(model, data);
  std::map<std::string_view, int32_t> numbers_by_name;
  for (int32_t i = 0; i < std::ssize(known); ++i) numbers_by_name.emplace(known[i], i);
  std::vector<int32_t> numbers;
  for (const std::string& name : names) {
    if (const auto found = numbers_by_name.find(name); found != numbers_by_name.end()) {
      numbers.push_back(found->second);
      continue;
    }
    numbers = AsClassNumbers(names, model.classes() > 0 ? model.classes() : INT32_MAX);
    if (!numbers.empty()) break;
    if (known.empty()) {
      Reject(
          "the data has {0} classes ({1}), but the model has {2}, and no names to match them by; "
          "--classes {0} trains a new head for them",
          names.size(), QuoteSome(names), model.classes());
    }
    Reject(
        "the data's class '{}' is none of the model's {} ({}); rename it, or train a new head "
        "with --classes {}",
        name, known.size(), QuoteSome(known), names.size());
  }
  return numbers;
}

}  // namespace

std::vector<std::string> ClassNames(const Model& model, const Dataset& data) {
  std::vector<std::string> names = model.labels();
  return names.empty() ? NamesToAdopt(model, data.labels()) : names;
}

Model DescribedBy(const Dataset& data, Model model) {
  const std::optional<PixelScaling> scaling = data.pixel_scaling();
  if (scaling && scaling != model.pixel_scaling()) model = model.WithPixelScaling(*scaling);
  if (const Names features = data.feature_names();
      !features.empty() && !std::ranges::equal(features, model.feature_names())) {
    model = model.WithFeatureNames(features);
  }
  if (data.labels().empty() || !model.labels().empty()) return model;
  const std::vector<std::string> names = NamesToAdopt(model, data.labels());
  return names.empty() ? model : model.WithLabels(names);
}

RenumberedData::RenumberedData(const Dataset& data, const Model& model)
    : data_(data), numbers_(NumbersIn(model, data)) {}

void RenumberedData::Read(int column, int64_t first, int64_t count, DType dtype,
                          void* target) const {
  if (!Renumbers(column)) return data_.Read(column, first, count, dtype, target);
  std::array<int32_t, 256> labels;
  for (int64_t done = 0; done < count; done += std::ssize(labels)) {
    const auto some = std::span(labels).first(std::min(std::ssize(labels), count - done));
    data_.Read(column, first + done, std::ssize(some), DType::kInt32, some.data());
    for (int32_t& label : some) {
      if (label >= std::ssize(numbers_)) Reject("the data has no name for its class {}", label);
      if (label >= 0) label = numbers_[label];
    }
    ConvertElements(DType::kInt32, some.data(), dtype,
                    static_cast<std::byte*>(target) + done * SizeOf(dtype), std::ssize(some));
  }
}

void RenumberedData::ReadAugmented(int column, int64_t sample, uint64_t draw, DType dtype,
                                   void* target) const {
  if (Renumbers(column)) return Dataset::ReadAugmented(column, sample, draw, dtype, target);
  data_.ReadAugmented(column, sample, draw, dtype, target);
}

}  // namespace snugfit
