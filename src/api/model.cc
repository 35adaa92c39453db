#include "snugfit/model.h"

#include "api/head_choice.h"
#include "base/fail.h"
#include "base/text.h"
#include "formats/model_file.h"

namespace snugfit {
namespace {

// Putting a head in the form of its file takes four copies at once, before there is an arena. The
// arena, which holds a copy, leaves room for one of them.
constexpr int64_t kHeadCopies = 3;

}  // namespace

Model Model::Load(const std::string& path) { return {OpenModelFile(path), 0}; }

Model Model::FromBytes(std::span<const std::byte> bytes) {
  return {OpenModelFile(BorrowBytes(bytes)), 0};
}

std::string_view Model::format() const { return file_->format(); }

const std::vector<TensorInfo>& Model::inputs() const {
  return forms_ ? forms_->inputs : file_->signatures()[signature_].inputs;
}

const std::vector<TensorInfo>& Model::outputs() const {
  return forms_ ? forms_->outputs : file_->signatures()[signature_].outputs;
}

std::vector<std::string> Model::signatures() const {
  std::vector<std::string> names;
  for (const Signature& signature : file_->signatures()) names.push_back(signature.name);
  return names;
}

void Model::RequireWritable(const std::string& path) const { file_->RequireWritable(path); }

Model Model::WithFile(std::shared_ptr<const ModelFile> edited) const {
  Model model = *this;
  model.file_ = std::move(edited);
  return model;
}

Model Model::WithSignature(const std::string& name) const {
  const std::vector<std::string> names = signatures();
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    Reject("there is no signature '{}', only '{}'", name, Join(names, "', '"));
  return {file_, static_cast<int>(found - names.begin()), held_bytes_};
}

Model Model::WithClasses(int64_t classes, uint64_t seed, const InputShapes& shapes) const {
  const NewHead head = MakeHead(*this, classes, seed, shapes);
  const int64_t held_bytes = held_bytes_ + kHeadCopies * head.weights.type().bytes();
  const Model model(file_->WithHead(head), signature_, held_bytes);
  // After a backbone, this also drops what the file says of the outputs that are gone.
  return head.appended || file_->ReadAnnotations(signature_).labels ? model.WithLabels({}) : model;
}

}  // namespace snugfit
