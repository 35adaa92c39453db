#include "passes/integers.h"

#include <map>
#include <numeric>

#include "graph/ops/indexing.h"
#include "graph/ops/integer.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"
#include "graph/rewrite.h"
#include "passes/pattern.h"

namespace snugfit {
namespace {

bool IsByte(DType dtype) { return dtype == DType::kInt8 || dtype == DType::kUint8; }

bool IsFixed(Value x) {
  return x.graph().tensors[StoredForm(x).id()].kind == TensorKind::kConstant;
}

// Kernels multiply and divide a few scales, which must stay far from the ends of float32.
std::optional<Grid> GridOf(const Quantization& quantization, DType dtype) {
  constexpr float kLimit = 1e12F;
  const float scale = quantization.scales[0];
  if (!quantization.per_tensor() || scale > kLimit || scale < 1 / kLimit) return std::nullopt;
  return Grid{dtype, scale, quantization.zero_points[0]};
}

double StepsOf(double real, const Grid& grid) {
  return QuantizeOne(static_cast<float>(real), grid.scale, grid.zero_point, RangeOf(grid.dtype));
}

// The integers whose Dequantize is a float tensor.
struct Twin {
  Value integers;
  Grid grid;
};

// A tensor is `entries` at each element of the 8-bit `source`. Being made of constants, the entries
// are computed once, at set-up, by the very operators that they replace.
struct Table {
  Value source;
  Value entries;
};

// Gives each tensor its twin and its table as it goes. Those that no Quantize asks for are pruned.
class IntegerFuser {
 public:
  explicit IntegerFuser(Graph& graph) : graph_(graph) {}

  std::optional<Values> Rewrite(const Node& node, const Values& inputs) {
    if (node.outputs.size() != 1 || inputs.empty()) return std::nullopt;
    const Value output = graph_.value(node.outputs[0]);
    const std::optional<Table> table = TableOf(node.op, inputs, output);
    if (const auto* quantize = node.op.As<op::Quantize>()) {
      const std::optional<Value> fused = Fuse(*quantize, inputs[0], table);
      return fused ? std::optional(Values{Reshape(*fused, output.shape())}) : std::nullopt;
    }
    if (table) tables_.emplace(output.id(), *table);
    if (const auto twin = TwinOf(node.op, inputs)) twins_.emplace(output.id(), *twin);
    return std::nullopt;
  }

 private:
  const Twin* FindTwin(Value x) const {
    const auto found = twins_.find(x.id());
    return found != twins_.end() ? &found->second : nullptr;
  }
  const Twin* FindByteTwin(Value x) const {
    const Twin* twin = FindTwin(x);
    return twin != nullptr && IsByte(twin->grid.dtype) ? twin : nullptr;
  }

  std::optional<Twin> TwinOf(const Op& op, Values inputs) const {
    if (const auto* dequantize = op.As<op::Dequantize>()) {
      const std::optional<Grid> grid = GridOf(dequantize->quantization, inputs[0].dtype());
      return grid ? std::optional(Twin{inputs[0], *grid}) : std::nullopt;
    }
    const Twin* first = FindTwin(inputs[0]);
    const std::optional<Op> moved = first != nullptr ? OnIntegers(op, first->grid) : std::nullopt;
    if (!moved) return std::nullopt;
    for (Value& input : inputs) {
      if (!IsFloat(input.dtype())) continue;
      const Twin* twin = FindTwin(input);
      if (twin == nullptr || twin->grid != first->grid) return std::nullopt;
      input = twin->integers;
    }
    return Twin{graph_.ApplyOne(*moved, inputs), first->grid};
  }

  // For an operator whose every result is one of its inputs' elements.
  static std::optional<Op> OnIntegers(const Op& op, const Grid& grid) {
    if (const auto* pad = op.As<op::Pad>()) {
      const double fill = StepsOf(pad->fill, grid);
      if (static_cast<float>((fill - grid.zero_point) * grid.scale) != pad->fill) return {};
      return op::Pad{pad->shape, pad->region, fill};
    }
    if (const auto* pool = op.As<op::Pool>()) {
      if (pool->kind != PoolKind::kMax || !IsByte(grid.dtype)) return {};
      return op::IntegerMaxPool{pool->window};
    }
    const bool moves = op.As<op::Reshape>() != nullptr || op.As<op::Transpose>() != nullptr ||
                       op.As<op::Slice>() != nullptr || op.As<op::Broadcast>() != nullptr ||
                       op.As<op::Concat>() != nullptr || op.As<op::Gather>() != nullptr;
    return moves ? std::optional(op) : std::nullopt;
  }

  static bool TreatsElementsAlike(const Op& op, DType input) {
    if (const auto* to = op.As<op::Quantize>()) return to->quantization.per_tensor();
    if (const auto* from = op.As<op::Dequantize>()) return from->quantization.per_tensor();
    if (op.As<op::Cast>() != nullptr) return true;
    return input == DType::kFloat32 &&
           (op.As<op::Unary>() != nullptr || op.As<op::Clamp>() != nullptr ||
            op.As<op::Binary>() != nullptr);
  }

  std::optional<Table> FindTable(Value x) {
    if (const auto found = tables_.find(x.id()); found != tables_.end()) return found->second;
    if (IsByte(x.dtype())) return Table{x, EveryValue(x.dtype())};
    const Twin* twin = FindByteTwin(x);
    if (twin == nullptr) return std::nullopt;
    const auto [dtype, scale, zero_point] = twin->grid;
    return Table{twin->integers, Dequantize(EveryValue(dtype), {{scale}, {zero_point}})};
  }

  Value EveryValue(DType dtype) {
    if (!every_value_.contains(dtype)) {
      std::vector<uint8_t> bits(op::LookUp::kEntries);
      std::iota(bits.begin(), bits.end(), 0);
      const Array values = Array({op::LookUp::kEntries}, bits).Cast(dtype);
      every_value_.emplace(dtype, graph_.AddConstant(values));
    }
    return every_value_.at(dtype);
  }

  std::optional<Table> TableOf(const Op& op, Values inputs, Value output) {
    if (!TreatsElementsAlike(op, inputs[0].dtype())) return std::nullopt;
    std::optional<Value> source;
    for (Value& input : inputs) {
      if (input.type().elements() == 1 && IsFixed(input)) {
        input = Reshape(input, {1});
        continue;
      }
      const std::optional<Table> table = FindTable(input);
      if (!table || input.shape() != output.shape() || (source && source != table->source)) {
        return std::nullopt;
      }
      source = table->source;
      input = table->entries;
    }
    return source ? std::optional(Table{*source, graph_.ApplyOne(op, inputs)}) : std::nullopt;
  }

  // The result may have another shape.
  std::optional<Value> Fuse(const op::Quantize& quantize, Value x,
                            const std::optional<Table>& table) {
    const std::optional<Grid> grid = GridOf(quantize.quantization, quantize.dtype);
    if (!grid || SizeOf(grid->dtype) > 2 || x.type().elements() == 0) return std::nullopt;
    op::Clamp clamp;
    x = WithoutReshape(x);
    if (const auto* found = x.ProducedBy<op::Clamp>(); found && found->low <= found->high) {
      clamp = *found;
      x = WithoutReshape(x.operand(0));
    }
    const ClampedGrid y{*grid, static_cast<int32_t>(StepsOf(clamp.low, *grid)),
                        static_cast<int32_t>(StepsOf(clamp.high, *grid))};
    const auto [lowest, highest] = RangeOf(grid->dtype);
    const Twin* twin = FindTwin(x);
    if (twin != nullptr && twin->grid == *grid && y.low == lowest && y.high == highest) {
      return twin->integers;
    }
    if (!IsByte(grid->dtype)) return std::nullopt;
    if (table) {
      const Value found = graph_.ApplyOne(op::LookUp{}, {table->source, table->entries});
      tables_.emplace(found.id(), *table);
      return found;
    }
    if (graph_.tensors[x.id()].producer < 0) return std::nullopt;
    const Node layer = ProducerOf(x);
    const Values inputs = graph_.values(layer.inputs);
    const Twin* first = inputs.empty() ? nullptr : FindByteTwin(inputs[0]);
    if (first == nullptr) return std::nullopt;
    graph_.current_origin = layer.origin;
    if (const auto* conv = layer.op.As<op::Conv>()) return FuseConv(*conv, *first, inputs, y);
    if (const auto* binary = layer.op.As<op::Binary>()) {
      return FuseBinary(*binary, *first, FindByteTwin(inputs[1]), y);
    }
    return FuseAverage(layer.op, *first, y);
  }

  std::optional<Value> FuseConv(const op::Conv& conv, const Twin& x, Values inputs,
                                const ClampedGrid& y) const {
    const Value weights = inputs[1];
    const auto* stored = weights.ProducedBy<op::Dequantize>();
    if (stored == nullptr || !IsByte(weights.operand(0).dtype()) || !IsFixed(weights) ||
        !(stored->quantization.per_tensor() || stored->quantization.axis == -weights.rank()) ||
        x.integers.type().elements() == 0 ||
        weights.type().elements() / weights.dim(0) > op::IntegerConv::kMaxDepth) {
      return std::nullopt;
    }
    inputs[0] = x.integers;
    inputs[1] = weights.operand(0);
    return graph_.ApplyOne(op::IntegerConv{conv, x.grid, stored->quantization, y}, inputs);
  }

  std::optional<Value> FuseBinary(op::Binary binary, const Twin& a, const Twin* b,
                                  const ClampedGrid& y) const {
    using enum BinaryKind;
    if (b == nullptr || (binary.kind != kAdd && binary.kind != kSub && binary.kind != kMul)) {
      return std::nullopt;
    }
    return graph_.ApplyOne(op::IntegerBinary{binary, a.grid, b->grid, y},
                           {a.integers, b->integers});
  }

  // A mean is the pool of one row of pixels, where they have the channels to fill a vector.
  std::optional<Value> FuseAverage(const Op& op, Twin x, const ClampedGrid& y) const {
    constexpr int64_t kLeastChannels = 8;
    Window window;
    const auto* pool = op.As<op::Pool>();
    const auto* reduce = op.As<op::Reduce>();
    if (pool != nullptr && pool->kind == PoolKind::kAverage) {
      window = pool->window;
    } else if (reduce != nullptr && reduce->kind == ReduceKind::kMean) {
      const Shape shape = x.integers.shape();
      const int64_t channels = ElementCount(std::span(shape).subspan(reduce->last));
      window[1].size =
          ElementCount(std::span(shape).subspan(reduce->first, reduce->last - reduce->first));
      if (channels < kLeastChannels || window[1].size == 0) return std::nullopt;
      x.integers = Reshape(x.integers, {-1, 1, window[1].size, channels});
    } else {
      return std::nullopt;
    }
    if (window[0].size * window[1].size > op::IntegerAveragePool::kMaxWindow) return std::nullopt;
    return graph_.ApplyOne(op::IntegerAveragePool{window, x.grid, y}, {x.integers});
  }

  Graph& graph_;
  std::map<TensorId, Twin> twins_;
  std::map<TensorId, Table> tables_;
  std::map<DType, Value> every_value_;
};

}  // namespace

void FuseIntegerOperators(Graph& graph) {
  const auto quantizes = [](const Node& node) { return node.op.As<op::Quantize>() != nullptr; };
  if (std::ranges::none_of(graph.nodes, quantizes)) return;
  IntegerFuser fuser(graph);
  RewriteNodes(graph,
               [&](const Node& node, const Values& inputs) { return fuser.Rewrite(node, inputs); });
}

}  // namespace snugfit
