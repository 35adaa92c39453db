#include "graph/quantized_tensors.h"

#include <set>

namespace snugfit {
namespace {

bool IsCentred(const QuantizedTensor& tensor) {
  const IntegerRange range = RangeOf(tensor.type.dtype);
  const double centre = std::ceil((range.low + range.high) / 2);
  return std::ranges::all_of(tensor.quantization.zero_points,
                             [&](int32_t zero_point) { return zero_point == centre; });
}

// A range that was measured is never a whole number wide. One that is was set by a clamp, which the
// converter may then have left out, or is the customary one of a sigmoid or a tanh.
bool HasDeliberateRange(const QuantizedTensor& tensor) {
  if (tensor.is_weight || !tensor.quantization.per_tensor()) return false;
  const auto is_whole = [](float number, float most) {
    return number > 0 && number <= most && std::abs(number - std::round(number)) <= 2e-6F * number;
  };
  constexpr float kWidest = 64;
  const auto [low, high] = tensor.RangeOfChannel(0);
  return is_whole(high - low, kWidest) || (IsCentred(tensor) && is_whole(high, kWidest)) ||
         is_whole(high - low + tensor.quantization.scales[0], 2);
}

}  // namespace

Bounds QuantizedTensor::RangeOfChannel(size_t channel) const {
  const IntegerRange range = RangeOf(type.dtype);
  const auto real = [&](double integer) {
    return static_cast<float>((integer - quantization.zero_points[channel]) *
                              quantization.scales[channel]);
  };
  return {real(range.low), real(range.high)};
}

const QuantizedTensor* QuantizedTensors::Find(int origin) const {
  const auto found = tensors_.find(origin);
  return found == tensors_.end() ? nullptr : &found->second;
}

void QuantizedTensors::Add(int origin, QuantizedTensor tensor) {
  tensor.group = origin;
  tensor.is_weight |= tensor.bytes != nullptr;
  tensors_.emplace(origin, std::move(tensor));
}

void QuantizedTensors::PinToInterface(int origin) {
  if (tensors_.contains(origin)) tensors_.at(origin).pin = Pin::kInterface;
}

int QuantizedTensors::GroupOf(int origin) const {
  while (tensors_.at(origin).group != origin) origin = tensors_.at(origin).group;
  return origin;
}

void QuantizedTensors::TieIfEqual(int a, int b) {
  const QuantizedTensor* first = Find(a);
  const QuantizedTensor* second = Find(b);
  if (first == nullptr || second == nullptr || !first->quantization.per_tensor() ||
      first->type.dtype != second->type.dtype ||
      first->quantization.scales != second->quantization.scales ||
      first->quantization.zero_points != second->quantization.zero_points) {
    return;
  }
  const int group = std::min(GroupOf(a), GroupOf(b));
  for (const int origin : {GroupOf(a), GroupOf(b), a, b}) tensors_.at(origin).group = group;
}

void QuantizedTensors::AddBias(const BiasRule& rule) {
  const QuantizedTensor* weights = Find(rule.weights);
  const QuantizedTensor* bias = Find(rule.bias);
  if (weights == nullptr || weights->blocks || bias == nullptr || !bias->bytes ||
      bias->is_narrow()) {
    return;
  }
  if (rule.input && (Find(*rule.input) == nullptr || !Find(*rule.input)->quantization.per_tensor()))
    return;
  const auto channels = std::ssize(weights->quantization.scales);
  if (channels == 1 || channels == bias->type.elements()) biases_.push_back(rule);
}

void QuantizedTensors::Settle() {
  // One activation may be centred by chance. If all of a type are, the runtime may need that.
  std::set<DType> asymmetric;
  for (const auto& [origin, tensor] : tensors_) {
    if (!tensor.is_weight && tensor.pin == Pin::kNone && !IsCentred(tensor))
      asymmetric.insert(tensor.type.dtype);
  }
  for (auto& [origin, tensor] : tensors_) {
    tensor.group = GroupOf(origin);
    QuantizedTensor& first = tensors_.at(tensor.group);
    first.keeps_zero_points |=
        tensor.keeps_zero_points ||
        (IsCentred(tensor) && (tensor.is_weight || !asymmetric.contains(tensor.type.dtype)));
    first.pin = std::max(
        {first.pin, tensor.pin, HasDeliberateRange(tensor) ? Pin::kActivation : Pin::kNone});
  }
  for (auto& [origin, tensor] : tensors_) {
    tensor.keeps_zero_points = tensors_.at(tensor.group).keeps_zero_points;
    tensor.pin = tensors_.at(tensor.group).pin;
  }
}

void QuantizedTensors::Append(const QuantizedTensors& other, int first_tensor, int first_node) {
  for (const auto& [origin, tensor] : other.tensors_) {
    tensors_.emplace(first_tensor + origin, tensor).first->second.group += first_tensor;
  }
  for (BiasRule rule : other.biases_) {
    rule.node += first_node;
    if (rule.input) *rule.input += first_tensor;
    rule.weights += first_tensor;
    rule.bias += first_tensor;
    biases_.push_back(rule);
  }
}

}  // namespace snugfit
