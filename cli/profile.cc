#include "profile.h"

#include "base/atomic_file.h"
#include "base/format.h"

namespace snugfit::cli {
namespace {

struct Row {
  std::string name;
  double seconds = 0;  // of all cores together
  double flops = 0;
};

std::vector<Row> SlowestFirst(const std::map<std::string, Row>& by_name) {
  std::vector<Row> rows;
  rows.reserve(by_name.size());
  for (const auto& [name, row] : by_name) rows.push_back({name, row.seconds, row.flops});
  std::ranges::stable_sort(rows, std::greater{}, &Row::seconds);
  return rows;
}

void AddRows(const char* key, const std::vector<Row>& rows, size_t shown, int64_t steps, int cores,
             Result& result) {
  double total = 0;
  for (const Row& row : rows) total += row.seconds;
  result.text += Format("\n{:>9} {:>6} {:>8}  {}\n", "ms a step", "share", "GFLOP/s", key);
  for (const Row& row : rows) {
    const double ms = 1000 * row.seconds / cores / static_cast<double>(steps);
    const double rate = row.flops * cores / row.seconds / 1e9;
    result.json["profile"][key].push_back(
        {{"name", row.name}, {"ms", ms}, {"gflops", row.flops > 0 ? Json(rate) : Json()}});
    if (&row >= rows.data() + std::min(shown, rows.size())) continue;
    result.text += Format("{:>9.4f} {:>5.1f}% {:>8}  {:.90}\n", ms, 100 * row.seconds / total,
                          row.flops > 0 ? Format("{:.0f}", rate) : "", row.name);
  }
}

}  // namespace

Profile::Profile(Flags& flags) : table_(flags.profile), trace_path_(flags.trace) {
  if (!table_ && !trace_path_) return;
  if (trace_path_) {
    const AtomicFile probe(*trace_path_);  // an unwritable path shows before the work
    trace_.emplace(flags.options.runtime);
  }
  lanes_.resize(ThreadsOf(flags.options.runtime));
  flags.options.runtime.profiler = this;
  flags.options.runtime.host_bytes += kBytes;
}

void Profile::Record(const KernelEvent& event) {
  Lane& lane = lanes_[event.lane];
  if (event.step >= std::ssize(lane.totals)) lane.totals.resize(event.step + 1);
  Total& total = lane.totals[event.step];
  if (total.calls++ == 0) {
    total.operation = event.operation;
    total.layer = event.layer;
  }
  total.seconds += event.threads * std::chrono::duration<double>(event.end - event.begin).count();
  total.flops += event.flops;
  if (trace_) trace_->Record(event);
}

void Profile::Report(Result& result) const {
  if (table_) AddTable(result);
  if (trace_path_) trace_->Save(*trace_path_);
}

void Profile::AddTable(Result& result) const {
  std::map<std::string, Row> operations;
  std::map<std::string, Row> kernels;
  // What runs least often runs once a step.
  int64_t steps = std::numeric_limits<int64_t>::max();
  for (const Lane& lane : lanes_) {
    for (size_t step = 0; step < lane.totals.size(); ++step) {
      const auto& [operation, layer, calls, seconds, flops] = lane.totals[step];
      if (calls == 0) continue;
      steps = std::min(steps, calls);
      const std::string kernel = Format("{:>4} {}: {}", step, operation, layer);
      for (Row* row : {&operations[operation], &kernels[kernel]}) {
        row->seconds += seconds;
        row->flops += flops;
      }
    }
  }
  const auto cores = static_cast<int>(lanes_.size());
  AddRows("operations", SlowestFirst(operations), 20, steps, cores, result);
  AddRows("kernels", SlowestFirst(kernels), 12, steps, cores, result);
}

}  // namespace snugfit::cli
