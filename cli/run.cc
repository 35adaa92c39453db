#include "base/atomic_file.h"
#include "base/convert.h"
#include "base/fail.h"
#include "base/text.h"
#include "commands.h"
#include "interrupts.h"

namespace snugfit::cli {
namespace {

int FindArray(const Dataset& data, const TensorInfo& input, bool is_only_input) {
  std::vector<std::string> names;
  for (const Dataset::Column& column : data.columns()) names.push_back(column.name);
  for (const std::string& name : {input.name, input.alias, is_only_input ? "x" : input.name}) {
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return static_cast<int>(found - names.begin());
  }
  if (is_only_input && names.size() == 1) return 0;
  Reject("there is no array for input '{}', only '{}'", input.name, Join(names, "', '"));
}

void RequireInRange(const Dataset& data, int column, const TensorInfo& input) {
  const auto& [name, stored] = data.columns()[column];
  std::array<double, 1024> numbers;
  for (int64_t done = 0; done < stored.elements(); done += std::ssize(numbers)) {
    const auto some =
        std::span(numbers).first(std::min(std::ssize(numbers), stored.elements() - done));
    data.Read(column, done, std::ssize(some), DType::kFloat64, some.data());
    for (const double number : some) {
      if (IsInRange(number, input.type.dtype)) continue;
      Reject("'{}' holds {}, but input '{}' takes {}", name, number, input.name,
             NameOf(input.type.dtype));
    }
  }
}

// Cast to the input's type, unless that would cut off fractions.
Array ReadInput(const Dataset& data, int column, const TensorInfo& input) {
  const TensorType& stored = data.columns()[column].type;
  const bool casts = IsFloat(input.type.dtype) || !IsFloat(stored.dtype);
  if (casts && !IsFloat(input.type.dtype)) RequireInRange(data, column, input);
  Array array = Array::Zeros({casts ? input.type.dtype : stored.dtype, stored.shape});
  data.Read(column, 0, stored.elements(), array.dtype(), array.bytes().data());
  return array;
}

std::string Preview(const Array& array) {
  constexpr size_t kShown = 10;
  const size_t count = std::min<size_t>(array.type().elements(), kShown);
  const Array first(ArrayView{{array.dtype(), {static_cast<int64_t>(count)}},
                              array.bytes().first(count * SizeOf(array.dtype()))});
  std::string text;
  for (const double value : first.ToVector<double>()) text += fmt::format(" {:.4g}", value);
  return text + (array.type().elements() > kShown ? " ..." : "");
}

}  // namespace

Result Run(const Flags& flags) {
  const Model model = LoadModel(flags);
  const bool to_npy = flags.output && flags.output->ends_with(".npy");
  if (to_npy && model.outputs().size() != 1) {
    Reject("the model has {} outputs, so they need an .npz file", model.outputs().size());
  }
  if (flags.output) AtomicFile{*flags.output};  // an unwritable path shows before the work

  const std::unique_ptr<Dataset> data = model.inputs().empty() ? nullptr : OpenDataset(flags.data);
  RuntimeOptions options = flags.options.runtime;
  std::vector<Array> arrays;
  std::vector<ArrayView> inputs;
  for (const TensorInfo& input : model.inputs()) {
    arrays.push_back(ReadInput(*data, FindArray(*data, input, model.inputs().size() == 1), input));
    inputs.push_back(arrays.back().view());
    options.host_bytes += arrays.back().type().bytes();
  }
  Session session(model, options);
  const std::vector<Array>& outputs = session.Run(inputs);

  Result result{{{"outputs", Json::array()}}};
  std::map<std::string, ArrayView> named;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = model.outputs()[i].name;
    named.emplace(name, outputs[i].view());
    result.json["outputs"].push_back(
        {{"name", name}, {"dtype", NameOf(outputs[i].dtype())}, {"shape", outputs[i].shape()}});
    result.text +=
        fmt::format("{} {}:{}\n", name, ToString(outputs[i].type()), Preview(outputs[i]));
  }
  if (to_npy) {
    Uninterrupted([&] { SaveNpy(*flags.output, outputs[0].view()); });
  } else if (flags.output) {
    Uninterrupted([&] { SaveNpz(*flags.output, named); });
  }
  return result;
}

}  // namespace snugfit::cli
