#include "formats/onnx/onnx_file.h"

#include "base/fail.h"
#include "formats/graph_inputs.h"
#include "formats/onnx/annotations.h"
#include "formats/onnx/appended_head.h"
#include "formats/onnx/head.h"
#include "formats/onnx/operators.h"
#include "formats/onnx/parse.h"
#include "formats/onnx/quantized_index.h"
#include "formats/onnx/save.h"
#include "formats/onnx/schema.h"
#include "formats/onnx/unsupported.h"
#include "graph/ops/elementwise.h"

namespace snugfit {
namespace onnx {
namespace {

// What has no type that snugfit knows is listed as unsupported, and shown as float32.
std::vector<TensorInfo> Describe(const std::vector<Declaration>& declarations,
                                 const QuantizedIndex& quantized) {
  std::vector<TensorInfo> infos;
  for (const Declaration& declared : declarations) {
    const DType dtype = DTypeFromCode(declared.element_type).value_or(DType::kFloat32);
    infos.push_back({declared.name, "", {dtype, declared.shape.value_or(Shape{})}});
    if (const QuantizedIndex::Entry* entry = quantized.Of(declared.variable)) {
      infos.back().quantization = entry->quantization;
    }
  }
  return infos;
}

class OnnxFile final : public ModelFile {
 public:
  OnnxFile(const SharedBytes& bytes, SideFiles side_files)
      : side_files_(std::move(side_files)),
        model_(ParseModel(bytes, side_files_)),
        quantized_(model_),
        signatures_{{"", Describe(model_.FedInputs(), quantized_),
                     Describe(model_.main().outputs, quantized_)}} {
    if (model_.main().outputs.empty()) Reject("the ONNX model has no outputs");
  }

  std::string_view format() const override { return "onnx"; }
  const std::vector<Signature>& signatures() const override { return signatures_; }
  FileDetails Details() const override { return {static_cast<int>(model_.graphs[0].nodes.size())}; }
  std::vector<std::string> Unsupported() const override { return ListUnsupported(model_); }

  Graph Import(const ImportRequest& request) const override {
    const Signature& signature = signatures_.at(request.signature);
    Graph graph;
    std::vector<std::optional<Operand>> inputs;
    for (const Value input : AddInputs(graph, signature, request)) {
      inputs.emplace_back(Cast(input, ComputedType(input.dtype())));
    }
    const Operands outputs = Importer(model_, quantized_, request, graph).Inline(0, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Value output = AsTensor(outputs[i]);
      const DType declared = signature.outputs[i].type.dtype;
      if (output.dtype() != ComputedType(declared)) {
        Reject("output '{}' is declared as {}, but computed as {}", signature.outputs[i].name,
               NameOf(declared), NameOf(output.dtype()));
      }
      graph.outputs.push_back(Cast(output, declared).id());
    }
    return graph;
  }

  QuantizedTensors Quantized() const override { return quantized_.Describe(); }

  std::unique_ptr<ModelFile> WithEdits(std::span<const WeightEdit> edits) const override {
    RequireUnchanged();
    return std::make_unique<OnnxFile>(ApplyEdits(model_, edits).model, side_files_);
  }

  std::unique_ptr<ModelFile> WithHead(const NewHead& head) const override {
    return std::make_unique<OnnxFile>(
        head.appended ? AppendHead(model_, head) : ReplaceHead(model_, head), side_files_);
  }

  Annotations ReadAnnotations(int /*signature*/) const override {
    return onnx::ReadAnnotations(model_);
  }

  std::unique_ptr<ModelFile> WithAnnotations(int /*signature*/,
                                             const Annotations& change) const override {
    return std::make_unique<OnnxFile>(Annotate(model_, change), side_files_);
  }

  void RequireUnchanged() const override { side_files_.RequireUnchanged(); }

  void RequireWritable(const std::string& path) const override {
    side_files_.RequireNotHeld(path);
    ModelFile::RequireWritable(path);
  }

  void Save(std::span<const WeightEdit> edits, const std::string& path) const override {
    SaveModel(model_, side_files_, edits, path);
  }

 private:
  SideFiles side_files_;
  Model model_;
  QuantizedIndex quantized_;
  std::vector<Signature> signatures_;
};

}  // namespace
}  // namespace onnx

bool IsOnnx(const ByteSource& bytes) {
  // Every writer puts the fields in the order of their numbers, and the IR version is required.
  constexpr uint8_t kTag = onnx::ModelField::kIrVersion << 3;
  return bytes.size() > 0 && ReadNumber<uint8_t>(bytes, 0) == kTag;
}

std::unique_ptr<ModelFile> OpenOnnx(const SharedBytes& bytes,
                                    std::shared_ptr<const InputFile> source) {
  return std::make_unique<onnx::OnnxFile>(bytes, onnx::SideFiles(std::move(source)));
}

std::vector<OperatorSupport> OnnxOperators() {
  std::vector<OperatorSupport> operators;
  for (const onnx::OperatorRule& rule : onnx::AllRules()) {
    operators.push_back({std::string(rule.name), rule.gradient == onnx::kHasGradient});
  }
  return operators;
}

}  // namespace snugfit
