#include "backends/cpu/kernels/target.h"
#include "backends/cpu/lower/integer_frame.h"
#include "backends/cpu/lower/parts.h"
#include "backends/cpu/lower/rules.h"

namespace snugfit::cpu {
namespace {

// Once they are signed.
bool HasZeroPoints(const Quantization& weights, DType dtype) {
  const int32_t middle = dtype == DType::kUint8 ? 128 : 0;
  return std::ranges::any_of(weights.zero_points, [=](int32_t zero) { return zero != middle; });
}

DotKind KindFor(const ConvShape& shape, const Quantization& weights) {
  const bool one_zero_point = std::ranges::count(weights.zero_points, weights.zero_points[0]) ==
                              std::ssize(weights.zero_points);
  return HasQuadProducts() && (one_zero_point || shape.depthwise()) ? DotKind::kQuads
                                                                    : DotKind::kPairs;
}

// An 8-bit convolution, a band of each image's rows at a time. A float32 result makes it a hybrid
// one. Its step's inputs are those of the node, with packed weights.
class IntegerLayer {
 public:
  // `limits` are in the result's own numbers.
  IntegerLayer(const op::IntegerConv& op, op::Clamp limits, const Lowering& lowering)
      : op_(op),
        limits_(limits),
        shape_(op.conv, lowering.input_type(0).shape, lowering.output_type().shape.back()),
        weight_type_(lowering.input_type(1).dtype),
        has_zero_points_(HasZeroPoints(op.weights, weight_type_)),
        kind_(KindFor(shape_, op.weights)),
        frame_(shape_, kind_, op.x) {
    const int64_t groups = shape_.depthwise() ? 1 : shape_.groups;
    const int64_t lanes = ActiveVectorUnit().lanes;
    const int64_t column_bytes = kHeaderBytesOfColumn + frame_.words() * ElementsInWord(kind_);
    records_ = {Layout::Kind::kPanels, lanes, shape_.y.channels / groups, groups,
                column_bytes,          lanes};
    if (hybrid()) run_pixels_ = shape_.y.pixels() / lowering.input_type(kGrids).shape[0];
    Divide(PartsFor(work(), lowering.options().threads));
  }

  const Layout& records() const { return records_; }
  bool depthwise() const { return shape_.depthwise(); }
  // Whether the records follow from the stored weights and their layout alone.
  bool packs_plainly() const { return shape_.taps() == 1 && !has_zero_points_; }
  int64_t scratch_bytes() const { return frame_.Bytes(band_rows_); }
  double flops() const { return shape_.Flops(); }
  // A word takes about as long as one float's multiply-add.
  double work() const {
    const int64_t sums = shape_.y.pixels() * records_.groups * records_.padded_columns();
    return static_cast<double>(sums) * static_cast<double>(2 * frame_.words() + 10) +
           kWorkPerElement * static_cast<double>(shape_.activations());
  }

  void Pack(const KernelCall& call) const {
    const auto weight_at = [&](int64_t element) { return frame_.WeightAt(element); };
    const IntegerWeights source{kind_,          op_.weights,    weight_type_, call.inputs[0].data,
                                shape_.depth(), frame_.words(), weight_at};
    call.ParallelFor(records_.groups * records_.panels(), [&](int64_t record, int /*thread*/) {
      const int64_t group = record / records_.panels();
      const int64_t column = record % records_.panels() * records_.lanes;
      PackIntegerRecord(source, group * records_.columns + column,
                        std::min(records_.lanes, records_.columns - column),
                        call.outputs[0].data + records_.Offset(group, column, 0));
    });
  }

  void Run(const KernelCall& call) const {
    const Sweep& sweep = frame_.sweep();
    const int64_t bands = shape_.x.count * bands_;
    const int64_t tasks = column_parts_ * bands;
    // A layer that is not worth sharing stays on one thread, however many bands it has.
    ForEachShare(call, tasks, shared_ ? tasks : 1, [&](const Share& share) {
      auto* frame = call.thread_scratch<std::byte>(share.thread);
      for (int64_t task = share.begin; task < share.end; ++task) {
        const int64_t image = task % bands / bands_;
        const int64_t first = task % bands_ * band_rows_;
        const Interval rows = {first, std::min(first + band_rows_, sweep.y.positions)};
        frame_.Fill(call.inputs[0].data + image * sweep.source_pixels() * shape_.x.channels, rows,
                    frame);
        const int64_t pixel = image * sweep.target_pixels() + sweep.TargetPixel(first, 0);
        const int64_t pixels = rows.size() * sweep.x.positions;
        // Pixels share a call where they share a grid, or have one each.
        const int64_t together = run_pixels_ > 1 ? run_pixels_ : shape_.y.pixels();
        ForEachPiece({pixel, pixel + pixels}, together, [&](int64_t run, Interval piece) {
          const int64_t begin = run * together + piece.begin;
          Multiply(call, frame, std::span(pixel_offsets_).subspan(begin - pixel, piece.size()),
                   begin, task / bands);
        });
      }
    });
  }

 private:
  bool hybrid() const { return op_.y.grid.dtype == DType::kFloat32; }

  // Threads share the columns where the weights outweigh the pixels, and else the bands. A band's
  // frame stays in the first-level cache, unless it would then have too few pixels for the weights.
  void Divide(int64_t parts) {
    constexpr int64_t kFrameBytes = 16 * kKiB;
    constexpr int64_t kLeastPixels = 36;
    constexpr int64_t kMostPixels = 768;
    constexpr int64_t kTileRows = 6;
    const Sweep& sweep = frame_.sweep();
    const int64_t height = sweep.y.positions;
    const int64_t width = sweep.x.positions;
    shared_ = parts > 1;
    if (!shape_.depthwise() && shape_.depth() * shape_.y.channels > 2 * shape_.activations()) {
      column_parts_ = std::min(parts, CeilDiv(records_.columns, kColumnsTogether));
    }
    const int64_t halo = frame_.Bytes(1);
    const int64_t fitting = 1 + std::max(kFrameBytes - halo, halo) / (frame_.Bytes(2) - halo);
    const int64_t rows =
        std::max(std::min(fitting, kMostPixels / width), CeilDiv(kLeastPixels, width));
    const int64_t multiple = shape_.x.count == 1 ? CeilDiv(parts, column_parts_) : 1;
    band_rows_ = CeilDiv(height, RoundUp(CeilDiv(height, rows), multiple));
    if (width == 1 && band_rows_ > 2 * kTileRows) {
      band_rows_ = std::min(RoundUp(band_rows_, kTileRows), height);
    }
    if (frame_.Bytes(band_rows_) > INT32_MAX) band_rows_ = 1;
    bands_ = CeilDiv(height, band_rows_);
    pixel_offsets_ = frame_.PixelOffsets(band_rows_);
  }

  IntegerResult ResultAt(const KernelCall& call, int64_t pixel, int64_t channel) const {
    const int64_t scale_step = op_.weights.per_tensor() ? 0 : 1;
    const bool has_bias = call.inputs.size() > (hybrid() ? 3 : 2);
    const int64_t element = pixel * shape_.y.channels + channel;
    return {.data = call.outputs[0].data + element * (hybrid() ? sizeof(float) : 1),
            .stride = shape_.y.channels,
            .x = op_.x,
            .y = op_.y.grid,
            .low = limits_.low,
            .high = limits_.high,
            .scales = &op_.weights.scales[channel * scale_step],
            .scale_step = scale_step,
            .bias = has_bias ? call.input(call.inputs.size() - 1) + channel : nullptr,
            .row_grids = hybrid() ? call.input(kGrids) + pixel / run_pixels_ * 2 : nullptr,
            .grid_step = run_pixels_ == 1 ? 2 : 0};
  }

  // One of the parts of the columns, for the pixels from `first` on.
  void Multiply(const KernelCall& call, const std::byte* frame, std::span<const int32_t> pixels,
                int64_t first, int64_t part) const {
    const auto boundary = [&](int64_t index) {
      const int64_t pieces = CeilDiv(records_.columns, kColumnsTogether);
      return std::min(pieces * index / column_parts_ * kColumnsTogether, records_.columns);
    };
    const int64_t column = boundary(part);
    for (int64_t group = 0; group < records_.groups; ++group) {
      MultiplyIntegers({.kind = kind_,
                        .depthwise = depthwise(),
                        .has_zero_points = has_zero_points_,
                        .frame = frame + group * frame_.group_bytes(),
                        .row_offsets = pixels,
                        .run_offsets = frame_.run_offsets(),
                        .run_bytes = frame_.run_bytes(),
                        .records = call.inputs[1].data + records_.Offset(group, column, 0),
                        .record_bytes = records_.lanes * records_.depth,
                        .columns = boundary(part + 1) - column,
                        .result = ResultAt(call, first, group * records_.columns + column)});
    }
  }

  static constexpr int64_t kColumnsTogether = 16;
  static constexpr size_t kGrids = 2;  // among the inputs of a hybrid layer

  op::IntegerConv op_;
  op::Clamp limits_;
  ConvShape shape_;
  DType weight_type_;
  bool has_zero_points_;
  DotKind kind_;
  IntegerFrame frame_;
  Layout records_;          // a panel is a record, and its depth counts bytes
  int64_t run_pixels_ = 1;  // of a hybrid result, that come from one grid
  bool shared_ = false;
  int64_t column_parts_ = 1;
  int64_t band_rows_ = 1;
  int64_t bands_ = 1;  // in an image
  std::vector<int32_t> pixel_offsets_;
};

// Packing reads constants alone, so it runs at set-up and the file's form of them is then dropped.
// The steps of a recurrent layer share what it makes.
void EmitIntegerLayer(const op::IntegerConv& op, op::Clamp limits, TensorId result,
                      Lowering& lowering) {
  const Node& node = lowering.node();
  const auto layer = std::make_shared<const IntegerLayer>(op, limits, lowering);
  const Task pack{.name = "pack", .kernel = [layer](const KernelCall& call) { layer->Pack(call); }};
  std::vector inputs = {lowering.Input(0), lowering.ReadForm(node.inputs[1], layer->records(), pack,
                                                             layer->packs_plainly())};
  while (inputs.size() < node.inputs.size()) inputs.push_back(lowering.Input(inputs.size()));
  lowering.Emit({.name = layer->depthwise() ? "integer depthwise" : "",
                 .kernel = [layer](const KernelCall& call) { layer->Run(call); },
                 .thread_scratch_bytes = layer->scratch_bytes(),
                 .work = layer->work(),
                 .flops = layer->flops()},
                std::move(inputs), {lowering.Write(result)});
}

void LowerIntegerConv(const op::IntegerConv& op, Lowering& lowering) {
  const op::Clamp limits{static_cast<float>(op.y.low), static_cast<float>(op.y.high)};
  EmitIntegerLayer(op, limits, lowering.node().outputs[0], lowering);
}

void LowerHybridConv(const op::HybridConv& op, Lowering& lowering) {
  const op::IntegerConv layer{op.conv, {DType::kUint8}, op.weights, {{DType::kFloat32}}};
  const TensorId result = lowering.node().outputs[0];
  const Node* reader = lowering.SoleReader(result);
  const auto* clamp = reader != nullptr ? reader->op.As<op::Clamp>() : nullptr;
  if (clamp == nullptr) return EmitIntegerLayer(layer, {}, result, lowering);
  lowering.Absorb(*reader);
  EmitIntegerLayer(layer, *clamp, reader->outputs[0], lowering);
}

}  // namespace

void AddIntegerConvRules(LoweringRules& rules) { rules.Add(LowerIntegerConv, LowerHybridConv); }

}  // namespace snugfit::cpu
