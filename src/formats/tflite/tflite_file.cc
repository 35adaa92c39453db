#include "formats/tflite/tflite_file.h"

#include "base/atomic_file.h"
#include "formats/graph_inputs.h"
#include "formats/tflite/annotations.h"
#include "formats/tflite/appended_head.h"
#include "formats/tflite/convert.h"
#include "formats/tflite/new_head.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/quantized_rules.h"
#include "formats/tflite/signatures.h"
#include "formats/tflite/unsupported.h"
#include "formats/tflite/weight_edits.h"

namespace snugfit {

TfliteFile::TfliteFile(SharedBytes bytes, std::shared_ptr<const InputFile> source,
                       tflite::CustomOperators custom_operators)
    : model_(std::make_shared<tflite::FlatModel>(std::move(bytes), std::move(custom_operators))),
      source_(std::move(source)) {
  for (tflite::EntryPoint& entry : tflite::ListEntryPoints(*model_)) {
    subgraphs_.push_back(entry.subgraph);
    signatures_.push_back(std::move(entry.signature));
  }
}

std::string_view TfliteFile::format() const { return model_->is_circle() ? "circle" : "tflite"; }

FileDetails TfliteFile::Details() const {
  FileDetails details{static_cast<int>(model_->subgraph(0).operators.size())};
  for (const tflite::fb::Metadata* entry : tflite::Tables(model_->root().metadata())) {
    if (entry->buffer() >= model_->buffers().size()) continue;
    const tflite::Extent& content = model_->buffers()[entry->buffer()];
    details.metadata.emplace(tflite::Text(entry->name()),
                             SliceBytes(model_->file(), content.offset, content.size));
  }
  return details;
}

std::vector<std::string> TfliteFile::Unsupported() const {
  return tflite::ListUnsupported(*model_);
}

Graph TfliteFile::Import(const ImportRequest& request) const {
  Graph graph;
  const Values inputs = AddInputs(graph, signatures_.at(request.signature), request);
  for (const Value output : Call(graph, inputs, request, {})) graph.outputs.push_back(output.id());
  return graph;
}

Values TfliteFile::Call(Graph& graph, const Values& inputs, const ImportRequest& request,
                        Numbering numbering) const {
  tflite::Importer importer(*model_, graph, request.evaluate, numbering);
  return importer.Call(subgraphs_.at(request.signature), inputs);
}

Numbering TfliteFile::NumberingAfter(Numbering own) const {
  return {own.first_tensor + model_->tensor_count(), own.first_operator + model_->operator_count()};
}

QuantizedTensors TfliteFile::Quantized() const { return tflite::DescribeQuantized(*model_); }

TfliteFile TfliteFile::CopyWithEdits(std::span<const WeightEdit> edits) const {
  RequireUnchanged();
  return {tflite::ApplyEdits(*model_, edits), source_, model_->custom_operators()};
}

std::unique_ptr<ModelFile> TfliteFile::WithEdits(std::span<const WeightEdit> edits) const {
  return std::make_unique<TfliteFile>(CopyWithEdits(edits));
}

TfliteFile TfliteFile::CopyWithHead(const NewHead& head) const {
  return {head.appended ? tflite::AppendHead(*model_, subgraphs_.at(head.appended->signature), head)
                        : tflite::ReplaceHead(*model_, head),
          source_, model_->custom_operators()};
}

std::unique_ptr<ModelFile> TfliteFile::WithHead(const NewHead& head) const {
  return std::make_unique<TfliteFile>(CopyWithHead(head));
}

TfliteFile TfliteFile::CopyWithOperator(const std::string& code,
                                        const CustomOperator& definition) const {
  tflite::CustomOperators operators = model_->custom_operators();
  operators[code] = definition;
  return {model_->file(), source_, std::move(operators)};
}

std::unique_ptr<ModelFile> TfliteFile::WithOperator(const std::string& code,
                                                    const CustomOperator& definition) const {
  return std::make_unique<TfliteFile>(CopyWithOperator(code, definition));
}

Annotations TfliteFile::ReadAnnotations(int signature) const {
  return tflite::ReadAnnotations(*model_, subgraphs_.at(signature));
}

TfliteFile TfliteFile::CopyWithAnnotations(int signature, const Annotations& change) const {
  return {tflite::Annotate(*model_, subgraphs_.at(signature), change), source_,
          model_->custom_operators()};
}

std::unique_ptr<ModelFile> TfliteFile::WithAnnotations(int signature,
                                                       const Annotations& change) const {
  return std::make_unique<TfliteFile>(CopyWithAnnotations(signature, change));
}

TfliteFile TfliteFile::CopyConverted(const SaveOptions& options) const {
  RequireUnchanged();
  return {tflite::Convert(*model_, options), source_, model_->custom_operators()};
}

std::unique_ptr<ModelFile> TfliteFile::Converted(const SaveOptions& options) const {
  return std::make_unique<TfliteFile>(CopyConverted(options));
}

void TfliteFile::RequireUnchanged() const {
  if (source_) source_->RequireUnchanged();
}

void TfliteFile::Save(std::span<const WeightEdit> edits, const std::string& path) const {
  // Before, for the clearer message; after, since it may change while it is being read.
  RequireUnchanged();
  AtomicFile file(path);
  file.Write(*tflite::ApplyEdits(*model_, edits));
  RequireUnchanged();
  file.Commit();
}

bool IsTflite(const ByteSource& bytes) { return tflite::HasTfliteIdentifier(bytes); }

std::vector<OperatorSupport> TfliteOperators() {
  std::vector<OperatorSupport> operators;
  for (const tflite::OperatorRule& rule : tflite::AllRules()) {
    const std::string_view name =
        rule.custom_code.empty() ? tflite::fb::EnumNameBuiltin(rule.code) : rule.custom_code;
    operators.push_back({std::string(name), rule.gradient});
  }
  std::ranges::sort(operators, {}, &OperatorSupport::name);
  return operators;
}

}  // namespace snugfit
