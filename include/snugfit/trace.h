#pragma once

#include <set>
#include <string>
#include <vector>

#include "snugfit/options.h"

namespace snugfit {

// Keeps the first kernel calls of whatever runs with `options`, for Perfetto or Chrome.
class Trace final : public Profiler {
 public:
  static constexpr size_t kMostEvents = 20'000;

  explicit Trace(const RuntimeOptions& options) : lanes_(ThreadsOf(options)) {}

  void Record(const KernelEvent& event) override;
  // In the Trace Event Format, atomically.
  void Save(const std::string& path) const;

 private:
  struct alignas(64) Lane {
    std::set<std::string, std::less<>> names;  // that the events refer to
    std::vector<KernelEvent> events;
  };

  std::vector<Lane> lanes_;
};

}  // namespace snugfit
