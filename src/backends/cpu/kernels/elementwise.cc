#include "backends/cpu/kernels/elementwise.h"

#include "base/fail.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/elementwise.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

void BinaryRun(BinaryKind kind, const float* a, int64_t a_step, const float* b, int64_t b_step,
               float* y, int64_t count) {
  const auto run = [=](const auto& combine) HWY_ATTR {
    ForEachVector(count, [=](int64_t i, int64_t lanes) HWY_ATTR {
      const Vec left = a_step == 0 ? Splat(*a) : Load(a + i, lanes);
      const Vec right = b_step == 0 ? Splat(*b) : Load(b + i, lanes);
      Store(combine(left, right), y + i, lanes);
    });
  };
  switch (kind) {
    case BinaryKind::kAdd:
      return run([](Vec left, Vec right) HWY_ATTR { return left + right; });
    case BinaryKind::kSub:
      return run([](Vec left, Vec right) HWY_ATTR { return left - right; });
    case BinaryKind::kMul:
      return run([](Vec left, Vec right) HWY_ATTR { return left * right; });
    default:
      Reject("{} has no CPU kernel", op::Binary{kind}.Name());
  }
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

HWY_EXPORT(BinaryRun);

void BinaryRun(BinaryKind kind, const float* a, int64_t a_step, const float* b, int64_t b_step,
               float* y, int64_t count) {
  HWY_DYNAMIC_DISPATCH(BinaryRun)(kind, a, a_step, b, b_step, y, count);
}

}  // namespace snugfit::cpu
#endif
