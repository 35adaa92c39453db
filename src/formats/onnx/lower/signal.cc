#include <cmath>
#include <numbers>

#include "base/arithmetic.h"
#include "formats/layers/arrange.h"
#include "formats/layers/spectral.h"
#include "formats/onnx/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

// A signal's last axis holds its real part, and its imaginary part if it has one.

namespace snugfit::onnx {
namespace {

// Transforms along the axis before the last.
Value Transform(Value signal, int64_t length, bool one_sided, bool inverse) {
  const int64_t parts = signal.dim(-1);
  if (parts != 1 && parts != 2) Reject("{} must end in 1 or 2", ToString(signal.shape()));
  const Value real = Take(signal, -1, 0);
  const std::optional<Value> imaginary =
      parts == 2 ? std::optional(Take(signal, -1, 1)) : std::nullopt;
  if (one_sided && inverse) {
    const Complex spectrum = {real, imaginary ? *imaginary : Full(real, real.shape(), 0)};
    return Unsqueeze(InverseRealDft(spectrum, length), {-1});
  }
  const Complex result = Dft(real, imaginary, length, one_sided ? length / 2 + 1 : length, inverse);
  return Stack({result.real, result.imaginary}, -1);
}

Value LowerDft(const Call& call) {
  const Value x = call.Input(0);
  const int axis =
      NormalizeAxis(call.opset() < 20 ? call.Int("axis", 1) : call.InputInt(2, -2), x.rank());
  const bool one_sided = call.Flag("onesided");
  const bool inverse = call.Flag("inverse");
  const int64_t length =
      call.InputInt(1, one_sided && inverse ? 2 * (x.dim(axis) - 1) : x.dim(axis));
  return MoveAxis(Transform(MoveAxis(x, axis, -2), length, one_sided, inverse), -2, axis);
}

Value Stft(const Call& call) {
  const Value signal = call.Input(0).rank() == 2 ? Unsqueeze(call.Input(0), {-1}) : call.Input(0);
  const std::optional<Value> window = call.OptionalInput(2);
  const int64_t length = call.InputInt(3, window ? window->dim(0) : signal.dim(1));
  Value frames = Frames(signal, 1, length, call.InputInt(1));
  if (window) frames = frames * Unsqueeze(*window, {-1});
  return Transform(frames, length, call.Flag("onesided", true), /*inverse=*/false);
}

DType OutputType(const Call& call) { return ComputedType(call.Int("output_datatype", 1)); }

// a0 - a1 cos(angle) + a2 cos(2 angle).
Value CosineWindow(const Call& call, double a0, double a1, double a2) {
  const int64_t size = call.InputInt(0);
  const Value positions = Cast(Iota(call.graph(), size), DType::kFloat64);
  const Value angles =
      positions * (2 * std::numbers::pi / (call.Flag("periodic", true) ? size : size - 1));
  const Value first = Unary(UnaryKind::kCos, angles) * -a1 + a0;
  return Cast(first + Unary(UnaryKind::kCos, angles * 2) * a2, OutputType(call));
}

// Triangles whose corners are whole bins, evenly spaced on the mel scale.
Value MelWeightMatrix(const Call& call) {
  const int64_t bands = call.InputInt(0);
  const int64_t length = call.InputInt(1);
  const double rate = call.InputNumber(2);
  const auto mel = [&](int slot) { return std::log10(1 + call.InputNumber(slot) / 700); };
  const double lowest = mel(3);
  const double highest = mel(4);

  const Value corners = Cast(Iota(call.graph(), CheckedAdd(bands, 2)), DType::kFloat64);
  const Value mels = corners * ((highest - lowest) / (bands + 2)) + lowest;
  const Value hertz = Unary(UnaryKind::kExpm1, mels * std::numbers::ln10) * 700;
  const Value corner_bins = Unary(UnaryKind::kFloor, hertz * ((length + 1.0) / rate));
  const Value left = Slice(corner_bins, 0, {0, bands});
  const Value center = Slice(corner_bins, 0, {1, bands});
  const Value right = Slice(corner_bins, 0, {2, bands});

  const Value bins = Cast(IotaAlong(call.graph(), length / 2 + 1, 0, 2), DType::kFloat64);
  const Value width_below = center - left;
  const Value width = Select(Less(bins, center), Clamp(width_below, 1), Clamp(right - center, 1));
  return Cast(Clamp(1 - Unary(UnaryKind::kAbs, bins - center) / width, 0), OutputType(call));
}

constexpr OperatorRule kSignalRules[] = {
    {"DFT", LowerDft},
    {"STFT", Stft},
    {"BlackmanWindow", +[](const Call& call) { return CosineWindow(call, 0.42, 0.5, 0.08); },
     kNoGradient},
    {"HammingWindow", +[](const Call& call) { return CosineWindow(call, 25.0 / 46, 21.0 / 46, 0); },
     kNoGradient},
    {"HannWindow", +[](const Call& call) { return CosineWindow(call, 0.5, 0.5, 0); }, kNoGradient},
    {"MelWeightMatrix", MelWeightMatrix, kNoGradient},
};

}  // namespace

OperatorRules SignalRules() { return kSignalRules; }

}  // namespace snugfit::onnx
