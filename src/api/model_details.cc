// What a program that stands in for another runtime needs of a Model.

#include "api/import.h"
#include "base/fail.h"
#include "base/text.h"
#include "formats/forms.h"
#include "formats/model_file.h"

namespace snugfit {
namespace {

std::vector<TensorInfo> InForms(std::vector<TensorInfo> infos, const std::vector<TensorForm>& forms,
                                std::string_view what) {
  if (forms.size() != infos.size()) {
    Reject("{} forms were given for {} {}", forms.size(), infos.size(), what);
  }
  for (size_t i = 0; i < infos.size(); ++i) infos[i] = InForm(infos[i], forms[i]);
  return infos;
}

}  // namespace

int Model::operator_count() const { return file_->Details().operator_count; }

std::optional<std::vector<std::byte>> Model::ReadMetadata(const std::string& name) const {
  const FileDetails details = file_->Details();
  const auto entry = details.metadata.find(name);
  if (entry == details.metadata.end()) return std::nullopt;
  std::vector<std::byte> content(entry->second->size());
  entry->second->Read(0, content);
  return content;
}

std::map<std::string, std::string> Model::settings() const { return file_->Details().settings; }

void Model::RequireRunnable() const {
  if (const std::vector<std::string> lines = file_->Unsupported(); !lines.empty()) {
    Reject("the model cannot run:\n  {}", Join(lines, "\n  "));
  }
}

Model Model::WithOperator(const std::string& code, const CustomOperator& definition) const {
  if (!definition.run) Reject("custom operator '{}' has no function to run", code);
  Model model = *this;
  model.file_ = file_->WithOperator(code, definition);
  return model;
}

Model Model::WithForms(std::vector<TensorForm> inputs, std::vector<TensorForm> outputs) const {
  const Signature& own = file_->signatures()[signature_];
  Forms forms{.inputs = InForms(own.inputs, inputs, "inputs"),
              .outputs = InForms(own.outputs, outputs, "outputs")};
  forms.of_inputs = std::move(inputs);
  forms.of_outputs = std::move(outputs);
  Model model = *this;
  model.forms_ = std::make_shared<const Forms>(std::move(forms));
  return model;
}

}  // namespace snugfit
