#include "base/atomic_file.h"
#include "base/fail.h"
#include "commands.h"
#include "input_arrays.h"
#include "interrupts.h"

namespace snugfit::cli {
namespace {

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

  RuntimeOptions options = flags.options.runtime;
  const std::vector<Array> arrays = ReadInputs(model, flags.data);
  const std::vector<ArrayView> inputs = HoldInputs(arrays, options);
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
