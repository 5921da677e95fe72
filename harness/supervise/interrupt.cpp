#include "harness/supervise/interrupt.hpp"

#include <array>
#include <csignal>

namespace ulpgate {
namespace {

constexpr std::array interrupting_signals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};

volatile std::sig_atomic_t noted_signal = 0;

void handle_interrupts(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : interrupting_signals) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    // nohup and a shell's background jobs ignore some on purpose.
    if (before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

}  // namespace

void Interrupt::start_catching() {
  handle_interrupts([](int number) { noted_signal = number; });
}

void Interrupt::stop_catching() { handle_interrupts(SIG_DFL); }

void Interrupt::throw_if_noted() {
  if (noted_signal != 0) throw Interrupt{noted_signal};
}

}  // namespace ulpgate
