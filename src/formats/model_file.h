#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "formats/annotations.h"
#include "graph/graph.h"
#include "snugfit/custom_operator.h"
#include "snugfit/save_options.h"
#include "snugfit/tensor_form.h"

namespace snugfit {

class QuantizedTensors;

// One way to call a model.
struct Signature {
  std::string name;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

// A graph is made for given input shapes, so that every shape in it is a number.
struct ImportRequest {
  int signature = 0;
  std::vector<Shape> input_shapes;
  // The elements of a value that decides a shape or a branch. Throws if they cannot be known yet.
  std::function<Array(Value)> evaluate;
  // Empty for the file's own. The shapes are in these forms too.
  std::vector<TensorForm> input_forms;
};

// New content for a parameter, in its stored type and order. It is read once, piece by piece.
struct WeightEdit {
  const Parameter* parameter = nullptr;
  SharedBytes bytes;  // null for an activation
  std::optional<Quantization> quantization;
};

// Replaces the last dense or 1x1 convolution layer by one with another number of outputs, or is
// appended to a backbone.
struct NewHead {
  // The mean that makes one vector of the first output's features.
  struct Pooling {
    int signature = 0;
    std::vector<int32_t> axes;
    std::optional<int> mask;  // the input that says which tokens count
  };
  // Added to the share of tokens that count, which may be none.
  static constexpr float kLeastMaskShare = 1e-9F;

  int64_t classes() const { return weights.shape()[0]; }

  int node = 0;   // NodeOrigin::index
  Array weights;  // float32 [classes, features]; the bias is zero
  std::optional<Pooling> appended;
};

// What a file says beside its graph and its weights.
struct FileDetails {
  int operator_count = 0;
  std::map<std::string, SharedBytes> metadata;
  std::map<std::string, std::string> settings;
};

// A model as it is stored. It holds its structure in memory, and leaves the weights in the file.
class ModelFile {
 public:
  virtual ~ModelFile() = default;

  virtual std::string_view format() const = 0;
  // Never empty. The first is the default.
  virtual const std::vector<Signature>& signatures() const = 0;
  virtual FileDetails Details() const = 0;
  // A line for each node that cannot run whatever the shapes, with its operator and its name.
  virtual std::vector<std::string> Unsupported() const = 0;

  // The graph's inputs and outputs follow the signature's order. It is called only when nothing is
  // Unsupported().
  virtual Graph Import(const ImportRequest& request) const = 0;

  // Empty for a float model.
  virtual QuantizedTensors Quantized() const = 0;

  // The model that Save() would write. It reads the edits' bytes as it is read itself.
  virtual std::unique_ptr<ModelFile> WithEdits(std::span<const WeightEdit> edits) const = 0;
  // The model with the head replaced, and with the shapes after it changed to match.
  virtual std::unique_ptr<ModelFile> WithHead(const NewHead& head) const = 0;

  virtual Annotations ReadAnnotations(int signature) const = 0;
  virtual std::unique_ptr<ModelFile> WithAnnotations(int signature,
                                                     const Annotations& change) const = 0;

  // Both keep the numbers of tensors and nodes, and throw for a format that has no such thing.
  virtual std::unique_ptr<ModelFile> WithOperator(const std::string& code,
                                                  const CustomOperator& definition) const;
  virtual std::unique_ptr<ModelFile> Converted(const SaveOptions& options) const;

  // Throws if the stored model has been written to since it was opened.
  virtual void RequireUnchanged() const = 0;
  // Throws if Save() could not write there, so that this can be known before training.
  virtual void RequireWritable(const std::string& path) const;

  // Atomically writes the original with the edits applied, and all else in it unchanged. An edit
  // never reaches another tensor that shares its bytes, or a node outside Parameter::readers.
  virtual void Save(std::span<const WeightEdit> edits, const std::string& path) const = 0;
};

// The format is told by the content. A folder is an nnpackage.
std::unique_ptr<ModelFile> OpenModelFile(const std::string& path);
std::unique_ptr<ModelFile> OpenModelFile(SharedBytes bytes);

}  // namespace snugfit
