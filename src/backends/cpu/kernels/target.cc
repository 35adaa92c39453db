#include "backends/cpu/kernels/target.h"

#include <strings.h>

#include <atomic>
#include <cstdlib>

#include "base/fail.h"
#include "base/text.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/target.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

VectorUnit Describe() { return {hwy::TargetName(HWY_TARGET), kLanes, kTileVectors}; }

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

namespace {

// Widest first.
std::vector<int64_t> Targets() {
  std::vector<int64_t> targets;
#if HWY_ARCH_X86
  __builtin_cpu_init();
  // Highway compiles both for AES and carry-less products too, but no kernel has one.
  if (__builtin_cpu_supports("x86-64-v4")) targets.push_back(HWY_AVX3);
  if (__builtin_cpu_supports("x86-64-v3")) targets.push_back(HWY_AVX2);
  std::erase_if(targets, [](int64_t target) {
    return (HWY_TARGETS & target) == 0 || target == HWY_STATIC_TARGET;
  });
#endif
  targets.push_back(HWY_STATIC_TARGET);
  return targets;
}

int64_t TargetNamed(const char* name) {
  for (const int64_t target : Targets()) {
    if (strcasecmp(name, hwy::TargetName(target)) == 0) return target;
  }
  Reject("no instruction set '{}' here; there are {}", name, Join(VectorUnitNames(), ", "));
}

std::atomic<int64_t>& ChosenTarget() {
  static std::atomic<int64_t> target = [] {
    const char* name = std::getenv("SNUGFIT_SIMD");
    return name != nullptr ? TargetNamed(name) : Targets()[0];
  }();
  return target;
}

}  // namespace

int64_t ActiveTarget() { return ChosenTarget().load(std::memory_order_relaxed); }

VectorUnit ActiveVectorUnit() { return SNUGFIT_DISPATCH(Describe)(); }

std::vector<std::string> VectorUnitNames() {
  std::vector<std::string> names;
  for (const int64_t target : Targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void UseVectorUnit(const std::string& name) { ChosenTarget() = TargetNamed(name.c_str()); }

}  // namespace snugfit::cpu
#endif
