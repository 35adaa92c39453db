#include "formats/requantize.h"

#include "formats/choose_scales.h"
#include "graph/quantized_bytes.h"

namespace snugfit {
namespace {

// Half of an int32, which leaves the other half to the sum of products.
constexpr float kMostBiasSteps = 0x1p30F;

}  // namespace

Requantization::Requantization(const QuantizedTensors& tensors, std::span<const WeightEdit> trained,
                               const Ranges& ranges)
    : tensors_(tensors) {
  for (const BiasRule& rule : tensors.biases()) ++rules_of_bias_[rule.bias];
  for (const WeightEdit& edit : trained) {
    const QuantizedTensor* tensor = tensors.Find(edit.parameter->origin);
    if (tensor == nullptr) {
      edits_.push_back(edit);
      continue;
    }
    Draft& draft = NewDraft(edit.parameter->origin, edit.parameter->readers);
    draft.trained = edit.bytes;
    if (!tensor->blocks && tensor->is_narrow())
      draft.needs = BoundsOfChannels(*tensor, *edit.bytes);
  }
  for (const auto& [origin, bounds] : ranges) DraftFor(origin).needs = bounds;

  ChooseAllScales();
  for (const BiasRule& rule : tensors.biases()) {
    if (HasChanged(rule)) MakeRoomForBias(rule);
  }
  for (const BiasRule& rule : tensors.biases()) {
    if (HasChanged(rule)) RescaleBias(rule);
  }
  for (const auto& [origin, draft] : drafts_) {
    if (!rules_of_bias_.contains(origin) && HasChanged(draft)) Emit(draft);
  }
}

Requantization::Draft& Requantization::NewDraft(int origin, std::vector<int> readers) {
  Draft draft{{.origin = origin, .readers = std::move(readers)}, *tensors_.Find(origin)};
  return drafts_.emplace(origin, std::move(draft))->second;
}

Requantization::Draft& Requantization::DraftFor(int origin, int node) {
  for (auto [at, end] = drafts_.equal_range(origin); at != end; ++at) {
    const std::vector<int>& readers = at->second.place.readers;
    if (readers.empty() || std::ranges::contains(readers, node)) return at->second;
  }
  return NewDraft(origin);
}

bool Requantization::HasChanged(const Draft& draft) const {
  return draft.trained ||
         draft.tensor.quantization != tensors_.Find(draft.place.origin)->quantization;
}

bool Requantization::HasChanged(const BiasRule& rule) {
  const auto has_changed = [&](int origin) { return HasChanged(DraftFor(origin, rule.node)); };
  return has_changed(rule.weights) || has_changed(rule.bias) ||
         (rule.input && has_changed(*rule.input));
}

SharedBytes Requantization::RealsOf(const Draft& draft) const {
  return draft.trained ? draft.trained : RealBytes(*tensors_.Find(draft.place.origin));
}

// Tied tensors get one range, which also holds all that the unchanged among them could hold.
void Requantization::ChooseAllScales() {
  std::map<int, std::vector<Bounds>> needs_of_group;
  for (const auto& [origin, tensor] : tensors_.all()) {
    if (tensor.group != origin) needs_of_group[tensor.group];
  }
  for (auto& [origin, draft] : drafts_) {
    if (draft.needs.empty() || draft.tensor.pin != Pin::kNone) continue;
    if (const auto group = needs_of_group.find(draft.tensor.group); group != needs_of_group.end()) {
      group->second.resize(1);
      group->second[0].Include(draft.needs[0]);
    } else {
      draft.tensor.quantization = ChooseScales(draft.tensor, draft.needs);
    }
  }
  std::erase_if(needs_of_group, [](const auto& group) { return group.second.empty(); });
  for (const auto& [origin, tensor] : tensors_.all()) {
    if (needs_of_group.contains(tensor.group) && DraftFor(origin).needs.empty())
      needs_of_group.at(tensor.group)[0].Include(tensor.RangeOfChannel(0));
  }
  for (auto& [origin, draft] : drafts_) {
    const auto group = needs_of_group.find(draft.tensor.group);
    if (group == needs_of_group.end()) continue;
    draft.tensor.quantization = ChooseScales(*tensors_.Find(group->first), group->second);
  }
}

float Requantization::InputScale(const BiasRule& rule) {
  return rule.factor *
         (rule.input ? DraftFor(*rule.input, rule.node).tensor.quantization.scales[0] : 1);
}

// A channel whose weights are all but zero would have so fine a scale that its bias overflows.
void Requantization::MakeRoomForBias(const BiasRule& rule) {
  Draft& weights = DraftFor(rule.weights, rule.node);
  if (weights.tensor.pin != Pin::kNone) return;
  const Draft& bias = DraftFor(rule.bias, rule.node);
  std::vector<float> reals(bias.tensor.type.elements());
  RealsOf(bias)->Read(0, std::as_writable_bytes(std::span(reals)));
  std::vector<float>& scales = weights.tensor.quantization.scales;
  const float input_scale = InputScale(rule);
  for (size_t i = 0; i < reals.size() && input_scale > 0; ++i) {
    float& scale = scales[i % scales.size()];
    scale = std::max(scale, std::abs(reals[i]) / (input_scale * kMostBiasSteps));
  }
}

// Layers that shared a bias no longer agree on its scale, so each gets its own.
void Requantization::RescaleBias(const BiasRule& rule) {
  const Draft& weights = DraftFor(rule.weights, rule.node);
  const Draft& bias = DraftFor(rule.bias, rule.node);
  Draft& own = biases_.emplace_back(Draft{{.origin = rule.bias}, bias.tensor, RealsOf(bias)});
  if (rules_of_bias_.at(rule.bias) > 1 || !bias.place.readers.empty())
    own.place.readers = {rule.node};
  own.tensor.quantization = BiasScales(InputScale(rule), weights.tensor.quantization);
  Emit(own);
}

void Requantization::Emit(const Draft& draft) {
  const SharedBytes bytes =
      draft.tensor.bytes ? QuantizedBytes(draft.tensor, RealsOf(draft)) : nullptr;
  edits_.push_back({&draft.place, bytes, draft.tensor.quantization});
}

}  // namespace snugfit
