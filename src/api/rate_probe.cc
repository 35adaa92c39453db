#include "api/rate_probe.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace snugfit {

double UsualRate(const TrainingStep& step) { return step.options().optimizer ? 1e-3 : 3e-3; }

ProbedRate ProbeRate(TrainingStep& step, FunctionRef<SampleStream(int64_t)> epoch,
                     int64_t run_steps) {
  const char* env = std::getenv("PROBE");
  if (env == nullptr) return {UsualRate(step), 0};
  double low, high;
  int n;
  std::sscanf(env, "%lf %lf %d", &low, &high, &n);
  const int64_t batch = step.options().batch;
  const int64_t per = epoch(0).order.size() / batch;
  std::vector<Metrics> base;
  for (int i = 0; i < n; ++i) base.push_back(step.Evaluate(epoch(i / per), i % per * batch, batch));
  for (int i = 0; i < n; ++i) {
    const double rate = low * std::pow(high / low, i / (n - 1.0));
    const Metrics m = step.Run(epoch(i / per), i % per * batch, batch, rate);
    std::fprintf(stderr, "PROBE %.2g %.3f %.3f %.2f\n", rate, base[i].loss, m.loss,
                 base[i].accuracy.value_or(0));
  }
  step.Restart();
  return {UsualRate(step), run_steps};
}

}  // namespace snugfit
