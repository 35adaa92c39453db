#pragma once

#include <memory>
#include <vector>

#include "base/input_file.h"
#include "formats/model_file.h"
#include "snugfit/operators.h"

namespace snugfit {

namespace tflite {
class FlatModel;
}

// Tensors and operators are numbered through all subgraphs in turn, for Parameter::origin and
// NodeOrigin::index. Where several files make one graph, each continues the numbers of the last.
struct Numbering {
  int first_tensor = 0;
  int first_operator = 0;
};

// A TFLite or Circle file.
class TfliteFile final : public ModelFile {
 public:
  // `source` is the file that the bytes are read from, if they are. Saving checks that it is
  // unchanged.
  TfliteFile(SharedBytes bytes, std::shared_ptr<const InputFile> source,
             std::map<std::string, CustomOperator> custom_operators = {});

  std::string_view format() const override;
  const std::vector<Signature>& signatures() const override { return signatures_; }
  FileDetails Details() const override;
  std::vector<std::string> Unsupported() const override;
  Graph Import(const ImportRequest& request) const override;
  QuantizedTensors Quantized() const override;
  std::unique_ptr<ModelFile> WithEdits(std::span<const WeightEdit> edits) const override;
  std::unique_ptr<ModelFile> WithHead(const NewHead& head) const override;
  std::unique_ptr<ModelFile> WithOperator(const std::string& code,
                                          const CustomOperator& definition) const override;
  Annotations ReadAnnotations(int signature) const override;
  std::unique_ptr<ModelFile> WithAnnotations(int signature,
                                             const Annotations& change) const override;
  std::unique_ptr<ModelFile> Converted(const SaveOptions& options) const override;
  void RequireUnchanged() const override;
  void Save(std::span<const WeightEdit> edits, const std::string& path) const override;

  // For a package of several files.

  // Adds the nodes of `request.signature` to the graph, and returns its outputs.
  Values Call(Graph& graph, const Values& inputs, const ImportRequest& request,
              Numbering numbering) const;
  Numbering NumberingAfter(Numbering own) const;
  TfliteFile CopyWithEdits(std::span<const WeightEdit> edits) const;
  TfliteFile CopyWithHead(const NewHead& head) const;
  TfliteFile CopyWithOperator(const std::string& code, const CustomOperator& definition) const;
  TfliteFile CopyWithAnnotations(int signature, const Annotations& change) const;
  TfliteFile CopyConverted(const SaveOptions& options) const;

 private:
  std::shared_ptr<const tflite::FlatModel> model_;
  std::shared_ptr<const InputFile> source_;
  std::vector<Signature> signatures_;
  std::vector<int> subgraphs_;  // of each signature
};

// Whether the bytes start as a TFLite or a Circle file does.
bool IsTflite(const ByteSource& bytes);

// By name, with Circle's own and the custom codes.
std::vector<OperatorSupport> TfliteOperators();

}  // namespace snugfit
