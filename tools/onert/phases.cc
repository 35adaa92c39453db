#include "phases.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <numeric>
#include <print>

#include "base/atomic_file.h"
#include "base/format.h"

namespace snugfit::tools {
namespace {

constexpr std::array kPhaseNames = {"MODEL_LOAD", "PREPARE", "EXECUTE"};
constexpr std::array kMemoryNames = {"RSS", "HWM", "PSS"};
constexpr size_t kHighWaterMark = 1;

void PrintRule() { std::print("{:=<35}\n", ""); }

int64_t ReadKib(const char* path, const std::string& key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return std::stoll(line.substr(key.size()));
  }
  return 0;
}

}  // namespace

double MillisecondsOf(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

Phases::Phases(bool measures_memory) : measures_memory_(measures_memory) {
  if (measures_memory) at_start_ = ReadMemory();
}

Phases::Memory Phases::ReadMemory() {
  return {ReadKib("/proc/self/status", "VmRSS:"), ReadKib("/proc/self/status", "VmHWM:"),
          ReadKib("/proc/self/smaps_rollup", "Pss:")};
}

void Phases::Measure(Phase phase, const std::function<void()>& work) {
  times_[phase].push_back(MillisecondsOf(work));
  if (measures_memory_ && times_[phase].size() == 1) memory_[phase] = ReadMemory();
}

double Phases::MeanOf(Phase phase) const {
  const std::vector<double>& times = times_[phase];
  return std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
}

int64_t Phases::PeakOf(size_t kind) const {
  return std::max({memory_[kLoad][kind], memory_[kPrepare][kind], memory_[kExecute][kind]});
}

void Phases::PrintTimes(int decimals) const {
  PrintRule();
  for (const Phase phase : {kLoad, kPrepare, kExecute}) {
    std::print("{:12} takes {:.{}f} ms\n", kPhaseNames[phase], MeanOf(phase), decimals);
  }
}

void Phases::PrintMemory(bool with_peak) const {
  for (size_t kind = 0; kind < kMemoryNames.size(); ++kind) {
    std::print("{}\n", kMemoryNames[kind]);
    for (const Phase phase : {kLoad, kPrepare, kExecute}) {
      std::print("- {:12} takes {} kb\n", kPhaseNames[phase], memory_[phase][kind]);
    }
    if (with_peak) std::print("- {:12} takes {} kb\n", "PEAK", PeakOf(kind));
    PrintRule();
  }
}

void Phases::PrintRuns() const {
  PrintTimes(3);
  const std::vector<double>& times = times_[kExecute];
  double mean_log = 0;
  for (const double time : times) mean_log += std::log(time) / static_cast<double>(times.size());
  const auto print = [](const char* name, double ms) {
    std::print("- {:9}:  {:.3f} ms\n", name, ms);
  };
  print("MEAN", MeanOf(kExecute));
  print("MAX", std::ranges::max(times));
  print("MIN", std::ranges::min(times));
  print("GEOMEAN", std::exp(mean_log));
  PrintRule();
  if (!measures_memory_) return;
  PrintMemory(/*with_peak=*/true);
  const int64_t peak = ReadMemory()[kHighWaterMark];
  std::print("Used Peak Memory : {} kb\n- HWM after run  : {} kb\n- HWM before init: {} kb\n",
             peak - at_start_[kHighWaterMark], peak, at_start_[kHighWaterMark]);
  PrintRule();
}

void Phases::PrintEpochs(const std::vector<double>& epoch_ms) const {
  PrintTimes(4);
  for (size_t epoch = 0; epoch < epoch_ms.size(); ++epoch) {
    std::print("- Epoch {}      takes {:.4f} ms\n", epoch + 1, epoch_ms[epoch]);
  }
  PrintRule();
  if (measures_memory_) PrintMemory(/*with_peak=*/false);
}

void Phases::WriteReport(const std::string& model, const std::string& backend) const {
  std::string heading =
      "Model,Backend,ModelLoad_Time,Prepare_Time,Execute_Time_Min,Execute_Time_Max,"
      "Execute_Time_Mean";
  std::string row = Format("{},{},{:g},{:g},{:g},{:g},{:g}", model, backend, MeanOf(kLoad),
                           MeanOf(kPrepare), std::ranges::min(times_[kExecute]),
                           std::ranges::max(times_[kExecute]), MeanOf(kExecute));
  for (size_t kind = 0; kind < kMemoryNames.size(); ++kind) {
    heading += Format(",ModelLoad_{0},Prepare_{0},Execute_{0},Peak_{0}", kMemoryNames[kind]);
    row += Format(",{},{},{},{}", memory_[kLoad][kind], memory_[kPrepare][kind],
                  memory_[kExecute][kind], PeakOf(kind));
  }
  AtomicFile file(Format("onert_run-{}-{}.csv", model, backend));
  file.Write(heading + "\n" + row + "\n");
  file.Commit();
}

}  // namespace snugfit::tools
