#pragma once

#include <string>
#include <vector>

#include "commands.h"
#include "snugfit/trace.h"

namespace snugfit::cli {

// Adds up the kernels' times for --profile, and keeps the first events for --trace.
class Profile final : public Profiler {
 public:
  // What it may take of a memory budget.
  static constexpr int64_t kBytes = int64_t{4} << 20;

  // Sets itself up in `flags` if they ask for it.
  explicit Profile(Flags& flags);

  void Record(const KernelEvent& event) override;

  // Writes the trace and adds the table, as far as they were asked for.
  void Report(Result& result) const;

 private:
  struct Total {
    std::string operation;
    std::string layer;
    int64_t calls = 0;
    double seconds = 0;
    double flops = 0;
  };
  struct alignas(64) Lane {
    std::vector<Total> totals;  // by step of the schedule
  };

  void AddTable(Result& result) const;

  bool table_;
  std::optional<std::string> trace_path_;
  std::optional<Trace> trace_;
  std::vector<Lane> lanes_;
};

}  // namespace snugfit::cli
