#include "harness/supervise/serve.hpp"

#include <fcntl.h>
#include <omp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

#include "core/error.hpp"
#include "harness/report/result_json.hpp"
#include "harness/run/hostile_buffers.hpp"
#include "harness/supervise/interrupt.hpp"
#include "harness/trial/runner.hpp"

namespace ulpgate {
namespace {

Activity* shared_activity = nullptr;

// The worker leads a process group, so that whatever its backend starts ends with it.
void end_with_supervisor(pid_t supervisor) {
  setpgid(0, 0);
  Interrupt::stop_catching();
  // Libraries take real-time signals from the low end.
  std::signal(SIGRTMAX - 1, [](int) { kill(-getpid(), SIGKILL); });
  prctl(PR_SET_PDEATHSIG, SIGRTMAX - 1);
  if (getppid() != supervisor) _exit(1);
}

// What a kernel prints goes to stderr, so that stdout holds only the report.
void redirect_streams() {
  const int nothing = open("/dev/null", O_RDONLY);
  dup2(nothing, STDIN_FILENO);
  close(nothing);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  std::signal(SIGTTOU, SIG_IGN);
}

void note_fault(int signal, siginfo_t* fault, void* /*context*/) {
  if (const char* hit = describe_guard_hit(fault->si_addr)) {
    std::strncpy(shared_activity->guard_hit.data(), hit, shared_activity->guard_hit.size() - 1);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void watch_for_faults(Activity& activity) {
  shared_activity = &activity;
  // The kernel may have used up the ordinary stack.
  static std::array<char, 1 << 16> memory;
  const stack_t stack{.ss_sp = memory.data(), .ss_size = memory.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_sigaction = note_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
}

// This process's OpenMP has read its environment already; a backend's own pool has not.
void limit_threads(int threads) {
  if (threads == 0) return;
  omp_set_num_threads(threads);
  setenv("OMP_NUM_THREADS", std::to_string(threads).c_str(), 1);
}

Result run_job(Runner& runner, const WorkerOptions& options, const Job& job) {
  try {
    if (options.inspect != nullptr) return options.inspect(runner.backend(), job.words);
    Case test = options.make_case(job.words);
    test.may_constrain_nothing = job.may_constrain_nothing;
    return runner.run(test);
  } catch (const Unsupported& reason) {
    return skipped(reason.what());
  } catch (const InputError& error) {
    return {.status = Status::failed, .cause = bad_input_cause, .detail = error.what()};
  } catch (const std::exception& error) {
    return {.status = Status::failed,
            .cause = own_error_cause,
            .detail = fmt::format("ulpgate's own error, not the backend's: {}", error.what())};
  }
}

}  // namespace

void serve(const std::string& backend, const WorkerOptions& options, int socket, Activity& activity,
           pid_t supervisor) noexcept {
  end_with_supervisor(supervisor);
  redirect_streams();
  watch_for_faults(activity);
  limit_threads(options.threads);

  Channel channel(socket, true);
  bool has_erred = false;
  const auto watcher = [&](CallEvent event) {
    has_erred = has_erred || event == CallEvent::returns_error;
    if (event != CallEvent::begins) activity.left_backend_at = Clock::now();
    activity.in_backend_since = event == CallEvent::begins ? Clock::now() : Activity::outside;
  };
  const auto secure = [&](const Result& result) {
    channel.send({to_json(result), provisional_mark});
  };
  std::optional<Runner> runner;
  try {
    runner.emplace(Spec::parse(backend),
                   RunOptions{options.threads, options.repro_directory, watcher, secure,
                              options.dump, options.seeks_causes});
  } catch (const std::exception& error) {
    channel.send(refusal_message(error.what()));
    _exit(0);
  }
  channel.send(opened_message(runner->info()));
  while (std::optional<Message> message = channel.receive()) {
    Message answer{to_json(run_job(*runner, options, read_job(std::move(*message))))};
    // Before the answer, so that a crash here costs this case and not the next.
    activity.stage = Activity::Stage::releasing;
    runner->release_plans();
    activity.stage = Activity::Stage::running;
    if (has_erred) answer.emplace_back(retiring_mark);
    channel.send(answer);
    if (has_erred) break;
  }
  runner.reset();
  std::fflush(nullptr);
  activity.stage = Activity::Stage::closed;
  _exit(0);
}

}  // namespace ulpgate
