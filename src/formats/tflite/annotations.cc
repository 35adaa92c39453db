#include "formats/tflite/annotations.h"

#include <tflite/metadata_generated.h>

#include "base/prefix.h"
#include "formats/tflite/appended_zip.h"
#include "formats/tflite/model_editor.h"

namespace snugfit::tflite {
namespace {

constexpr std::string_view kMetadataName = "TFLITE_METADATA";
// What label files are called by custom, even where no metadata names them.
constexpr const char* kLabelFile = "labels.txt";
constexpr const char* kFeatureFile = "features.txt";
// A root offset, the identifier, a vtable without fields, and a table that points back at it.
constexpr std::string_view kEmptyMetadata = {"\x0C\0\0\0M001\4\0\4\0\4\0\0\0", 16};

const fb::Metadata* FindMetadata(const FlatModel& model) {
  for (const fb::Metadata* entry : Tables(model.root().metadata())) {
    if (Text(entry->name()) == kMetadataName) return entry;
  }
  return nullptr;
}

// Metadata that does not verify is of no use to any reader, and counts as absent.
std::string MetadataBytes(const FlatModel& model) {
  const fb::Metadata* entry = FindMetadata(model);
  if (entry != nullptr && entry->buffer() < model.buffers().size()) {
    const Extent& extent = model.buffers()[entry->buffer()];
    std::string bytes =
        Prefix(*SliceBytes(model.file(), extent.offset, extent.size), kMostLabelBytes);
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    if (meta::VerifyModelBuffer(verifier)) return bytes;
  }
  return std::string(kEmptyMetadata);
}

// Null past the end of the list.
template <class T>
const T* ItemAt(const flatbuffers::Vector<flatbuffers::Offset<T>>* list, size_t index) {
  return list != nullptr && index < list->size() ? list->Get(index) : nullptr;
}

template <class T>
const T& OrEmpty(const T* table) {
  return table != nullptr ? *table : EmptyTable<T>();
}

bool HoldsLabels(const meta::PackedFile* file) {
  return file->kind() == meta::FileKind::AXIS_LABELS ||
         file->kind() == meta::FileKind::VALUE_LABELS;
}

std::optional<std::string> NamesFileOf(const meta::Tensor* tensor) {
  for (const meta::PackedFile* file : Tables(OrEmpty(tensor).files())) {
    if (HoldsLabels(file)) return Text(file->name());
  }
  return std::nullopt;
}

std::string LabelFileOf(const meta::Subgraph& subgraph) {
  return NamesFileOf(ItemAt(subgraph.outputs(), 0)).value_or(kLabelFile);
}

// Patches the metadata as ModelEditor does the model, so that all else in it survives.
class MetadataEditor {
 public:
  MetadataEditor(const FlatModel& model, int subgraph)
      : MetadataEditor(model, subgraph, MetadataBytes(model)) {}

  // A calibration of scores is by class, and goes with the labels.
  void SetLabels(const std::string& labels) {
    const meta::Tensor& old = OrEmpty(ItemAt(described().outputs(), 0));
    std::vector<Position> files;
    for (const meta::PackedFile* file : Tables(old.files())) {
      if (!HoldsLabels(file) && file->kind() != meta::FileKind::SCORE_CALIBRATION) {
        files.push_back(skeleton_.PositionOf(file));
      } else if (!OtherOutputsUse(Text(file->name()))) {
        packed_[Text(file->name())] = "";
      }
    }
    std::string name = LabelFileOf(described());
    while (OtherOutputsUse(name)) name.insert(0, "new_");
    packed_[name] = labels;
    // The two labels of a lone score name its values, 0 and 1.
    const bool lone_score = SizeFromEnd(subgraph_.outputs(), 0) == 1;
    if (!labels.empty())
      files.push_back(
          AddFile(name, lone_score ? meta::FileKind::VALUE_LABELS : meta::FileKind::AXIS_LABELS));
    output_.references[meta::Tensor::VT_FILES] = patch_.AddReferences(files);
    output_.references[meta::Tensor::VT_STEPS] =
        patch_.AddReferences(StepsWithout(old, meta::StepOptions::ScoreCalibration));
  }

  void SetFeatureNames(const std::string& names) {
    std::vector<Position> files;
    for (const meta::PackedFile* file : Tables(OrEmpty(ItemAt(described().inputs(), 0)).files())) {
      if (!HoldsLabels(file)) files.push_back(skeleton_.PositionOf(file));
    }
    packed_[kFeatureFile] = names;
    if (!names.empty()) files.push_back(AddFile(kFeatureFile, meta::FileKind::AXIS_LABELS));
    input_.references[meta::Tensor::VT_FILES] = patch_.AddReferences(files);
  }

  void SetPixels(const PixelScaling& pixels) {
    TableDraft numbers = TableDraft::Of<meta::Normalization>(nullptr);
    numbers.references[meta::Normalization::VT_MEAN] = patch_.AddNumbers(pixels.mean);
    numbers.references[meta::Normalization::VT_DEVIATION] = patch_.AddNumbers(pixels.deviation);
    TableDraft step = TableDraft::Of<meta::Step>(nullptr);
    step.numbers[meta::Step::VT_OPTIONS_TYPE] =
        static_cast<uint8_t>(meta::StepOptions::Normalization);
    step.references[meta::Step::VT_OPTIONS] = patch_.AddTable(numbers);
    const meta::Tensor& old = OrEmpty(ItemAt(described().inputs(), 0));
    std::vector<Position> steps = StepsWithout(old, meta::StepOptions::Normalization);
    steps.push_back(patch_.AddTable(step));
    input_.references[meta::Tensor::VT_STEPS] = patch_.AddReferences(steps);
    if (old.content() == nullptr) input_.references[meta::Tensor::VT_CONTENT] = AddImageContent();
  }

  // By name, the new content of packed files. Empty removes one.
  const std::map<std::string, std::string>& packed() const { return packed_; }

  SharedBytes Finish() {
    TableDraft subgraph = TableDraft::Of(ItemAt(root().subgraphs(), index_));
    subgraph.references[meta::Subgraph::VT_INPUTS] =
        AddList(described().inputs(), subgraph_.inputs().size(), 0, input_);
    subgraph.references[meta::Subgraph::VT_OUTPUTS] =
        AddList(described().outputs(), subgraph_.outputs().size(), 0, output_);
    TableDraft model = TableDraft::Of(&root());
    const size_t count = std::max(Tables(root().subgraphs()).size(), index_ + 1);
    model.references[meta::Model::VT_SUBGRAPHS] =
        AddList(root().subgraphs(), count, index_, subgraph);
    if (root().least_parser_version() == nullptr) {
      model.references[meta::Model::VT_LEAST_PARSER_VERSION] = patch_.AddString("1.0.0");
    }
    patch_.SetRoot(patch_.AddTable(model));
    return patch_.Result();
  }

 private:
  MetadataEditor(const FlatModel& model, int subgraph, const std::string& bytes)
      : subgraph_(model.subgraph(subgraph)),
        index_(subgraph),
        skeleton_(std::as_bytes(std::span(bytes))),
        patch_(CopyBytes(std::as_bytes(std::span(bytes))), skeleton_),
        input_(TableDraft::Of(ItemAt(described().inputs(), 0))),
        output_(TableDraft::Of(ItemAt(described().outputs(), 0))) {}

  const meta::Model& root() const { return *meta::GetModel(skeleton_.data()); }
  const meta::Subgraph& described() const { return OrEmpty(ItemAt(root().subgraphs(), index_)); }

  // Zero unless there is a first tensor, with that axis counted from the end.
  int64_t SizeFromEnd(std::span<const int32_t> tensors, size_t axis) const {
    const Shape shape = tensors.empty() ? Shape() : DeclaredShape(*subgraph_.tensors[tensors[0]]);
    return axis < shape.size() ? shape[shape.size() - 1 - axis] : 0;
  }

  bool OtherOutputsUse(const std::string& name) const {
    for (size_t output = 1; output < subgraph_.outputs().size(); ++output) {
      for (const auto* file : Tables(OrEmpty(ItemAt(described().outputs(), output)).files())) {
        if (Text(file->name()) == name) return true;
      }
    }
    return false;
  }

  std::vector<Position> StepsWithout(const meta::Tensor& tensor, meta::StepOptions kind) const {
    std::vector<Position> steps;
    for (const meta::Step* step : Tables(tensor.steps())) {
      if (step->options_type() != kind) steps.push_back(skeleton_.PositionOf(step));
    }
    return steps;
  }

  Position AddFile(const std::string& name, meta::FileKind kind) {
    TableDraft file = TableDraft::Of<meta::PackedFile>(nullptr);
    file.references[meta::PackedFile::VT_NAME] = patch_.AddString(name);
    file.numbers[meta::PackedFile::VT_KIND] = static_cast<uint8_t>(kind);
    return patch_.AddTable(file);
  }

  Position AddImageContent() {
    const bool rgb =
        SizeFromEnd(subgraph_.inputs(), 0) == 3 || SizeFromEnd(subgraph_.inputs(), 2) == 3;
    TableDraft image = TableDraft::Of<meta::Image>(nullptr);
    image.numbers[meta::Image::VT_COLOR_SPACE] =
        static_cast<uint8_t>(rgb ? meta::ColorSpace::RGB : meta::ColorSpace::GRAYSCALE);
    TableDraft content = TableDraft::Of<meta::Content>(nullptr);
    content.numbers[meta::Content::VT_PROPERTIES_TYPE] =
        static_cast<uint8_t>(meta::Properties::Image);
    content.references[meta::Content::VT_PROPERTIES] = patch_.AddTable(image);
    return patch_.AddTable(content);
  }

  // `old` with one table changed, and cut or filled up to `count`: readers match them by position.
  template <class T>
  Position AddList(const flatbuffers::Vector<flatbuffers::Offset<T>>* old, size_t count,
                   size_t changed, const TableDraft& table) {
    std::vector<Position> tables(count);
    for (size_t i = 0; i < count; ++i) {
      tables[i] = patch_.AddTable(i == changed ? table : TableDraft::Of(ItemAt(old, i)));
    }
    return patch_.AddReferences(tables);
  }

  const Subgraph& subgraph_;
  size_t index_;
  Skeleton skeleton_;
  FlatPatch patch_;
  TableDraft input_;
  TableDraft output_;
  std::map<std::string, std::string> packed_;
};

SharedBytes WithMetadata(const FlatModel& model, const SharedBytes& metadata) {
  ModelEditor editor(model);
  editor.SetMetadata(std::string(kMetadataName), metadata);
  return std::move(editor).Finish();
}

}  // namespace

Annotations ReadAnnotations(const FlatModel& model, int subgraph) {
  const std::string bytes = MetadataBytes(model);
  const meta::Subgraph& described =
      OrEmpty(ItemAt(meta::GetModel(bytes.data())->subgraphs(), subgraph));
  Annotations annotations{ReadPackedFile(model.file(), LabelFileOf(described), kMostLabelBytes)};
  if (const std::optional<std::string> file = NamesFileOf(ItemAt(described.inputs(), 0))) {
    annotations.feature_names = ReadPackedFile(model.file(), *file, kMostLabelBytes);
  }
  for (const meta::Step* step : Tables(OrEmpty(ItemAt(described.inputs(), 0)).steps())) {
    const meta::Normalization& numbers = OrEmpty(step->options_as_Normalization());
    if (numbers.mean() == nullptr || numbers.deviation() == nullptr) continue;
    if (numbers.mean()->size() == 0 || numbers.deviation()->size() == 0) continue;
    annotations.pixels = {{numbers.mean()->begin(), numbers.mean()->end()},
                          {numbers.deviation()->begin(), numbers.deviation()->end()}};
  }
  return annotations;
}

SharedBytes Annotate(const FlatModel& model, int subgraph, const Annotations& change) {
  MetadataEditor editor(model, subgraph);
  if (change.labels) editor.SetLabels(*change.labels);
  if (change.pixels) editor.SetPixels(*change.pixels);
  if (change.feature_names) editor.SetFeatureNames(*change.feature_names);
  const bool adds =
      change.pixels || change.feature_names || (change.labels && !change.labels->empty());
  const bool describes = adds || MetadataBytes(model) != kEmptyMetadata;
  return RepackFiles(describes ? WithMetadata(model, editor.Finish()) : model.file(),
                     editor.packed());
}

}  // namespace snugfit::tflite
