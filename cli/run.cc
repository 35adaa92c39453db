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
  for (const double value : first.ToVector<double>()) text += Format(" {:.4g}", value);
  return text + (array.type().elements() > kShown ? " ..." : "");
}

// Without classes, the result stays a preview of the outputs.
void ShowClasses(const std::vector<RankedClass>& classes, Result& result) {
  if (!classes.empty()) result.text.clear();
  for (const auto& [index, label, probability] : classes) {
    result.json["top_classes"].push_back(
        {{"index", index}, {"label", OrNullIfEmpty(label)}, {"probability", probability}});
    result.text += Format("{:5.1f}%  {}\n", probability * 100,
                          label.empty() ? Format("class {}", index) : label);
  }
}

}  // namespace

Result Run(const Flags& flags) {
  const Model model = LoadModel(flags);
  const bool to_npy = flags.output && flags.output->ends_with(".npy");
  if (to_npy && model.outputs().size() != 1) {
    Reject("the model has {} outputs, so they need an .npz file", model.outputs().size());
  }
  if (flags.output)
    const AtomicFile probe(*flags.output);  // an unwritable path shows before the work

  const int64_t classes = IsPicture(flags.data) ? model.classes() : 0;
  RuntimeOptions options = flags.options.runtime;
  const std::vector<Array> arrays = ReadInputs(model, flags);
  const std::vector<ArrayView> inputs = HoldInputs(arrays, options);
  std::optional<Session> session(std::in_place, model, options);
  const std::vector<Array>& outputs = session->Run(inputs);

  Result result{{{"outputs", Json::array()}, {"top_classes", nullptr}}};
  std::map<std::string, ArrayView> named;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = model.outputs()[i].name;
    named.emplace(name, outputs[i].view());
    result.json["outputs"].push_back(
        {{"name", name}, {"dtype", NameOf(outputs[i].dtype())}, {"shape", outputs[i].shape()}});
    result.text += Format("{} {}:{}\n", name, ToString(outputs[i].type()), Preview(outputs[i]));
  }
  if (to_npy) {
    Uninterrupted([&] { SaveNpy(*flags.output, outputs[0].view()); });
  } else if (flags.output) {
    Uninterrupted([&] { SaveNpz(*flags.output, named); });
  }
  if (classes > 0 && outputs[0].type().elements() <= classes) {
    const Array scores = outputs[0];
    session.reset();  // ranking looks at the model's graph, which then has the arena's room
    ShowClasses(TopClasses(model, scores, flags.top_classes, flags.options.shapes), result);
  }
  return result;
}

}  // namespace snugfit::cli
