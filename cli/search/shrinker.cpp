#include "cli/search/shrinker.hpp"

#include <set>

#include "cli/search/simpler.hpp"
#include "core/error.hpp"

namespace ulpgate {
namespace {

// A count and not a time, so that a failure shrinks to the same case on every machine.
constexpr size_t max_tries = 2000;

// Only the failure itself is dumped, not every try on the way.
WorkerOptions without_dumps(WorkerOptions options) {
  options.dump.directory.clear();
  return options;
}

}  // namespace

Shrinker::Shrinker(WorkerOptions options, std::function<void()> tick)
    : session_(without_dumps(std::move(options)), 1, std::move(tick)) {}

std::optional<Result> Shrinker::confirm(const Result& smallest, const Result& failure) {
  const auto replay = [&](const Result& result) {
    return run_if_failing(split_words(result.repro), result.cause, Process::fresh);
  };
  if (std::optional<Result> again = replay(smallest)) return again;
  if (!replay(failure)) return std::nullopt;
  // What earlier tries left in the process misled the search.
  return descend(failure, Process::fresh);
}

Result Shrinker::descend(Result best, Process process) {
  std::set<Words> tried{split_words(best.repro)};
  for (bool has_shrunk = true; has_shrunk;) {
    has_shrunk = false;
    for (const Words& words : simpler_cases(split_words(best.repro))) {
      if (tried.size() == max_tries) return best;
      if (!tried.insert(words).second) continue;
      if (std::optional<Result> result = run_if_failing(words, best.cause, process)) {
        best = std::move(*result);
        has_shrunk = true;
        break;
      }
    }
  }
  return best;
}

std::optional<Result> Shrinker::run_if_failing(const Words& words, const std::string& cause,
                                               Process process) {
  if (process == Process::fresh) session_.finish();
  std::optional<Result> failure;
  try {
    for_each_case(words, [&](const PlannedCase& planned) {
      session_.submit(planned, [&](Result result) {
        if (result.status == Status::failed && result.cause == cause) failure = std::move(result);
      });
    });
  } catch (const InputError&) {
    return std::nullopt;  // The step led to no valid case, such as one that its file does not fit.
  }
  session_.drain();
  return failure;
}

}  // namespace ulpgate
