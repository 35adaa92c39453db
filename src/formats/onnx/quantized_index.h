#pragma once

#include "formats/onnx/quantized_sites.h"
#include "graph/quantized_tensors.h"

namespace snugfit::onnx {

// The tensors that a model's sites amount to, where their scales are stored. Their origins follow
// those of Model::tensors.
class QuantizedIndex {
 public:
  // A variable, and all that KeepsScale() nodes make of it, under one quantisation.
  struct Entry {
    int origin = 0;
    int variable = kNone;
    DType dtype = DType::kUint8;
    Quantization quantization;
    std::vector<Site> sites;
  };

  explicit QuantizedIndex(const Model& model);

  // Each is null if there is none.
  const Entry* At(int node, int slot) const;
  const Entry* WithOrigin(int origin) const;
  const Entry* Of(int variable) const;  // the first
  const Entry* DequantizedAt(Use use) const;

  // Whether the node hands on quantised integers that have the same meaning.
  bool Carries(int node) const { return carriers_[node]; }
  // Where a site's constant is first read on its way there.
  Use FirstUse(const Site& site) const;

  QuantizedTensors Describe() const;

 private:
  std::optional<Quantization> QuantizationAt(const Site& site) const;
  std::optional<DType> TypeAt(const Site& site, int variable) const;
  void AddSite(const Site& site);
  void FollowCarrier(int node);

  void PinWhereReadAsIntegers(QuantizedTensors& tensors) const;
  void AddRules(int node, QuantizedTensors& tensors) const;

  const Model& model_;
  std::vector<Entry> entries_;
  std::map<Use, int> entry_of_site_;
  std::multimap<int, int> entries_of_variable_;
  std::vector<int> sources_;       // by variable: the one that it is carried from
  std::map<int, Use> first_uses_;  // by variable, if more than an Identity has carried it
  std::vector<bool> carriers_;     // by node
};

// Finds the stored elements behind an input, which exporters may cast or repeat.
std::optional<Array> ReadOperand(const Model& model, Use use);

}  // namespace snugfit::onnx
