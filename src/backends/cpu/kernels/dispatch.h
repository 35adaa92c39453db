#pragma once

#include <hwy/highway.h>

#include <type_traits>

// The copy of a kernel for the active instruction set. Highway's own choice lives in its shared
// library, which would bring the whole shared C++ library into a memory budget.
#define SNUGFIT_DISPATCH(name) \
  ChooseKernel(&HWY_STATIC_DISPATCH(name), HWY_CHOOSE_AVX2(name), HWY_CHOOSE_AVX3(name))

namespace snugfit::cpu {

// One of Highway's targets.
int64_t ActiveTarget();

template <class Kernel>
Kernel ChooseKernel(Kernel baseline, std::type_identity_t<Kernel> avx2,
                    std::type_identity_t<Kernel> avx3) {
  const int64_t target = ActiveTarget();
  return target == HWY_AVX3 ? avx3 : target == HWY_AVX2 ? avx2 : baseline;
}

}  // namespace snugfit::cpu
