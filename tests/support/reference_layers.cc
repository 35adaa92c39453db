#include <cmath>

#include "graph/ops/attention.h"
#include "graph/ops/conv.h"
#include "graph/ops/matmul.h"
#include "graph/ops/normalize.h"
#include "graph/ops/pool.h"
#include "graph/ops/softmax.h"
#include "support/reference.h"

namespace snugfit::reference {
namespace {

double Dot(const double* a, int64_t a_step, const double* b, int64_t b_step, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += a[i * a_step] * b[i * b_step];
  return sum;
}

// Calls visit(x, y, tap) with the offsets of each output pixel and of each input pixel that its
// window covers.
void ForEachTap(const Window& window, const Reals& x, const Reals& y,
                const std::function<void(int64_t x, int64_t y, int64_t tap)>& visit) {
  Shape pixels = y.shape;
  pixels.at(pixels.size() - 1) = 1;
  const size_t first = pixels.size() - 3;
  ForEachIndex(pixels, [&](const Shape& to) {
    Shape from = to;
    for (int64_t tap = 0; tap < window[0].size * window[1].size; ++tap) {
      const int64_t taps[] = {tap / window[1].size, tap % window[1].size};
      bool inside = true;
      for (size_t i = 0; i < 2; ++i) {
        const int64_t at =
            to[first + i] * window[i].stride + taps[i] * window[i].dilation - window[i].pad_before;
        inside = inside && at >= 0 && at < x.shape[first + i];
        from[first + i] = at;
      }
      if (inside) visit(x.Position(from), y.Position(to), tap);
    }
  });
}

// Calls visit(x, y, weights, count) with the offsets of each run of products in a convolution.
void ForEachProduct(const op::Conv& op, const Reals& x, const Reals& y, const Reals& weights,
                    const std::function<void(int64_t, int64_t, int64_t, int64_t)>& visit) {
  const int64_t outputs = weights.shape[0];
  const int64_t depth = weights.shape.back();
  const int64_t each = weights.size() / outputs;
  const auto pixel = [&](int64_t from, int64_t to, int64_t tap) {
    for (int64_t o = 0; o < outputs; ++o)
      visit(from + o / (outputs / op.groups) * depth, to + o, o * each + tap * depth, depth);
  };
  if (!op.dense) return ForEachTap(op.window, x, y, pixel);
  for (int64_t row = 0; row * outputs < y.size(); ++row) pixel(row * depth, row * outputs, 0);
}

void Conv(const op::Conv& op, Call& call) {
  double* y = call.y.values.data();
  const double* x = call.x().values.data();
  const double* weights = call.x(1).values.data();
  ForEachProduct(op, call.x(), call.y, call.x(1),
                 [=](int64_t i, int64_t o, int64_t w, int64_t count) {
                   y[o] += Dot(x + i, 1, weights + w, 1, count);
                 });
  if (call.inputs.size() < 3) return;
  for (int64_t i = 0; i < call.y.size(); ++i) y[i] += call.x(2).values[i % call.x(2).size()];
}

void TransposedConv(const op::ConvInputGrad& op, Call& call) {
  double* y = call.y.values.data();
  const double* x = call.x().values.data();
  const double* weights = call.x(1).values.data();
  ForEachProduct(op.conv, call.y, call.x(), call.x(1),
                 [=](int64_t o, int64_t i, int64_t w, int64_t count) {
                   for (int64_t k = 0; k < count; ++k) y[o + k] += x[i] * weights[w + k];
                 });
}

void Pool(const op::Pool& op, Call& call) {
  std::vector<int> counts(call.y.size());
  ForEachTap(op.window, call.x(), call.y, [&](int64_t from, int64_t to, int64_t /*tap*/) {
    for (int64_t c = 0; c < call.y.shape.back(); ++c) {
      const double x = call.x().values[from + c];
      double& y = call.y.values[to + c];
      const int count = ++counts[to + c];
      y = op.kind == PoolKind::kMax && count > 1 ? std::max(y, x) : y + (x - y) / count;
    }
  });
}

void MatMul(const op::MatMul& op, Call& call) {
  const Reals& a = call.x(0);
  const Reals& b = call.x(1);
  const int64_t a_row = a.shape.back();
  const int64_t b_row = b.shape.back();
  const int64_t depth = a.shape.end()[op.transpose_a ? -2 : -1];
  const int64_t rows = call.y.shape.end()[-2];
  const int64_t columns = call.y.shape.back();
  if (depth == 0) return;
  Shape batch = call.y.shape;
  batch.back() = batch.end()[-2] = 1;
  double* y = call.y.values.data();
  ForEachIndex(batch, [&](const Shape& at) {
    const double* left = a.values.data() + a.Position(at);
    const double* right = b.values.data() + b.Position(at);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) {
        *y++ = Dot(left + (op.transpose_a ? i : i * a_row), op.transpose_a ? a_row : 1,
                   right + (op.transpose_b ? j * b_row : j), op.transpose_b ? 1 : b_row, depth);
      }
    }
  });
}

void LogSoftmax(std::span<double> row) {
  const double largest = std::ranges::max(row);
  double sum = 0;
  for (const double value : row) sum += std::exp(value - largest);
  for (double& value : row) value = value - largest - std::log(sum);
}

void ForEachRow(Reals& x, const std::function<void(std::span<double>)>& visit) {
  for (int64_t i = 0; i < x.size(); i += x.shape.back())
    visit(std::span(x.values).subspan(i, x.shape.back()));
}

void Softmax(const op::Softmax& op, Call& call) {
  ForEachRow(call.y = call.x(), LogSoftmax);
  for (double& value : call.y.values) value = op.log ? value : std::exp(value);
}

void CrossEntropy(const op::CrossEntropy& /*op*/, Call& call) {
  Reals logs = call.x();
  ForEachRow(logs, LogSoftmax);
  for (int64_t i = 0; i < call.y.size(); ++i) {
    const auto label = static_cast<int64_t>(call.x(1).values[i]);
    if (label != kIgnoredLabel) call.y.values[i] = -logs.values[i * logs.shape.back() + label];
  }
}

void Normalize(const op::Normalize& op, Call& call) {
  ForEachRow(call.y = call.x(), [&](std::span<double> row) {
    const auto count = static_cast<double>(row.size());
    const double one = 1;
    const double mean =
        op.kind == NormKind::kLayer ? Dot(row.data(), 1, &one, 0, std::ssize(row)) / count : 0;
    for (double& value : row) value -= mean;
    const double spread =
        std::sqrt(Dot(row.data(), 1, row.data(), 1, std::ssize(row)) / count + op.epsilon);
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] *= (call.inputs.size() > 1 ? call.x(1).values[i] : 1) / spread;
      row[i] += call.inputs.size() > 2 ? call.x(2).values[i] : 0;
    }
  });
}

void Attention(const op::Attention& op, Call& call) {
  const Reals& q = call.x(0);
  const Reals& k = call.x(1);
  const Reals& v = call.x(2);
  const size_t positions = q.shape.size() - 3;
  const int64_t heads = q.shape[positions + 1];
  const int64_t depth = q.shape.back();
  const int64_t width = v.shape.back();
  std::vector<double> weights(k.shape[positions]);
  Shape queries = q.shape;
  queries.back() = 1;
  ForEachIndex(queries, [&](const Shape& query) {
    Shape first_key = query;
    first_key[positions] = 0;
    Shape mask_row = query;
    std::swap(mask_row[positions], mask_row[positions + 1]);
    const double* key = &k.values[k.Position(first_key)];
    const double* row = &q.values[q.Position(query)];
    const double* mask =
        call.inputs.size() > 3 ? &call.x(3).values[call.x(3).Position(mask_row)] : nullptr;
    for (double& weight : weights) {
      weight = op.scale * Dot(row, 1, key, 1, depth) + (mask != nullptr ? *mask++ : 0);
      key += heads * depth;
    }
    LogSoftmax(weights);
    for (double& weight : weights)
      weight = op.zero_nan_rows && std::isnan(weight) ? 0 : std::exp(weight);
    const double* value = &v.values[v.Position(first_key)];
    double* y = &call.y[query];
    for (int64_t i = 0; i < width; ++i)
      y[i] = Dot(weights.data(), 1, value + i, heads * width, std::ssize(weights));
  });
}

}  // namespace

void AddLayerRules(Rules& rules) {
  rules.Add(Conv, TransposedConv, Pool, MatMul, Softmax, CrossEntropy, Normalize, Attention);
}

}  // namespace snugfit::reference
