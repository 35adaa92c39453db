#pragma once

#include <optional>
#include <string>
#include <vector>

#include "snugfit/trainer.h"

namespace snugfit {

struct ClassFigures {
  std::string label;      // empty if the class has no name
  int64_t samples = 0;    // that are of this class; for a sequence or a mask, tokens or pixels
  int64_t predicted = 0;  // that were taken for it
  int64_t right = 0;      // both

  // None where they would divide by zero.
  std::optional<double> precision() const;
  std::optional<double> recall() const;
  std::optional<double> f1() const;
};

struct ClassReport {
  // With more classes, that part is left out: it would outweigh a small model in the budget.
  static constexpr int64_t kMostClasses = 4096;
  static constexpr int64_t kMostConfusedClasses = 128;

  Metrics metrics;
  // Of the first output that has a target. Empty for a regression, or for several sigmoids.
  std::vector<ClassFigures> classes;
  std::vector<std::vector<int64_t>> confusion;  // by true class, and then by predicted class
};

ClassReport EvaluateByClass(const Model& model, const Dataset& data,
                            const EvalOptions& options = {});

// Tables of the classes that occur.
std::string ToString(const ClassReport& report);

struct RankedClass {
  int64_t index = 0;
  std::string label;  // empty if the class has no name
  double probability = 0;
};

// The likeliest classes by `output`, which is the model's first for one sample. Logits go through a
// softmax, or a sigmoid if there is but one. Empty if the output is not one score for each class.
std::vector<RankedClass> TopClasses(const Model& model, const Array& output, int64_t count,
                                    const InputShapes& shapes = {});

}  // namespace snugfit
