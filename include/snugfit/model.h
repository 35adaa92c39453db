#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "snugfit/options.h"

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

  ModelSummary Inspect(const InputShapes& shapes = {}) const;

  // Throws if a tuned model could not be saved there, so that this shows before training.
  void RequireWritable(const std::string& path) const;

  // The same file, entered through another signature.
  Model WithSignature(const std::string& name) const;
  // With a new last layer of `classes` outputs: Glorot-uniform weights and a zero bias.
  Model WithClasses(int64_t classes, uint64_t seed = 0, const InputShapes& shapes = {}) const;

  // For the library's own use.
  const ModelFile& file() const { return *file_; }
  int signature() const { return signature_; }
  // What a budget must allow for weights that are not in the file.
  int64_t held_bytes() const { return held_bytes_; }
  bool has_new_head() const { return held_bytes_ > 0; }

 private:
  Model(std::shared_ptr<const ModelFile> file, int signature, int64_t held_bytes = 0)
      : file_(std::move(file)), signature_(signature), held_bytes_(held_bytes) {}

  std::shared_ptr<const ModelFile> file_;
  int signature_;
  int64_t held_bytes_;
};

}  // namespace snugfit
