#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "snugfit/custom_operator.h"
#include "snugfit/options.h"
#include "snugfit/pixel_scaling.h"
#include "snugfit/tensor_form.h"

namespace snugfit {

class ModelFile;

struct WeightSummary {
  std::string name;
  std::string kind;        // "matrix", "bias", "embedding", "normalization", "slope" or "fixed"
  TensorType type;         // as stored
  bool trainable = false;  // by default
};

// An operator of the file, as snugfit runs it.
struct LayerSummary {
  int index = 0;  // in the file
  std::string name;
  std::string operations;
  TensorType output;
  std::vector<WeightSummary> weights;
};

struct ModelSummary {
  std::vector<LayerSummary> layers;
  // Everything that keeps the model from running or from training, a line each.
  std::vector<std::string> unsupported;
  // Why there are no layers although the model may run, such as an input of unknown size.
  std::string note;
};

// A model file, held open. Its weights stay in the file until a Session or a Trainer reads them.
// Copies are cheap, and may be used from any thread.
class Model {
 public:
  // Tells TFLite, Circle and ONNX apart by content. A folder is an nnpackage.
  static Model Load(const std::string& path);
  // The caller keeps `bytes` alive and unchanged for as long as anything uses the model.
  static Model FromBytes(std::span<const std::byte> bytes);

  std::string_view format() const;
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  std::vector<std::string> signatures() const;
  // Of the main graph; for an nnpackage, of its first model.
  int operator_count() const;
  // An entry of a TFLite or Circle file's metadata.
  std::optional<std::vector<std::byte>> ReadMetadata(const std::string& name) const;
  // The keys and values of an nnpackage's configuration file.
  std::map<std::string, std::string> settings() const;

  // How many the first output tells apart: 2 for a lone score, and 0 if the data decides.
  int64_t classes() const;
  // A name for each of them, or none.
  std::vector<std::string> labels() const;
  // For the first input, if the file says.
  std::optional<PixelScaling> pixel_scaling() const;
  std::vector<std::string> feature_names() const;  // the columns of a table that it takes

  ModelSummary Inspect(const InputShapes& shapes = {}) const;

  // Throws if it has operators that cannot run, whatever the shapes, and names them all.
  void RequireRunnable() const;
  // Throws if a tuned model could not be saved there, so that this shows before training.
  void RequireWritable(const std::string& path) const;

  // The same file, entered through another signature.
  Model WithSignature(const std::string& name) const;
  // With a new last layer of `classes` outputs: Glorot-uniform weights and a zero bias. It
  // replaces a classifier, or follows the mean of a backbone's features. It has no labels.
  Model WithClasses(int64_t classes, uint64_t seed = 0, const InputShapes& shapes = {}) const;
  // These are saved with the model.
  Model WithLabels(std::span<const std::string> labels) const;
  Model WithFeatureNames(std::span<const std::string> names) const;
  Model WithPixelScaling(const PixelScaling& scaling) const;
  // With the caller's implementation of the TFLite or Circle custom operator `code`.
  Model WithOperator(const std::string& code, const CustomOperator& definition) const;
  // Taking and giving each tensor in that form. WithSignature() and WithClasses() undo it.
  Model WithForms(std::vector<TensorForm> inputs, std::vector<TensorForm> outputs) const;

  // For the library's own use.
  struct Forms {
    std::vector<TensorInfo> inputs, outputs;
    std::vector<TensorForm> of_inputs, of_outputs;
  };
  const Forms* forms() const { return forms_.get(); }  // null for the file's own
  const ModelFile& file() const { return *file_; }
  Model WithFile(
      std::shared_ptr<const ModelFile> edited) const;  // with the same inputs and outputs
  int signature() const { return signature_; }
  // What a budget must allow for weights that are not in the file.
  int64_t held_bytes() const { return held_bytes_; }
  bool has_new_head() const { return held_bytes_ > 0; }

 private:
  Model(std::shared_ptr<const ModelFile> file, int signature, int64_t held_bytes = 0)
      : file_(std::move(file)), signature_(signature), held_bytes_(held_bytes) {}

  std::shared_ptr<const ModelFile> file_;
  std::shared_ptr<const Forms> forms_;
  int signature_;
  int64_t held_bytes_;
};

}  // namespace snugfit
