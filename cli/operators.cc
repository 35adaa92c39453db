#include "base/format.h"
#include "commands.h"

namespace snugfit::cli {
namespace {

constexpr std::string_view kIntroduction = R"(# Operators

`snugfit operators` prints this page from the importers' tables. Every operator listed runs; any
other is refused by name when the model is opened, and `snugfit inspect` lists them all at once.
The types and options that are refused are in [formats.md](formats.md) and [onnx.md](onnx.md).

An operator that passes no gradient compares, counts, rounds or makes a constant. A model with one
trains through its other paths.
)";

void AddList(std::string_view title, const std::vector<std::string>& names, std::string& text) {
  constexpr size_t kLineLength = 100;
  text += Format("\n**{}** ({}):", title, names.size());
  for (const std::string& name : names) {
    const bool fits = text.size() - text.rfind('\n') + name.size() + 3 <= kLineLength;
    text += Format("{}`{}`", fits ? ' ' : '\n', name);
  }
  text += '\n';
}

}  // namespace

Result Operators(const Flags& /*flags*/) {
  Result result{{}, std::string(kIntroduction)};
  for (const auto& [format, title] : {std::pair{"tflite", "TFLite and Circle"}, {"onnx", "ONNX"}}) {
    std::vector<std::string> training;
    std::vector<std::string> others;
    for (const auto& [name, differentiable] : SupportedOperators(format)) {
      result.json[format].push_back({{"name", name}, {"trains", differentiable}});
      (differentiable ? training : others).push_back(name);
    }
    result.text += Format("\n## {}\n", title);
    AddList("Run and train", training, result.text);
    AddList("Run, and pass no gradient", others, result.text);
  }
  return result;
}

}  // namespace snugfit::cli
