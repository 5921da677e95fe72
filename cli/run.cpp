#include "cli/run.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "cli/gate/known_failures.hpp"
#include "cli/gate/plan.hpp"
#include "cli/gate/resumption.hpp"
#include "cli/gate/saved_runs.hpp"
#include "cli/search/shrinker.hpp"
#include "core/error.hpp"
#include "harness/report/reports.hpp"
#include "harness/run/offline.hpp"
#include "harness/run/plugin_path.hpp"
#include "harness/supervise/interrupt.hpp"

namespace ulpgate {
namespace {

void add_shrunk_repro(Shrinker& shrinker, Result& failure) {
  const std::optional<Result> smallest = shrinker.confirm(shrinker.shrink(failure), failure);
  if (smallest) {
    failure.shrunk_repro = smallest->repro;
  } else {
    failure.detail += "\nnot shrunk: it did not fail again in a new process";
  }
}

// Writes no file, not even that of --json.
ExitStatus list_cases(const CommandLine& line, Plan& plan) {
  const ReportOptions options = line.report_options();
  if (line.resumes || options.paths().size() > (options.json_path.empty() ? 0 : 1)) {
    throw InputError("--mode=L runs nothing, so there is nothing to report or to resume");
  }
  Reports reports({});
  const auto list = [&](size_t number, const PlannedCase& planned) {
    reports.add_listed(number, quote_words(planned.words));
  };
  plan.visit(0, list, Detail::words);
  if (asks_to_list(line.arguments)) return reports.finish();
  reports.add_note("Nothing was checked, since a batch file says --mode=L.");
  reports.finish();
  return ExitStatus::nothing_checked;
}

class Run {
 public:
  explicit Run(const CommandLine& line)
      : line_(line),
        shard_(Shard::parse(line.shard)),
        options_(shard_.with_own_files(line.report_options())) {
    if (shard_.count > 1 && !line.resumes) {
      refuse_to_overwrite_shard(options_.json_path, [&](const RunPlace& old) {
        return old.shards == shard_.count && old.shard != shard_.index;
      });
    }
    // A listing was never going to replace the reports.
    Reports::report_bad_input(asks_to_list(line.arguments) ? ReportOptions() : options_,
                              line.resumes,
                              [&] { plan_.emplace(line.arguments, shard_, line.start); });
    options_.check_paths(plan_->files());
  }

  ExitStatus run() {
    if (plan_->only_lists() && (asks_to_list(line_.arguments) || !is_gate()))
      return list_cases(line_, *plan_);
    Reports::report_bad_input(options_, line_.resumes, [&] {
      if (plan_->only_lists())
        throw InputError("a batch file says --mode=L, so there is nothing to report or to check");
      for (const std::string& backend : plan_->backends()) {
        if (const std::string name = Spec::parse(backend).name; name != outputs_backend)
          check_backend_name(name);
      }
      if (!options_.json_path.empty()) plan_->digest_sources();
      if (!line_.known_failures_path.empty()) {
        known_ = KnownFailures::open(line_.known_failures_path, plan_->backends());
      }
      if (line_.resumes) resumed_ = Resumption(options_.json_path, *plan_, known_);
    });
    options_.kept_json_bytes = resumed_.bytes();
    options_.compares_backends = plan_->compares_backends();
    options_.expected = plan_->own_cases();
    Interrupt::start_catching();
    const Clock::time_point opened = Clock::now();
    Reports reports(options_);
    if (shard_.count > 1) describe_shard(reports);
    const ExitStatus status = reports.finish_after([&] { supervise(reports); });
    if (status != ExitStatus::all_well) shard_.wait_for_other_ranks(line_.report_options(), opened);
    return status;
  }

 private:
  bool is_gate() const { return !options_.paths().empty() || !line_.known_failures_path.empty(); }

  void describe_shard(Reports& reports) const {
    reports.add_note(fmt::format("This is shard {}/{}, with {} of the run's {} cases.",
                                 shard_.index, shard_.count, plan_->own_cases(),
                                 plan_->all_cases()));
    // It is no fault of the run if a shard is dealt no case, or only skips that are listed.
    if (line_.start < plan_->all_cases() && (known_ || plan_->own_cases() == 0))
      reports.allow_no_results();
  }

  void supervise(Reports& reports) {
    const auto tick = [&] { reports.tick(); };
    Session session(line_.worker_options(), line_.jobs, tick);
    Shrinker shrinker(line_.worker_options(), tick);
    // In reverse, so that the workers that are kept are the first to be needed.
    std::for_each(plan_->backends().rbegin(), plan_->backends().rend(),
                  [&](const std::string& backend) {
                    resumed_.check_version(backend, session.open(backend).version);
                  });
    resumed_.replay(reports);
    plan_->visit(resumed_.next(), [&](size_t number, PlannedCase& planned) {
      session.submit(planned, [&, number, point = std::move(planned.point)](Result result) {
        result.sweep = point;
        result.run = plan_->place_of(number);
        if (known_) known_->apply(result);
        reports.add_after(result, [&] {
          if (line_.shrinks && result.status == Status::failed) add_shrunk_repro(shrinker, result);
        });
      });
    });
    for (std::string& fault : session.finish()) reports.add_error(std::move(fault));
    shrinker.finish();
    if (known_ && plan_->own_cases() == plan_->all_cases()) reports.add_note(known_->stale_note());
    if (known_) reports.add_note(known_->upgrade_note());
  }

  const CommandLine& line_;
  Shard shard_;
  ReportOptions options_;
  std::optional<Plan> plan_;
  std::optional<KnownFailures> known_;
  Resumption resumed_;
};

}  // namespace

ExitStatus run_cases(const CommandLine& line) { return Run(line).run(); }

}  // namespace ulpgate
