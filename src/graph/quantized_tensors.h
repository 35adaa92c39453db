#pragma once

#include <map>
#include <optional>

#include "graph/ops/quantize.h"

namespace snugfit {

// The least and the greatest of some real numbers.
struct Bounds {
  float low = 0;
  float high = 0;

  void Include(const Bounds& other) {
    *this = {std::min(low, other.low), std::max(high, other.high)};
  }
};

// By origin, what each channel of some quantised tensors has to hold.
using Ranges = std::map<int, std::vector<Bounds>>;

// Why a tensor's quantisation may not change. The later reason is the stronger.
enum class Pin : uint8_t {
  kNone,
  kActivation,  // its range is all that is left of a ReLU6 or the like
  kInterface,   // an operator or the model's caller counts on it
};

// A tensor of a file whose integers stand for real numbers.
struct QuantizedTensor {
  TensorType type;  // the shape, which is that of the real numbers, is known for constants only
  Quantization quantization;
  SharedBytes bytes;                  // null unless it is a constant
  std::optional<BlockFormat> blocks;  // these hold their own scales
  bool is_weight = false;             // a constant, or made from one as the model runs
  bool has_four_bits = false;         // though `bytes` give each an int8
  bool keeps_zero_points = false;
  Pin pin = Pin::kNone;
  int group = 0;  // the first of the tensors that must share its quantisation

  // Wider integers are biases, whose scales follow from others'.
  bool is_narrow() const { return blocks || SizeOf(type.dtype) < 4; }
  Bounds RangeOfChannel(size_t channel) const;
};

// Integer kernels add a bias to their sums, so its scale is that of the input times the weights'.
struct BiasRule {
  int node = 0;  // NodeOrigin::index
  std::optional<int> input;
  int weights = 0;
  int bias = 0;
  float factor = 1;
};

// A file's quantised tensors by origin, and what must hold between them for its runtime.
class QuantizedTensors {
 public:
  const std::map<int, QuantizedTensor>& all() const { return tensors_; }
  const std::vector<BiasRule>& biases() const { return biases_; }
  const QuantizedTensor* Find(int origin) const;  // null if it is not quantised

  // A format describes its file with these. They ignore tensors that are not quantised.
  void Add(int origin, QuantizedTensor tensor);
  void PinToInterface(int origin);
  void TieIfEqual(int a, int b);
  void AddBias(const BiasRule& rule);
  // Ends the description, and infers the scheme that the file's converter followed.
  void Settle();

  // Adds the settled tensors of another file, whose numbers start at these.
  void Append(const QuantizedTensors& other, int first_tensor, int first_node);

 private:
  int GroupOf(int origin) const;

  std::map<int, QuantizedTensor> tensors_;
  std::vector<BiasRule> biases_;
};

}  // namespace snugfit
