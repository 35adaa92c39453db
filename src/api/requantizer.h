#pragma once

#include "api/calibration.h"
#include "api/training_step.h"
#include "formats/requantize.h"

namespace snugfit {

// The way from a quantised model's float masters back to a file of its own kind. Calibration and
// validation have plans of their own, which take the place of the training step's in memory.
class Requantizer {
 public:
  explicit Requantizer(TrainingStep& step) : step_(step) {}

  // Those plans, and what else it takes, for the workload of a training step.
  static void MakeRoom(const Objective& objective, const TunedWeights& weights, Workload& workload);

  // Calibrates on samples from all over this stream, from now on.
  void CalibrateOn(const SampleStream& stream);
  // Lets a batch take the place of older samples, little by little.
  void Notice(const Samples& batch);

  // Has a finished run report on the file that came in, and on the one that Save() would write.
  void Validate(const SampleStream& stream, FitResult& result);
  // `file` is the model's, or converted from it.
  void Save(const ModelFile& file, const std::string& path);

 private:
  CalibrationSamples* samples();  // null if no activation is quantised
  bool ChangesNothing() const;
  std::unique_ptr<Requantization> Requantize();
  Metrics Evaluate(Model model, const SampleStream& stream);

  TrainingStep& step_;
  std::optional<CalibrationSamples> samples_;
  Ranges ranges_;
  std::weak_ptr<const ParkedTensors> ranges_are_of_;
};

}  // namespace snugfit
