#include "snugfit/trace.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/atomic_file.h"

namespace snugfit {

void Trace::Record(const KernelEvent& event) {
  Lane& lane = lanes_[event.lane];
  if (lane.events.size() >= kMostEvents / lanes_.size()) return;
  KernelEvent& kept = lane.events.emplace_back(event);
  for (std::string_view* name : {&kept.operation, &kept.layer}) {
    const auto known = lane.names.find(*name);
    *name = known != lane.names.end() ? *known : *lane.names.emplace(*name).first;
  }
}

void Trace::Save(const std::string& path) const {
  using Microseconds = std::chrono::duration<double, std::micro>;
  AtomicFile file(path);
  file.Write("{\"traceEvents\": [");
  std::string separator = "\n";
  for (const Lane& lane : lanes_) {
    for (const KernelEvent& event : lane.events) {
      const nlohmann::json entry = {
          {"name", event.operation},
          {"ph", "X"},
          {"pid", 0},
          {"tid", event.lane},
          {"ts", Microseconds(event.begin - lanes_[0].events[0].begin).count()},
          {"dur", Microseconds(event.end - event.begin).count()},
          {"args", {{"layer", event.layer}, {"threads", event.threads}}}};
      file.Write(std::exchange(separator, ",\n") +
                 entry.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    }
  }
  file.Write("\n]}\n");
  file.Commit();
}

}  // namespace snugfit
