#include "formats/layers/spectral.h"
#include "formats/layers/arrange.h"
#include "formats/tflite/operators.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit::tflite {
namespace {

Value Rfft2d(const Operation& op) {
  const Shape lengths = op.Integers(1, 2);
  const Complex rows = Dft(op.Input(0), std::nullopt, lengths[1], lengths[1] / 2 + 1);
  if (lengths[0] == 1 && rows.real.dim(-2) == 1) return Stack({rows.real, rows.imaginary}, 0);
  const Complex columns =
      Dft(MoveAxis(rows.real, -2, -1), MoveAxis(rows.imaginary, -2, -1), lengths[0], lengths[0]);
  return MoveAxis(Stack({columns.real, columns.imaginary}, 0), -1, -2);
}

template <ComplexPart kPart>
Value Part(const Operation& op) {
  return op.On(kPart).Input(0);
}

Value Magnitude(const Operation& op) {
  const Value real = Part<ComplexPart::kReal>(op);
  const Value imaginary = Part<ComplexPart::kImaginary>(op);
  const Value real_squared = real * real;
  return Unary(UnaryKind::kSqrt, real_squared + imaginary * imaginary);
}

using enum fb::Builtin;

constexpr OperatorRule kSpectralRules[] = {
    {COMPLEX_ABS, Magnitude},
    {IMAG, Part<ComplexPart::kImaginary>},
    {REAL, Part<ComplexPart::kReal>},
    {RFFT2D, Rfft2d},
};

}  // namespace

OperatorRules SpectralRules() { return kSpectralRules; }

}  // namespace snugfit::tflite
