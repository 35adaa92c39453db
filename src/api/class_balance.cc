#include "api/class_balance.h"

#include <array>
#include <numeric>

#include "base/fail.h"

namespace snugfit {

std::vector<float> BalancedWeights(const Dataset& data, int column, const Shape& output,
                                   TargetForm form, Loss loss) {
  const bool binary = loss == Loss::kBinaryCrossEntropy;
  if (loss == Loss::kMeanSquaredError || (binary && form.class_axis) || output.empty()) {
    Reject("classes can be balanced for cross-entropy, and for targets of yes or no");
  }
  const int64_t classes = binary ? 2 : output[form.class_axis.value_or(output.size() - 1)];
  std::vector<double> counts(classes);
  std::array<double, 1024> numbers;
  const int64_t elements = data.columns()[column].type.elements();
  for (int64_t first = 0; first < elements; first += std::ssize(numbers)) {
    const int64_t some = std::min(std::ssize(numbers), elements - first);
    data.Read(column, first, some, DType::kFloat64, numbers.data());
    for (int64_t i = 0; i < some; ++i) {
      const double number = numbers[i];
      if (binary) {
        counts[0] += 1 - number;
        counts[1] += number;
      } else if (!form.class_axis) {
        counts[(first + i) % classes] += number;
      } else if (number >= 0 && number < static_cast<double>(classes)) {
        ++counts[static_cast<size_t>(number)];
      }
    }
  }
  const auto present = std::ranges::count_if(counts, [](double count) { return count > 0; });
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  std::vector<float> weights(classes, 1);
  for (int64_t i = 0; i < classes; ++i) {
    if (counts[i] > 0)
      weights[i] = static_cast<float>(total / counts[i]) / static_cast<float>(present);
  }
  return weights;
}

}  // namespace snugfit
