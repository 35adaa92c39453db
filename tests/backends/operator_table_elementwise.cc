#include "backends/operator_table.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit {
namespace {

using Spread = TestGraph::Spread;

// Where the function is defined and not too steep.
Spread SpreadFor(UnaryKind kind) {
  using enum UnaryKind;
  if (kind == kSqrt || kind == kRsqrt || kind == kReciprocal || kind == kLog || kind == kAcosh)
    return {1.2, 4};
  if (kind == kAsin || kind == kAcos || kind == kAtanh || kind == kTan) return {-0.9, 0.9};
  return {-4, 4};
}

void AddUnaryCases(OperatorTable& table) {
  for (int number = 0; number <= static_cast<int>(UnaryKind::kNot); ++number) {
    const auto kind = static_cast<UnaryKind>(number);
    const auto add = [&](DType dtype) {
      table.Add(op::Unary{kind}.Name() + " of " + std::string(NameOf(dtype)), [=](TestGraph& g) {
        return Unary(kind, g.Input({3, 13}, {SpreadFor(kind).low, SpreadFor(kind).high, dtype}));
      });
    };
    if (kind != UnaryKind::kNot) add(DType::kFloat32);
    if (kind != UnaryKind::kNot) add(DType::kFloat64);
    if (kind == UnaryKind::kNot || kind <= UnaryKind::kSign) add(DType::kInt16);
  }
  table.Add("silu on threads",
            [](TestGraph& g) { return Unary(UnaryKind::kSilu, g.Input({9001})); });
  table.Add("not of bool", [](TestGraph& g) {
    return Unary(UnaryKind::kNot, g.Input({9}, {0, 1, DType::kBool}));
  });
  table.Add("elu", [](TestGraph& g) { return Elu(g.Input({37}), 0.7); });
  table.Add("clamp of integers",
            [](TestGraph& g) { return Clamp(g.Input({9}, {-9, 9, DType::kInt8}), -2); });
  table.Add(
      "clamp",
      [](TestGraph& g) {
        return Clamp(g.Input({g.Between(1, 9), EdgyCount(g)}), g.Flip() ? 0 : -kInfinity, 0.5);
      },
      8);
  table.Add("clamp on threads", [](TestGraph& g) { return Clamp(g.Input({257, 67}), 0); });
  table.Add("casts", [](TestGraph& g) {
    return Cast(Cast(g.Input({19}), DType::kFloat64), DType::kFloat32) *
           Cast(g.Input({19}, {0, 255, DType::kUint8}), DType::kFloat32);
  });
}

Value Combine(TestGraph& g, BinaryKind kind, DType dtype) {
  const Shape shape = {g.Between(1, 3), g.Between(2, 5), EdgyCount(g)};
  const double sign = kind != BinaryKind::kPow && kind < BinaryKind::kEqual && g.Flip() ? -1 : 1;
  const Value a = g.Input(g.Flip() ? shape : RandomlyNarrowed(g, shape),
                          {kind == BinaryKind::kPow ? 1.0 : -5, 5, dtype});
  const Spread divisors = {2 * sign - 1, 2 * sign + 1, dtype};  // never zero
  const Shape other = RandomlyNarrowed(g, shape);
  return Binary(
      kind, a,
      dtype == DType::kFloat32 ? InputOrWeights(g, other, divisors) : g.Input(other, divisors));
}

void AddBinaryCases(OperatorTable& table) {
  for (int number = 0; number <= static_cast<int>(BinaryKind::kShiftRight); ++number) {
    const auto kind = static_cast<BinaryKind>(number);
    const auto add = [&](DType dtype, int variants) {
      table.Add(
          op::Binary{kind}.Name() + " of " + std::string(NameOf(dtype)),
          [=](TestGraph& g) { return Combine(g, kind, dtype); }, variants);
    };
    if (kind <= BinaryKind::kLessEqual) add(DType::kFloat32, 4);
    if (kind <= BinaryKind::kLessEqual) add(DType::kFloat64, 1);
    if (kind != BinaryKind::kAtan2) add(DType::kInt32, 2);
  }
  // Short and long rows, with operands that repeat along either axis.
  const std::vector<std::pair<Shape, Shape>> broadcasts = {
      {{5701, 3}, {3}},       {{701, 3}, {701, 1}},     {{90, 40}, {40}},
      {{7, 1, 200}, {13, 1}}, {{2, 300, 5}, {2, 1, 5}}, {{}, {}},
      {{0, 3}, {3}}};
  for (const auto& shapes : broadcasts) {
    table.Add("broadcast " + ToString(shapes.first), [=](TestGraph& g) {
      const Value a = g.Input(shapes.first);
      return a * g.Input(shapes.second);
    });
  }
  table.Add("one tensor as both operands", [](TestGraph& g) {
    const Value x = g.Input({5, 7}) * 3;
    return (x + x) * (x * x) - x;
  });
  table.Add("a view of the other operand", [](TestGraph& g) {
    const Value x = g.Input({40, 9}) * 3;
    return Slice(x, 0, {1, 39}) * Slice(x, 0, {0, 39}) * Slice(x, 0, {0, 1});
  });
}

void AddSelectCases(OperatorTable& table) {
  for (const DType dtype : {DType::kFloat32, DType::kInt64, DType::kUint8}) {
    table.Add(
        "select of " + std::string(NameOf(dtype)),
        [=](TestGraph& g) {
          const Shape shape = {g.Between(1, 3), g.Between(2, 9), EdgyCount(g)};
          const Value condition = g.Input(RandomlyNarrowed(g, shape), {0, 1, DType::kBool});
          const Value a = g.Input(RandomlyNarrowed(g, shape), {0, 9, dtype});
          return Select(condition, a, g.Input(g.Flip() ? shape : Shape{}, {0, 9, dtype}));
        },
        8);
  }
}

}  // namespace

void AddElementwiseCases(OperatorTable& table) {
  AddUnaryCases(table);
  AddBinaryCases(table);
  AddSelectCases(table);
}

}  // namespace snugfit
