#include "formats/layers/spectral.h"

#include <cmath>
#include <functional>
#include <numbers>

#include "base/arithmetic.h"
#include "formats/layers/arrange.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"

namespace snugfit {
namespace {

constexpr int64_t kMaxMatrixElements = int64_t{1} << 24;

// Its row j and column k hold gain(j) * exp(2 pi i j k / length).
Complex FourierMatrix(Graph& graph, int64_t rows, int64_t columns, int64_t length,
                      const std::function<double(int64_t)>& gain) {
  if (std::min({rows, columns, length}) < 1 || CheckedMul(rows, columns) > kMaxMatrixElements) {
    Reject("a Fourier transform from {} to {} points needs a matrix of 1 to 2^24 elements", rows,
           columns);
  }
  std::vector<float> cosines;
  std::vector<float> sines;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const int64_t phase = row * column % length;
      const double angle = 2 * std::numbers::pi * phase / length;
      cosines.push_back(static_cast<float>(gain(row) * std::cos(angle)));
      sines.push_back(2 * phase == length ? 0 : static_cast<float>(gain(row) * std::sin(angle)));
    }
  }
  const Value real = graph.AddConstant(Array({rows, columns}, cosines));
  return {real, graph.AddConstant(Array({rows, columns}, sines))};
}

// x times `matrix`, leaving out what lies beyond the matrix's rows.
Value Times(Value x, Value matrix) { return MatMul(Slice(x, -1, {0, matrix.dim(0)}), matrix); }

}  // namespace

Complex Dft(Value real, std::optional<Value> imaginary, int64_t length, int64_t bins,
            bool inverse) {
  const auto [cosines, positive_sines] =
      FourierMatrix(real.graph(), std::min(real.dim(-1), length), bins, length,
                    [&](int64_t) { return inverse ? 1.0 / length : 1.0; });
  const Value sines = inverse ? positive_sines : -positive_sines;
  const Complex of_real = {Times(real, cosines), Times(real, sines)};
  if (!imaginary) return of_real;
  return {of_real.real - Times(*imaginary, sines), of_real.imaginary + Times(*imaginary, cosines)};
}

Value InverseRealDft(const Complex& spectrum, int64_t length) {
  // Each term stands for its conjugate too, unless it is its own.
  const auto [cosines, sines] = FourierMatrix(
      spectrum.real.graph(), std::min(spectrum.real.dim(-1), length / 2 + 1), length, length,
      [&](int64_t bin) { return (2 * bin % length == 0 ? 1.0 : 2.0) / length; });
  const Value even = Times(spectrum.real, cosines);
  return even - Times(spectrum.imaginary, sines);
}

Value Frames(Value x, int64_t axis, int64_t length, int64_t step) {
  const int64_t size = x.dim(NormalizeAxis(axis, x.rank()));
  if (length < 1 || length > size || step < 1) {
    Reject("frames of {} every {} positions do not fit in an axis of {}", length, step, size);
  }
  const Value starts = IotaAlong(x.graph(), (size - length) / step + 1, 0, 2) * step;
  return Gather(x, starts + Iota(x.graph(), length), axis);
}

}  // namespace snugfit
