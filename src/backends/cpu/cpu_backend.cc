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
    cpu::AddSoftmaxRules(rules_);
    cpu::AddNormalizeRules(rules_);
    cpu::AddIndexingRules(rules_);
    cpu::AddTopKRules(rules_);
    cpu::AddMatMulRules(rules_);
    cpu::AddAttentionRules(rules_);
    cpu::AddQuantizeRules(rules_);
    cpu::AddIntegerConvRules(rules_);
    cpu::AddIntegerRules(rules_);
    cpu::AddUpdateRules(rules_);
    cpu::AddCustomRules(rules_);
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
