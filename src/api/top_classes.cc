#include <cmath>
#include <numeric>

#include "api/output_kind.h"
#include "snugfit/class_report.h"

namespace snugfit {
namespace {

// A lone score is that of class 1 against class 0.
std::vector<double> Probabilities(std::vector<double> scores, bool are_logits) {
  if (scores.size() == 1) scores.insert(scores.begin(), are_logits ? 0 : 1 - scores[0]);
  if (!are_logits) return scores;
  const double most = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - most);
  for (double& score : scores) score /= total;
  return scores;
}

}  // namespace

std::vector<RankedClass> TopClasses(const Model& model, const Array& output, int64_t count,
                                    const InputShapes& shapes) {
  const int64_t scores = output.type().elements();
  if (scores == 0 || std::max<int64_t>(scores, 2) != model.classes()) return {};
  const Quantization& quantization = model.outputs()[0].quantization;
  if (!IsFloat(output.dtype()) && quantization.empty()) return {};
  std::vector<std::string> labels = model.labels();
  const OutputKind kind = KindOfOutput(ImportFirstOutput(model, shapes));
  if (kind == OutputKind::kFeatures && labels.empty()) return {};

  const std::vector<double> probabilities = Probabilities(
      (IsFloat(output.dtype()) ? output : Dequantized(output, quantization)).ToVector<double>(),
      kind != OutputKind::kProbabilities);
  if (std::ranges::any_of(probabilities, [](double p) { return std::isnan(p); })) return {};
  labels.resize(probabilities.size());
  std::vector<int64_t> order(probabilities.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](int64_t i) { return probabilities[i]; });
  order.resize(std::clamp<int64_t>(count, 0, std::ssize(order)));
  std::vector<RankedClass> ranked;
  ranked.reserve(order.size());
  for (const int64_t i : order) ranked.push_back({i, labels[i], probabilities[i]});
  return ranked;
}

}  // namespace snugfit
