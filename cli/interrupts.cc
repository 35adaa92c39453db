#include "interrupts.h"

#include <array>
#include <atomic>
#include <csignal>

namespace snugfit::cli {
namespace {

constexpr std::array kSignals = {SIGHUP, SIGINT, SIGTERM};
std::atomic<int> held_signal = 0;

// A signal mask would not do, since any worker thread can take the signal.
class HeldSignals {
 public:
  HeldSignals() {
    for (size_t i = 0; i < kSignals.size(); ++i) {
      handlers_[i] = std::signal(kSignals[i], [](int number) { held_signal = number; });
    }
  }

  ~HeldSignals() {
    for (size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], handlers_[i]);
    if (const int number = held_signal.exchange(0); number != 0) std::raise(number);
  }

 private:
  std::array<void (*)(int), kSignals.size()> handlers_{};
};

}  // namespace

void Uninterrupted(FunctionRef<void()> write) {
  const HeldSignals held;
  write();
}

}  // namespace snugfit::cli
