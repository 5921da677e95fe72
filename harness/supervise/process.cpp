#include "harness/supervise/process.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

#include "harness/supervise/interrupt.hpp"
#include "harness/supervise/serve.hpp"

namespace ulpgate {
namespace {

constexpr std::chrono::seconds time_for_helpers{1};

void check_started(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot start a worker");
}

std::shared_ptr<Activity> map_shared_activity() {
  void* page =
      mmap(nullptr, sizeof(Activity), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  check_started(page != MAP_FAILED);
  return {new (page) Activity, [](Activity* activity) { munmap(activity, sizeof(Activity)); }};
}

// SIGTERM comes first, since a helper may have to tidy up: the one of Python's multiprocessing
// removes what is left in /dev/shm.
void end_helpers(pid_t group) {
  kill(-group, SIGTERM);
  const Clock::time_point deadline = Clock::now() + time_for_helpers;
  for (pid_t ended = 0; ended >= 0 && Clock::now() < deadline;) {
    ended = waitpid(-group, nullptr, WNOHANG);
    if (ended == 0) poll(nullptr, 0, 2);
  }
  kill(-group, SIGKILL);
}

}  // namespace

WorkerProcess::WorkerProcess(const std::string& backend, const WorkerOptions& options)
    : activity_(map_shared_activity()) {
  std::array<int, 2> ends{};
  check_started(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  channel_.emplace(ends[0], false);
  const Channel workers_end(ends[1], true);
  const pid_t supervisor = getpid();
  // The helpers of a dead worker become this process's children, so that it can wait for them.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_ = fork();
  check_started(pid_ >= 0);
  if (pid_ == 0) serve(backend, options, workers_end.socket(), *activity_, supervisor);
  // The worker does this too: either may come first.
  setpgid(pid_, pid_);
}

WorkerProcess::~WorkerProcess() {
  if (pid_ != 0) stop();
}

bool WorkerProcess::has_exited() const {
  siginfo_t child{};
  return waitid(P_PID, pid_, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || child.si_pid != 0;
}

std::string WorkerProcess::stop() {
  kill(pid_, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  end_helpers(std::exchange(pid_, 0));
  if (WIFEXITED(status)) return fmt::format("exit status {}", WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  const char* name = sigabbrev_np(signal);
  return fmt::format("SIG{} ({})", name == nullptr ? "RT" : name,
                     signal == SIGKILL ? "Killed, perhaps for lack of memory" : strsignal(signal));
}

bool WorkerProcess::dismiss(std::chrono::duration<double> limit) {
  shutdown(channel_->socket(), SHUT_WR);
  const Clock::time_point asked = Clock::now();
  while (activity_->stage != Activity::Stage::closed && !has_exited()) {
    if (limit.count() > 0 && Clock::now() - asked > limit) return false;
    pollfd end{channel_->socket(), POLLRDHUP};
    // The channel ends a moment before the process does.
    if (poll(&end, 1, tick_milliseconds) > 0 && activity_->stage != Activity::Stage::closed)
      poll(nullptr, 0, 1);
    Interrupt::throw_if_noted();
  }
  return true;
}

}  // namespace ulpgate
