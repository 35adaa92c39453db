#include "interrupts.h"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <print>

#include "commands.h"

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
      if (handlers_[i] == SIG_IGN) std::signal(kSignals[i], SIG_IGN);  // as under nohup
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
  try {
    write();
  } catch (const Error& error) {
    // The signal is about to end the process, before anyone else can report this.
    if (IsInterrupted()) std::print(stderr, "snugfit: {}\n", Printable(error.what()));
    throw;
  }
}

bool IsInterrupted() { return held_signal != 0; }

}  // namespace snugfit::cli
