#include "formats/tflite/tflite_file.h"

#include "base/atomic_file.h"
#include "formats/graph_inputs.h"
#include "formats/tflite/new_head.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/signatures.h"
#include "formats/tflite/unsupported.h"
#include "formats/tflite/weight_edits.h"

namespace snugfit {
namespace {

class TfliteFile final : public ModelFile {
 public:
  TfliteFile(SharedBytes bytes, std::shared_ptr<const InputFile> source)
      : model_(std::move(bytes)), source_(std::move(source)) {
    for (tflite::EntryPoint& entry : tflite::ListEntryPoints(model_)) {
      subgraphs_.push_back(entry.subgraph);
      signatures_.push_back(std::move(entry.signature));
    }
  }

  std::string_view format() const override { return model_.is_circle() ? "circle" : "tflite"; }
  const std::vector<Signature>& signatures() const override { return signatures_; }
  std::vector<std::string> Unsupported() const override { return tflite::ListUnsupported(model_); }

  Graph Import(const ImportRequest& request) const override {
    Graph graph;
    const Values inputs = AddInputs(graph, signatures_.at(request.signature), request);
    tflite::Importer importer(model_, graph, request.evaluate, {});
    for (const Value output : importer.Call(subgraphs_[request.signature], inputs)) {
      graph.outputs.push_back(output.id());
    }
    return graph;
  }

  std::unique_ptr<ModelFile> WithHead(const NewHead& head) const override {
    return OpenTflite(tflite::ReplaceHead(model_, head), source_);
  }

  void Save(std::span<const WeightEdit> edits, const std::string& path) const override {
    // Before, for the clearer message; after, since it may change while it is being read.
    RequireUnchanged();
    AtomicFile file(path);
    file.Write(*tflite::ApplyEdits(model_, edits));
    RequireUnchanged();
    file.Commit();
  }

 private:
  void RequireUnchanged() const {
    if (source_) source_->RequireUnchanged();
  }

  tflite::FlatModel model_;
  std::shared_ptr<const InputFile> source_;
  std::vector<Signature> signatures_;
  std::vector<int> subgraphs_;  // of each signature
};

}  // namespace

bool IsTflite(const ByteSource& bytes) { return tflite::HasTfliteIdentifier(bytes); }

std::unique_ptr<ModelFile> OpenTflite(SharedBytes bytes, std::shared_ptr<const InputFile> source) {
  return std::make_unique<TfliteFile>(std::move(bytes), std::move(source));
}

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
