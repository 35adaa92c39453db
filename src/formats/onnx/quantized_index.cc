#include "formats/onnx/quantized_index.h"

#include <numeric>

#include "formats/choose_scales.h"
#include "formats/onnx/schema.h"

namespace snugfit::onnx {

std::optional<Array> ReadOperand(const Model& model, Use use) {
  constexpr int64_t kMostBytes = int64_t{1} << 24;
  std::optional<int64_t> cast_to;
  int tensor = kNone;
  for (int depth = 0; depth < kMaxNesting && VariableAt(model, use) != kNone; ++depth) {
    tensor = model.variables[VariableAt(model, use)].tensor;
    use = {ProducerAt(model, use), 0};
    if (tensor != kNone || use.node == kNone) break;
    const StoredNode& node = model.nodes[use.node];
    const Attribute* value = FindAttribute(node.attributes, "value");
    if (node.op == "ConstantOfShape" && value != nullptr) tensor = value->tensor;
    if (node.op != "Identity" && node.op != "Cast") break;
    if (!cast_to) cast_to = node.Int("to");
  }
  if (tensor == kNone) return std::nullopt;
  const StoredTensor& stored = model.tensors[tensor];
  const std::optional<DType> dtype = DTypeFromCode(stored.element_type);
  const std::optional<DType> wanted = DTypeFromCode(cast_to.value_or(stored.element_type));
  if (!dtype || !wanted || stored.bytes->size() == 0 || stored.bytes->size() > kMostBytes ||
      TensorType{*dtype, stored.shape}.bytes() != stored.bytes->size()) {
    return std::nullopt;
  }
  Array array = Array::Zeros({*dtype, stored.shape});
  stored.bytes->Read(0, array.bytes());
  return array.Cast(*wanted);
}

QuantizedIndex::QuantizedIndex(const Model& model)
    : model_(model), sources_(model.variables.size()), carriers_(model.nodes.size()) {
  std::iota(sources_.begin(), sources_.end(), 0);
  for (const StoredGraph& graph : model.graphs) {
    if (graph.in_function) continue;
    for (const int node : graph.nodes) {
      for (const Site& site : SitesOf(model, node)) AddSite(site);
      if (KeepsScale(model.nodes[node])) FollowCarrier(node);
    }
  }
}

const QuantizedIndex::Entry* QuantizedIndex::At(int node, int slot) const {
  const auto found = entry_of_site_.find({node, slot});
  return found == entry_of_site_.end() ? nullptr : &entries_[found->second];
}

const QuantizedIndex::Entry* QuantizedIndex::WithOrigin(int origin) const {
  const int64_t index = origin - std::ssize(model_.tensors);
  return index >= 0 && index < std::ssize(entries_) ? &entries_[index] : nullptr;
}

const QuantizedIndex::Entry* QuantizedIndex::Of(int variable) const {
  if (variable == kNone) return nullptr;
  const auto [first, end] = entries_of_variable_.equal_range(sources_[variable]);
  return first == end ? nullptr : &entries_[first->second];
}

Use QuantizedIndex::FirstUse(const Site& site) const {
  const Use own{site.node, site.slot};
  const auto found = first_uses_.find(VariableAt(model_, own));
  return found == first_uses_.end() ? own : found->second;
}

std::optional<Quantization> QuantizedIndex::QuantizationAt(const Site& site) const {
  const StoredNode& node = model_.nodes[site.node];
  if (!site.scale) {
    const Entry* input = At(site.node, 0);
    const Entry* weights = At(site.node, 3);
    if (input == nullptr || weights == nullptr) return std::nullopt;
    return BiasScales(input->quantization.scales[0] * node.Float("alpha").value_or(1),
                      weights->quantization);
  }
  const std::optional<Array> scales = ReadOperand(model_, *site.scale);
  if (!scales || scales->type().rank() > 2 || node.Int("block_size").value_or(0) != 0)
    return std::nullopt;
  Quantization quantization{scales->ToVector<float>(), {0}};
  const size_t count = quantization.scales.size();
  if (count > 1) {
    if (scales->shape().back() != count || FirstUse(site).node != site.node) return std::nullopt;
    // An LSTM's weights may have a scale for each direction.
    quantization.axis = node.op.ends_with("LSTM") && scales->type().rank() == 1 ? 0 : site.axis;
  }
  if (site.zero_point) {
    const std::optional<Array> zero_points = ReadOperand(model_, *site.zero_point);
    if (!zero_points) return std::nullopt;
    quantization.zero_points = zero_points->ToVector<int32_t>();
  }
  if (quantization.zero_points.size() == 1)
    quantization.zero_points.resize(count, int32_t{quantization.zero_points[0]});
  if (quantization.zero_points.size() != count || std::ranges::min(quantization.scales) < 0)
    return std::nullopt;
  return quantization;
}

std::optional<DType> QuantizedIndex::TypeAt(const Site& site, int variable) const {
  if (site.zero_point) return ReadOperand(model_, *site.zero_point).value().dtype();
  if (const int tensor = model_.variables[variable].tensor; tensor != kNone)
    return DTypeFromCode(model_.tensors[tensor].element_type);
  if (const Entry* made = Of(variable)) return made->dtype;
  if (const Entry* input = site.slot == Site::kOutput ? At(site.node, 0) : nullptr)
    return input->dtype;
  const int64_t code = model_.nodes[site.node].Int("output_dtype").value_or(0);
  return site.slot == Site::kOutput && code != 0 ? DTypeFromCode(code) : DType::kUint8;
}

void QuantizedIndex::AddSite(const Site& site) {
  const std::vector<Reference>& outputs = model_.nodes[site.node].outputs;
  int variable = VariableAt(model_, {site.node, site.slot});
  if (site.slot == Site::kOutput && !outputs.empty()) variable = outputs[0].variable;
  std::optional<Quantization> quantization = QuantizationAt(site);
  if (variable == kNone || !quantization) return;
  variable = sources_[variable];
  const std::optional<DType> dtype = TypeAt(site, variable);
  if (!dtype || IsFloat(*dtype)) return;

  // An exporter may have merged constants that are equal but have different scales.
  auto [at, end] = entries_of_variable_.equal_range(variable);
  while (at != end && entries_[at->second].quantization != *quantization) ++at;
  if (at == end) {
    at = entries_of_variable_.emplace(variable, entries_.size());
    entries_.push_back({static_cast<int>(model_.tensors.size() + entries_.size()), variable, *dtype,
                        *std::move(quantization)});
  }
  entries_[at->second].sites.push_back(site);
  entry_of_site_[{site.node, site.slot}] = at->second;
}

void QuantizedIndex::FollowCarrier(int node) {
  const StoredNode& stored = model_.nodes[node];
  const int input = VariableAt(model_, {node, 0});
  if (input == kNone) return;
  const Entry* entry = Of(input);
  if (entry != nullptr && !entry->quantization.per_tensor() && stored.op != "Identity") return;
  if (stored.op == "Pad") {
    // It must pad with the zero point, and go on doing so.
    const std::optional<Array> fill = ReadOperand(model_, {node, 2});
    if (entry == nullptr || !fill || fill->ToVector<int32_t>() != entry->quantization.zero_points)
      return;
    entries_[entry - entries_.data()].sites.push_back({node, 0, std::nullopt, Use{node, 2}});
  }
  carriers_[node] = true;
  for (const Reference& output : stored.outputs) {
    if (output.variable == kNone) continue;
    sources_[output.variable] = sources_[input];
    if (first_uses_.contains(input) || stored.op != "Identity")
      first_uses_[output.variable] = FirstUse({node, 0});
    if (stored.op != "Split") break;
  }
}

}  // namespace snugfit::onnx
