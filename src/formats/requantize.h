#pragma once

#include <deque>

#include "formats/model_file.h"
#include "graph/quantized_tensors.h"

namespace snugfit {

// The edits that put trained weights into a quantised file, and keep all its scales in step.
class Requantization {
 public:
  // `trained` gives a quantised constant as float32, and `ranges` are those of the activations that
  // depend on it. The first two must outlive this.
  Requantization(const QuantizedTensors& tensors, std::span<const WeightEdit> trained,
                 const Ranges& ranges);
  Requantization(const Requantization&) = delete;
  Requantization& operator=(const Requantization&) = delete;

  const std::vector<WeightEdit>& edits() const { return edits_; }

 private:
  // A tensor, or the copy of one for some of its readers, as it is going to be.
  struct Draft {
    Parameter place;
    QuantizedTensor tensor;
    SharedBytes trained;
    std::vector<Bounds> needs;  // empty if its values are as they were
  };

  Draft& NewDraft(int origin, std::vector<int> readers = {});
  // The tensor as that node reads it.
  Draft& DraftFor(int origin, int node = -1);
  bool HasChanged(const Draft& draft) const;
  bool HasChanged(const BiasRule& rule);
  SharedBytes RealsOf(const Draft& draft) const;

  void ChooseAllScales();
  float InputScale(const BiasRule& rule);
  void MakeRoomForBias(const BiasRule& rule);
  void RescaleBias(const BiasRule& rule);
  void Emit(const Draft& draft);

  const QuantizedTensors& tensors_;
  std::multimap<int, Draft> drafts_;  // by origin
  std::map<int, int> rules_of_bias_;
  std::deque<Draft> biases_;  // one for each rule
  std::vector<WeightEdit> edits_;
};

}  // namespace snugfit
