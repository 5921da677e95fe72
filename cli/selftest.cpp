#include <algorithm>

#include "cli/selftest/gates.hpp"
#include "cli/selftest/matrix.hpp"
#include "cli/selftest/problems.hpp"
#include "cli/subcommand.hpp"
#include "core/error.hpp"
#include "drivers/session.hpp"
#include "harness/report/reports.hpp"
#include "harness/supervise/interrupt.hpp"

namespace ulpgate {
namespace {

using model::Specimen;

constexpr int64_t random_problems_per_seed = 36;

std::vector<Specimen> chosen_specimens(const Words& names) {
  std::vector<Specimen> chosen;
  if (names.empty()) {
    std::ranges::remove_copy_if(model::zoo, std::back_inserter(chosen), runs_only_when_named);
  }
  for (const std::string& name : names) {
    const auto* specimen = std::ranges::find(model::zoo, name, &Specimen::name);
    if (specimen == std::end(model::zoo)) {
      throw InputError(
          "expected a kernel of the zoo (docs/zoo.md), --seeds or --problems; got '{}'", name);
    }
    chosen.push_back(*specimen);
  }
  return chosen;
}

// A specimen's options may hold a --timeout of its own.
WorkerOptions worker_options(const CommandLine& line, const Specimen& specimen) {
  const CommandLine own = CommandLine::parse(split_words(specimen.options));
  WorkerOptions options = line.worker_options();
  if (own.has_timeout) options.timeout = own.worker_options().timeout;
  // The search for causes takes most of the time, and only the results file shows them.
  options.seeks_causes = !line.json_path.empty();
  return options;
}

// Runs one kernel of the zoo, in workers of its own.
class Exam {
 public:
  Exam(const CommandLine& line, const Specimen& specimen, Reports& reports)
      : backend_(backend_of(specimen)),
        reports_(reports),
        scorer_(specimen),
        session_(worker_options(line, specimen), line.jobs, [&reports] { reports.tick(); }) {}

  void run_standard_fills(const std::vector<Words>& problems) {
    for (const Words& problem : problems) {
      submit(problem, [this](const Result& result) {
        reports_.add(result);
        scorer_.add_standard(result);
      });
    }
  }

  void run_gates(const std::vector<Words>& problems) {
    for (Words problem : problems) {
      problem.insert(problem.end() - 1, {fmt::format("--fill={}", ordinary_fill), "--require="});
      submit(problem, [this](const Result& result) { scorer_.add_ordinary(result); });
    }
  }

  Score finish() && {
    session_.finish();
    return std::move(scorer_).finish();
  }

 private:
  void submit(Words problem, const Session::Receiver& receive) {
    take_option(problem, "timeout");
    problem.insert(problem.begin(), "--backend=" + backend_);
    for_each_case(problem, [&](const PlannedCase& planned) { session_.submit(planned, receive); });
  }

  std::string backend_;
  Reports& reports_;
  Scorer scorer_;
  Session session_;
};

ExitStatus selftest(CommandLine line) {
  const int64_t seeds = take_number(line.arguments, "seeds", 1).value_or(1);
  const std::optional<int64_t> random_count = take_number(line.arguments, "problems", 1);
  if (seeds > static_cast<int64_t>(max_sweep_values)) {
    throw InputError("--seeds: the limit is {}", max_sweep_values);
  }
  const std::vector<Specimen> specimens = chosen_specimens(line.arguments);
  Reports reports({.json_path = line.json_path, .shows_results = false});
  std::vector<Score> scores;
  const auto conclude = [&] {
    reports.print(matrix_text(scores));
    reports.flush();
  };
  Interrupt::start_catching();
  try {
    for (const Specimen& specimen : specimens) {
      Exam exam(line, specimen, reports);
      const std::vector<Words> problems =
          specimen.is_faulty()
              ? fault_problems(specimen, seeds)
              : random_problems(specimen, random_count.value_or(seeds * random_problems_per_seed));
      exam.run_standard_fills(problems);
      exam.run_gates(problems);
      // Options belong to the drivers of its families.
      if (!specimen.is_faulty() && specimen.options.empty())
        exam.run_standard_fills(graph_problems(seeds));
      if (!specimen.is_faulty()) exam.run_standard_fills(fixed_problems(specimen, seeds));
      scores.push_back(std::move(exam).finish());
    }
  } catch (const Interrupt&) {
    conclude();
    throw;
  }
  conclude();
  const bool is_right =
      std::ranges::all_of(scores, [](const Score& s) { return s.errors.empty(); });
  return is_right ? ExitStatus::all_well : ExitStatus::failures;
}

}  // namespace

Subcommand selftest_command() {
  return {"selftest", "Measures ulpgate, a PCC gate and allclose on the model's zoo",
          R"(Usage: ulpgate selftest [OPTIONS] [KERNEL]...

Runs the named kernels of docs/zoo.md, or all but a few very large ones. The exit status is
1 if a fault escapes without a listed excuse, or if a correct kernel is rejected.

  --seeds=N                       Runs each fault's problems on seeds 1 to N (default: 1)
  --problems=N                    Random problems for each correct kernel (default: 36 a seed)

--json, --jobs and --timeout work as in ulpgate --help.

Examples:
  ulpgate selftest
  ulpgate selftest --seeds=10 acc-21-bits tensor-core
)",
          selftest};
}

}  // namespace ulpgate
