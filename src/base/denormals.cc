#include "base/denormals.h"

namespace snugfit {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kFlushBits = 0x8040;  // MXCSR: flush to zero, denormals are zero
uint64_t GetMode() { return __builtin_ia32_stmxcsr(); }
void SetMode(uint64_t mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = 1 << 24;  // FPCR.FZ
uint64_t GetMode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void SetMode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr uint64_t kFlushBits = 0;
uint64_t GetMode() { return 0; }
void SetMode(uint64_t /*mode*/) {}
#endif

}  // namespace

FlushDenormals::FlushDenormals() : callers_mode_(GetMode()) { SetMode(callers_mode_ | kFlushBits); }
FlushDenormals::~FlushDenormals() { SetMode(callers_mode_); }

}  // namespace snugfit
