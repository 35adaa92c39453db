#pragma once

#include "api/objective.h"
#include "formats/model_file.h"
#include "runtime/executor.h"
#include "snugfit/options.h"
#include "train/lora.h"
#include "train/unquantize.h"

namespace snugfit {

// What a trainer changes, and how that goes back into the model's file.
class TunedWeights {
 public:
  // Makes the weights that `options` choose trainable in `objective`, which must outlive this. A
  // quantised model turns float wherever they have an effect.
  TunedWeights(Objective& objective, const TrainOptions& options);

  const std::vector<TensorId>& ids() const { return ids_; }
  const Parameter& ParameterOf(TensorId id) const { return *graph_.tensors[id].parameter; }
  std::vector<std::string> Names() const;
  // Throws unless a weight of that name is being trained.
  TensorId Find(const std::string& name) const;

  bool is_quantized() const { return !quantized_.all().empty(); }
  const QuantizedTensors& quantized() const { return quantized_; }
  const Origins& origins() const { return origins_; }

  // `stored` gives a trainable tensor as its parameter stores it: a quantised one as float32.
  std::vector<WeightEdit> Edits(const std::function<SharedBytes(TensorId)>& stored) const;
  // Edits of the same tensors, to what they are in the file.
  std::vector<WeightEdit> Unchanged() const;
  // What edits take beside the arena.
  int64_t edit_bytes() const;

 private:
  std::map<TensorId, int64_t> KeepTheRestQuantized(Objective& objective,
                                                   const std::map<TensorId, int64_t>& ranks);
  void NarrowAdaptedMatrices(Graph& graph) const;
  std::span<const TensorId> IdsInFile() const;

  const Graph& graph_;
  QuantizedTensors quantized_;
  Origins origins_;
  std::vector<TensorId> ids_;  // the factors of the adapters come last
  std::vector<Adapter> adapters_;
};

}  // namespace snugfit
