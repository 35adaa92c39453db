#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

namespace snugfit::tools {

double MillisecondsOf(const std::function<void()>& work);

// The times and the memory of loading, preparing and executing, printed as onert's tools do.
class Phases {
 public:
  enum Phase { kLoad, kPrepare, kExecute };

  explicit Phases(bool measures_memory);

  // Adds one time to the phase's.
  void Measure(Phase phase, const std::function<void()>& work);
  double latest_ms(Phase phase) const { return times_[phase].back(); }

  void PrintRuns() const;
  void PrintEpochs(const std::vector<double>& epoch_ms) const;
  void WriteReport(const std::string& model, const std::string& backend) const;

 private:
  using Memory = std::array<int64_t, 3>;  // RSS, HWM and PSS, in KiB

  static Memory ReadMemory();
  double MeanOf(Phase phase) const;
  int64_t PeakOf(size_t kind) const;
  void PrintTimes(int decimals) const;
  void PrintMemory(bool with_peak) const;

  bool measures_memory_;
  Memory at_start_{};
  std::array<std::vector<double>, 3> times_;
  std::array<Memory, 3> memory_{};  // at the end of each phase's first run
};

}  // namespace snugfit::tools
