#include <algorithm>
#include <set>

#include "cli/search/findings.hpp"
#include "cli/search/random_problems.hpp"
#include "cli/search/shrinker.hpp"
#include "cli/subcommand.hpp"
#include "core/error.hpp"
#include "harness/report/file_kind.hpp"
#include "harness/report/reports.hpp"
#include "harness/run/plugin_path.hpp"
#include "harness/supervise/interrupt.hpp"

namespace ulpgate {
namespace {

constexpr double default_seconds = 60;
// The problems are small, so a call that takes this long hangs.
constexpr std::chrono::seconds default_timeout{10};
// The clock is obeyed only if few problems wait in the workers' queues.
constexpr size_t queued_problems_per_job = 4;
constexpr const char* default_batch_path = "ulpgate-hunt.txt";
constexpr std::string_view batch_heading = "# What ulpgate hunt";
constexpr FileKind findings_kind{
    "--out", "findings", [](std::string_view text) { return text.starts_with(batch_heading); }};

struct HuntOptions {
  int64_t seed = default_seed;
  std::optional<size_t> count;
  std::optional<double> seconds;
  std::optional<std::string> batch_path;
  std::vector<ProblemSource> sources;
  std::set<std::string> backends;

  // Bad options and paths show here, before any file is written.
  static HuntOptions parse(Words arguments) {
    HuntOptions options;
    options.seed = take_number(arguments, "seed", 0).value_or(default_seed);
    options.count = take_number(arguments, "count", 1);
    if (const auto time = take_option(arguments, "time")) {
      options.seconds = parse_seconds("--time", *time);
    } else if (!options.count) {
      options.seconds = default_seconds;
    }
    options.batch_path = take_option(arguments, "out");
    options.sources = parse_sources(arguments);
    for (size_t index = 0; index < options.sources.size(); ++index) {
      for_each_case(options.problem(index),
                    [&](const PlannedCase& planned) { options.backends.insert(planned.backend); });
    }
    for (const std::string& backend : options.backends)
      check_backend_name(Spec::parse(backend).name);
    findings_kind.check_replaceable(options.batch_path.value_or(default_batch_path));
    return options;
  }

  Words problem(size_t index) const {
    return random_problem(sources, Random{static_cast<uint64_t>(seed)}, index,
                          Fills::standard_and_others);
  }
};

WorkerOptions worker_options(const CommandLine& line) {
  WorkerOptions options = line.worker_options();
  if (!line.has_timeout) options.timeout = default_timeout;
  options.case_timeout = 3 * options.timeout;
  return options;
}

ReportOptions report_options(const CommandLine& line, const HuntOptions& hunt) {
  ReportOptions options = line.report_options({hunt.batch_path.value_or(default_batch_path)});
  options.shows_results = false;
  return options;
}

class Hunt {
 public:
  Hunt(const CommandLine& line, HuntOptions options)
      : options_(std::move(options)),
        queue_length_(queued_problems_per_job * line.jobs),
        reports_(report_options(line, options_)),
        session_(worker_options(line), line.jobs, [this] { reports_.tick(); }),
        shrinker_(worker_options(line), [this] { reports_.tick(); }) {}

  ExitStatus run() {
    try {
      prepare();
      search();
    } catch (const Interrupt&) {
      conclude();
      throw;
    } catch (const InputError& error) {
      reports_.abandon(error.what());
      throw;
    }
    return conclude();
  }

 private:
  void prepare() {
    Interrupt::start_catching();
    for (const std::string& backend : options_.backends) session_.open(backend);
    if (options_.batch_path) open_batch();
  }

  void search() {
    const Clock::time_point started = Clock::now();
    const auto is_over = [&] {
      const std::chrono::duration<double> elapsed = Clock::now() - started;
      return problems_ == options_.count ||
             (options_.seconds && elapsed.count() >= *options_.seconds);
    };
    while (!is_over()) {
      for_each_case(options_.problem(problems_++), [&](PlannedCase& planned) {
        // Nobody chose this fill for this problem, so it is no failure if it constrains nothing.
        planned.may_constrain_nothing = true;
        session_.submit(planned, [this](Result result) { receive(std::move(result)); });
      });
      if (problems_ % queue_length_ == 0) session_.drain();
      Interrupt::throw_if_noted();
    }
    for (std::string& fault : session_.finish()) reports_.add_error(std::move(fault));
    shrinker_.finish();
  }

  void receive(Result result) {
    reports_.add_after(result, [&] {
      if (result.status == Status::failed && !count_if_known(result)) investigate(result);
    });
  }

  bool count_if_known(const Result& failure) {
    const auto known = std::ranges::find_if(
        findings_, [&](const Finding& finding) { return finding.covers(failure); });
    if (known != findings_.end()) ++known->cases;
    return known != findings_.end();
  }

  void investigate(Result& failure) {
    Finding finding{shrinker_.shrink(failure), failure.repro};
    if (count_if_known(finding.smallest)) return;
    const std::optional<Result> confirmed = shrinker_.confirm(finding.smallest, failure);
    finding.replays = confirmed.has_value();
    if (confirmed) {
      finding.smallest = *confirmed;
      failure.shrunk_repro = confirmed->repro;
      if (count_if_known(*confirmed)) return;
    }
    reports_.show(findings_.size(), finding.smallest);
    if (!batch_) open_batch();
    batch_->write(finding.batch_entry());
    batch_->flush();
    findings_.push_back(std::move(finding));
  }

  void open_batch() {
    batch_.emplace(options_.batch_path.value_or(default_batch_path));
    batch_->write(fmt::format("{} --seed={} found.\n", batch_heading, options_.seed));
    batch_->flush();
  }

  ExitStatus conclude() {
    std::string text = findings_text(findings_);
    text += fmt::format("Findings: {}, in --seed={} --count={}.", findings_.size(), options_.seed,
                        problems_);
    if (!findings_.empty()) {
      const Words replay{"--batch=" + options_.batch_path.value_or(default_batch_path)};
      text += " Replay them with " + quote_words(replay);
    }
    reports_.print(text + "\n");
    return reports_.finish();
  }

  HuntOptions options_;
  size_t queue_length_;
  Reports reports_;
  Session session_;
  Shrinker shrinker_;
  std::optional<Output> batch_;
  std::vector<Finding> findings_;
  size_t problems_ = 0;
};

ExitStatus hunt(CommandLine line) {
  return Hunt(line, HuntOptions::parse(std::move(line.arguments))).run();
}

}  // namespace

Subcommand hunt_command() {
  return {"hunt",
          "Searches random problems for failures, and shrinks them",
          R"(Usage: ulpgate hunt [OPTIONS] [--DRIVER [ITS OPTIONS]]...

Drivers limit the search, and their options stay fixed in it.

  --time=SECONDS                  When to stop drawing problems, such as 90 or 5m (default: 60)
  --count=N                       How many to draw; the same seed and count give the same run
  --seed=N                        Chooses the problems (default: 1)
  --out=FILE                      The batch file of what was found (default: ulpgate-hunt.txt)

--backend, --fill, --require, --contract, --json, --jobs and --timeout (default: 10) work as in
ulpgate --help.

Examples:
  ulpgate hunt --time=5m --backend=onednn:isa=avx2
  ulpgate hunt --count=500 --seed=7 --matmul --dt=bf16 --softmax
)",
          hunt,
          {"--json", "--junit", "--markdown", "--html", "--jobs", "--timeout", "--repro-dir",
           "--dump", "--tensor-format", "--shrink"}};
}

}  // namespace ulpgate
