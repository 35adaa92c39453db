#include <cmath>

#include "base/arithmetic.h"
#include "formats/layers/arrange.h"
#include "formats/layers/resize.h"
#include "formats/onnx/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/indexing.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/ops/resample.h"

// Reading an image at positions that are themselves data.

namespace snugfit::onnx {
namespace {

// For each point of a grid, a whole position and its weight.
struct GridTap {
  Value position;
  Value weight;
};

std::vector<GridTap> Neighbours(const Call& call, Value source) {
  const auto filter = call.Choice<ResizeFilter>("mode", {{"linear", ResizeFilter::kLinear},
                                                         {"bilinear", ResizeFilter::kLinear},
                                                         {"nearest", ResizeFilter::kNearest},
                                                         {"cubic", ResizeFilter::kCubic},
                                                         {"bicubic", ResizeFilter::kCubic}});
  if (filter == ResizeFilter::kNearest) {
    return {{Unary(UnaryKind::kRound, source), Full(source, source.shape(), 1)}};
  }
  const Value below = Unary(UnaryKind::kFloor, source);
  const Value t = source - below;
  if (filter == ResizeFilter::kLinear) return {{below, 1 - t}, {below + 1, t}};
  // Keys' cubic with a coefficient of -0.75, up to and beyond a distance of 1.
  const auto near = [](Value d) { return (d * 1.25 + -2.25) * d * d + 1; };
  const auto far = [](Value d) { return (((d + -5) * d + 8) * d + -4) * -0.75; };
  return {{below + -1, far(t + 1)},
          {below, near(t)},
          {below + 1, near(1 - t)},
          {below + 2, far(2 - t)}};
}

// `coordinate` runs from -1 to 1 along an axis of `size`. The positions are int64, and inside it.
std::vector<GridTap> AxisTaps(const Call& call, Value coordinate, double size) {
  enum Padding : uint8_t { kZeros, kBorder, kReflection };
  const auto padding = call.Choice<Padding>(
      "padding_mode", {{"zeros", kZeros}, {"border", kBorder}, {"reflection", kReflection}});
  const double span = call.Flag("align_corners") ? size - 1 : size;
  std::vector<GridTap> taps = Neighbours(call, coordinate * (span / 2) + (size - 1) / 2);
  for (auto& [position, weight] : taps) {
    if (padding == kReflection && size > 1) {
      const Value wrapped = Binary(BinaryKind::kFloorMod, position, Scalar(position, 2 * span));
      position = Binary(BinaryKind::kMin, wrapped, (span + size - 1) - wrapped);
    }
    const Value inside = Clamp(position, 0, static_cast<float>(size - 1));
    if (padding == kZeros) weight = weight * Cast(Equal(inside, position), weight.dtype());
    position = Cast(inside, DType::kInt64);
  }
  return taps;
}

Value GridSample(const Call& call) {
  const Value x = call.Input(0);
  const Value grid = call.Input(1);  // its last axis lists the innermost coordinate first
  const int64_t axes = grid.dim(-1);
  if (axes < 1 || axes > 3 || x.rank() != axes + 2) {
    Reject("a grid of {} does not address {}", ToString(grid.shape()), ToString(x.shape()));
  }
  std::vector<GridTap> taps = AxisTaps(call, Take(grid, -1, axes - 1), x.dim(2));
  for (int axis = 3; axis < x.rank(); ++axis) {
    const auto inner = AxisTaps(call, Take(grid, -1, x.rank() - 1 - axis), x.dim(axis));
    for (const GridTap& outer : std::exchange(taps, {})) {
      const Value start = outer.position * x.dim(axis);
      for (const GridTap& tap : inner)
        taps.push_back({start + tap.position, outer.weight * tap.weight});
    }
  }
  const Value pixels = Reshape(MoveAxis(x, 1, -1), {x.dim(0), -1, x.dim(1)});
  std::optional<Value> sum;
  for (const auto& [position, weight] : taps) {
    const Value read = Gather(pixels, position, 1, /*batch_axes=*/1);
    const Value term = read * Unsqueeze(weight, {-1});
    sum = sum ? *sum + term : term;
  }
  return MoveAxis(sum.value(), -1, 1);
}

Value AffineGrid(const Call& call) {
  const Value theta = call.Input(0);
  Shape shape = call.InputInts(1);
  if (shape.size() != 4 && shape.size() != 5) Reject("{} is not an image's size", ToString(shape));
  const Shape sizes(shape.begin() + 2, shape.end());
  const int axes = static_cast<int>(sizes.size());
  Values coordinates;
  for (int axis = axes - 1; axis >= 0; --axis) {
    const auto size = static_cast<double>(sizes[axis]);
    const bool aligned = call.Flag("align_corners");
    const double step = 2 / std::max(aligned ? size - 1 : size, 1.0);
    const Value index = Cast(IotaAlong(call.graph(), sizes[axis], axis, axes), theta.dtype());
    coordinates.push_back(Broadcast(index * step + (aligned ? -1 : step / 2 - 1), sizes));
  }
  coordinates.push_back(Full(theta, sizes, 1));
  shape.erase(shape.begin() + 1);
  shape.push_back(axes);
  const Value points = Reshape(Stack(coordinates, -1), {1, -1, axes + 1});
  return Reshape(MatMul(points, theta, false, /*transpose_b=*/true), shape);
}

// Pools one axis of a region into `bins`, each from evenly spaced samples.
Value PoolRegionAxis(const Call& call, Value x, int axis, float begin, float end, int64_t bins) {
  const bool half_pixel =
      call.opset() >= 16 && call.Choice<bool>("coordinate_transformation_mode",
                                              {{"half_pixel", true}, {"output_half_pixel", false}});
  const float scale = call.Float("spatial_scale", 1);
  const float start = begin * scale - (half_pixel ? 0.5F : 0);
  const float bin = std::max((end - begin) * scale, half_pixel ? 0.0F : 1.0F) / bins;
  if (bins < 1 || !(std::abs(start) + bin <= SparseMatrix::kMaxEntries)) {
    Reject("a region from {} to {} cannot be pooled into {} bins", begin, end, bins);
  }
  const int64_t given = call.Int("sampling_ratio", 0);
  const int64_t samples = given > 0 ? given : std::max<int64_t>(std::ceil(bin), 1);
  const auto last = static_cast<float>(x.dim(axis) - 1);

  // Each sample has a row for the neighbour below it and one for the neighbour above.
  const int64_t rows = CheckedMul(2, samples);
  const Value terms = Resample(x, axis, CheckedMul(bins, rows), [&](int64_t row) {
    const int64_t sample = row / 2;
    const float source = start + (sample + 0.5F) * bin / samples;
    if (source < -1 || source > last + 1) return std::vector<Tap>{};
    const float inside = std::max(std::min(source, last), 0.0F);
    const auto below = static_cast<int32_t>(inside);
    return std::vector{row % 2 == 0 ? Tap{below, 1 - (inside - below)}
                                    : Tap{below + 1, inside - below}};
  });
  Shape shape = x.shape();
  shape[axis] = rows;
  shape.insert(shape.begin() + axis, bins);
  const bool is_max = call.Choice<bool>("mode", {{"avg", false}, {"max", true}});
  const Value pooled = Reduce(is_max ? ReduceKind::kMax : ReduceKind::kSum, Reshape(terms, shape),
                              {axis + 1}, /*keep_axes=*/false);
  return is_max ? pooled : pooled * (1.0 / samples);
}

Value RoiAlign(const Call& call) {
  const Value x = MoveAxis(call.Input(0), 1, -1);
  const Shape samples = call.InputInts(2);
  RequireType(call.Input(1).type(), {DType::kFloat32, {std::ssize(samples), 4}},
              "the tensor of regions");
  const std::vector<float> corners = call.Evaluated(1).ToVector<float>();
  const int64_t height = call.Int("output_height", 1);
  const int64_t width = call.Int("output_width", 1);
  if (samples.empty()) return Full(x, {0, x.dim(-1), height, width}, 0);
  Values regions;
  for (size_t i = 0; i < samples.size(); ++i) {
    const float* box = &corners[4 * i];
    const Value rows = PoolRegionAxis(call, Take(x, 0, samples[i]), 0, box[1], box[3], height);
    regions.push_back(PoolRegionAxis(call, rows, 1, box[0], box[2], width));
  }
  return MoveAxis(Stack(regions, 0), -1, 1);
}

constexpr OperatorRule kSamplingRules[] = {
    {"AffineGrid", AffineGrid},
    {"GridSample", GridSample},
    {"RoiAlign", RoiAlign},
};

}  // namespace

OperatorRules SamplingRules() { return kSamplingRules; }

}  // namespace snugfit::onnx
