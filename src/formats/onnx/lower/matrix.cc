#include <cctype>

#include "base/fail.h"
#include "formats/layers/arrange.h"
#include "formats/onnx/operators.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/matmul.h"
#include "graph/ops/movement.h"
#include "graph/ops/reduce.h"

namespace snugfit::onnx {
namespace {

Value Gemm(const Call& call) {
  const Value product =
      MatMul(call.Input(0), call.Input(1), call.Flag("transA"), call.Flag("transB")) *
      call.Float("alpha", 1);
  const float beta = call.Float("beta", 1);
  if (!call.HasInput(2) || beta == 0) return product;
  const Value addend = call.Input(2);
  if (addend.type().elements() == product.dim(-1)) MarkWeight(addend, WeightKind::kBias);
  return product + addend * beta;
}

// A tensor with a character for each axis. The axes under an ellipsis get characters below ' ',
// counted from their end, so that they line up as they do in broadcasting.
struct Term {
  Value value;
  std::string labels;

  int AxisOf(char label) const { return static_cast<int>(labels.find(label)); }
};

bool Has(std::string_view labels, char label) { return labels.contains(label); }

std::string ExpandEllipsis(std::string labels, int count) {
  const size_t at = labels.find("...");
  if (at == labels.npos) return labels;
  labels.erase(at, 3);
  for (int axis = 1; axis <= count; ++axis) labels.insert(at, 1, static_cast<char>(axis));
  return labels;
}

// A label that repeats within one term takes the diagonal.
Term TakeDiagonals(Term term) {
  for (int second = term.value.rank() - 1; second > 0; --second) {
    const int first = term.AxisOf(term.labels[second]);
    if (first == second) continue;
    const int64_t size = term.value.dim(first);
    const Value square = MoveAxis(MoveAxis(term.value, second, -1), first, -1);
    Shape shape = square.shape();
    shape.pop_back();
    shape.back() = size * size;
    term.value = MoveAxis(Slice(Reshape(square, shape), -1, {0, size, size + 1}), -1, first);
    term.labels.erase(second, 1);
  }
  return term;
}

// Sums over the labels that `order` lacks, and arranges the others by it.
Value Arrange(const Term& term, std::string_view order) {
  Shape summed;
  std::string kept;
  for (const char label : term.labels) {
    if (Has(order, label)) {
      kept += label;
    } else {
      summed.push_back(term.AxisOf(label));
    }
  }
  std::vector<int> permutation;
  for (const char label : order) {
    if (!Has(kept, label)) Reject("its output has a label that no input has");
    permutation.push_back(static_cast<int>(kept.find(label)));
  }
  return Transpose(Reduce(ReduceKind::kSum, term.value, summed, /*keep_axes=*/false), permutation);
}

// One matrix product, which sums over the shared labels that are not `needed` later.
Term Contract(const Term& a, const Term& b, std::string_view needed) {
  std::string batch, inner, rows, columns;
  for (const char label : a.labels) {
    const bool shared = Has(b.labels, label);
    if (!Has(needed, label) && !shared) continue;
    const bool sums = shared && !Has(needed, label) &&
                      a.value.dim(a.AxisOf(label)) == b.value.dim(b.AxisOf(label));
    (sums ? inner : shared ? batch : rows) += label;
  }
  for (const char label : b.labels) {
    if (!Has(a.labels, label) && Has(needed, label)) columns += label;
  }
  const auto as_matrices = [&](const Term& term, const std::string& outer) {
    const Value arranged = Arrange(term, batch + outer + inner);
    const Shape sizes = arranged.shape();
    Shape shape(sizes.begin(), sizes.begin() + std::ssize(batch));
    shape.push_back(ElementCount(std::span(sizes).subspan(batch.size(), outer.size())));
    shape.push_back(ElementCount(std::span(sizes).last(inner.size())));
    return Reshape(arranged, shape);
  };
  const Value left = as_matrices(a, rows);
  const Value product = MatMul(left, as_matrices(b, columns), false, /*transpose_b=*/true);
  Shape shape = product.shape();
  shape.resize(batch.size());
  for (const char label : rows) shape.push_back(a.value.dim(a.AxisOf(label)));
  for (const char label : columns) shape.push_back(b.value.dim(b.AxisOf(label)));
  return {Reshape(product, shape), batch + rows + columns};
}

// Without an arrow, the output has the ellipsis and then the letters that occur once, in order.
std::string ImplicitOutput(const std::string& inputs) {
  std::string labels = "...";
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (std::ranges::count(inputs, letter) == 1) labels += letter;
  }
  return labels;
}

Value Einsum(const Call& call) {
  std::string equation = call.Text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string inputs = equation.substr(0, arrow) + ",";
  if (std::ranges::count(inputs, ',') != call.input_count()) {
    Reject("'{}' does not have a term for each of {} inputs", equation, call.input_count());
  }
  const std::string written =
      arrow == equation.npos ? ImplicitOutput(inputs) : equation.substr(arrow + 2);

  std::vector<Term> terms;
  int ellipsis_rank = 0;
  for (const Value input : call.Inputs()) {
    const std::string text = inputs.substr(0, inputs.find(','));
    inputs.erase(0, text.size() + 1);
    const int unnamed =
        input.rank() - std::ranges::count_if(text, [](uint8_t c) { return std::isalpha(c); });
    const std::string labels = ExpandEllipsis(text, unnamed);
    if (std::ssize(labels) != input.rank()) {
      Reject("the term '{}' does not fit {}", text, ToString(input.shape()));
    }
    ellipsis_rank = std::max(ellipsis_rank, unnamed);
    terms.push_back(TakeDiagonals({input, labels}));
  }
  const std::string output = ExpandEllipsis(written, ellipsis_rank);
  Term result = terms[0];
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string needed = output;
    for (const Term& later : std::span(terms).subspan(next + 1)) needed += later.labels;
    result = Contract(result, terms[next], needed);
  }
  return Arrange(result, output);
}

constexpr OperatorRule kMatrixRules[] = {
    {"Einsum", Einsum},
    {"Gemm", Gemm},
    {"MatMul", +[](const Call& call) { return MatMul(call.Input(0), call.Input(1)); }},
};

}  // namespace

OperatorRules MatrixRules() { return kMatrixRules; }

}  // namespace snugfit::onnx
