#include "backends/cpu/kernels/target.h"

#include <strings.h>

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

HWY_EXPORT(Describe);

namespace {

// A build with one target calls it without asking the CPU, whatever Highway would detect.
const std::vector<int64_t>& Targets() {
  static const std::vector<int64_t> kTargets = HWY_TARGETS == HWY_STATIC_TARGET
                                                   ? std::vector<int64_t>{HWY_STATIC_TARGET}
                                                   : hwy::SupportedAndGeneratedTargets();
  return kTargets;
}

}  // namespace

VectorUnit ActiveVectorUnit() {
  [[maybe_unused]] static const bool kOnce = [] {
    const char* name = std::getenv("SNUGFIT_SIMD");
    if (name != nullptr) UseVectorUnit(name);
    return true;
  }();
  return HWY_DYNAMIC_DISPATCH(Describe)();
}

std::vector<std::string> VectorUnitNames() {
  std::vector<std::string> names;
  for (const int64_t target : Targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void UseVectorUnit(const std::string& name) {
  for (const int64_t target : Targets()) {
    if (strcasecmp(name.c_str(), hwy::TargetName(target)) == 0) {
      return hwy::SetSupportedTargetsForTest(target);
    }
  }
  Reject("no instruction set '{}' here; there are {}", name, Join(VectorUnitNames(), ", "));
}

}  // namespace snugfit::cpu
#endif
