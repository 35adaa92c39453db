#include "backends/cpu/cpu_backend.h"

#include "backends/cpu/lower/rules.h"

namespace snugfit {
namespace {

class Cpu final : public Backend {
 public:
  Cpu() {
    cpu::AddConvRules(rules_);
    cpu::AddPoolRules(rules_);
    cpu::AddClampRules(rules_);
    cpu::AddElementwiseRules(rules_);
    cpu::AddMovementRules(rules_);
    cpu::AddReduceRules(rules_);
    cpu::AddUpdateRules(rules_);
  }

  Program Lower(const Graph& graph, const LowerOptions& options) const override {
    return cpu::Lowering(graph, options).Run(rules_);
  }

 private:
  cpu::LoweringRules rules_;
};

}  // namespace

const Backend& CpuBackend() {
  static const Cpu kBackend;
  return kBackend;
}

}  // namespace snugfit
