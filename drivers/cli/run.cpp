#include "drivers/cli/run.hpp"

#include <filesystem>
#include <map>
#include <optional>

#include "core/error.hpp"
#include "drivers/gate/known_failures.hpp"
#include "drivers/gate/plan.hpp"
#include "drivers/search/shrinker.hpp"
#include "harness/report/json_text.hpp"
#include "harness/report/reports.hpp"
#include "harness/report/results_file.hpp"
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

ExitStatus list_cases(const CommandLine& line, Plan& plan) {
  if (line.resumes) throw InputError("--mode=L runs nothing, so there is nothing to --resume");
  Reports reports(line.report_options());
  plan.visit(0, [&](size_t number, const PlannedCase& planned) {
    reports.add_listed(number, quote_words(planned.words));
  });
  return reports.finish();
}

class Run {
 public:
  Run(const CommandLine& line, const Shard& shard, Plan& plan)
      : line_(line),
        shard_(shard),
        plan_(plan),
        options_(shard.with_own_files(line.report_options())) {
    options_.compares_backends = plan.compares_backends();
    options_.expected = plan.own_cases();
    if (!line.known_failures_path.empty()) {
      known_ = KnownFailures::open(line.known_failures_path, plan.backends());
    }
    if (line.resumes) check_saved_results();
  }

  ExitStatus run() {
    Interrupt::start_catching();
    const Clock::time_point opened = Clock::now();
    Reports reports(options_);
    if (shard_.count > 1) {
      reports.add_note(fmt::format("This is shard {}/{}, with {} of the run's {} cases.",
                                   shard_.index, shard_.count, plan_.own_cases(),
                                   plan_.all_cases()));
    }
    // More shards than cases are no fault of the run.
    if (plan_.own_cases() == 0 && line_.start < plan_.all_cases()) reports.allow_no_results();
    const ExitStatus status = reports.finish_after([&] { supervise(reports); });
    if (status != ExitStatus::all_well) shard_.wait_for_other_ranks(line_.report_options(), opened);
    return status;
  }

 private:
  // Nothing is written until the file is known to hold the start of this very run.
  void check_saved_results() {
    if (options_.json_path.empty())
      throw InputError("--resume needs --json=FILE, which it continues");
    if (!std::filesystem::exists(options_.json_path)) return;
    if (!std::filesystem::is_regular_file(options_.json_path)) {
      throw InputError("--resume: '{}' is no plain file", options_.json_path);
    }
    ResultsFile file(options_.json_path);
    for (std::optional<Result> saved; (saved = file.next()) && file.lines().is_whole(); ++saved_) {
      next_ = plan_.next_own(next_);
      if (const char* objection = objection_to(*saved, plan_.place_of(next_++))) {
        throw InputError("{}: cannot resume: {}", file.lines().place(), objection);
      }
      if (!saved->version.empty()) saved_versions_[saved->backend] = saved->version;
      options_.kept_json_bytes = file.lines().whole_bytes();
    }
  }

  const char* objection_to(const Result& saved, const RunPlace& due) {
    const RunPlace& place = saved.run;
    if (place.id != due.id) return "the file is from a run with other cases";
    if (place.shard != due.shard || place.shards != due.shards)
      return "the file is of another shard";
    if (place.number != due.number || place.shard_cases != due.shard_cases) {
      return "this is not the result that is due here";
    }
    Result again = saved;
    forget_known_failures(again);
    if (known_) known_->apply(again);
    const bool is_same = again.status == saved.status && is_red(again) == is_red(saved);
    return is_same ? nullptr : "this result was held against other known failures";
  }

  void open_backends(Session& session) {
    // In reverse, so that the workers that are kept are the first to be needed.
    for (auto backend = plan_.backends().rbegin(); backend != plan_.backends().rend(); ++backend) {
      const std::string version = valid_utf8(session.open(*backend).version);
      const auto saved = saved_versions_.find(*backend);
      if (saved == saved_versions_.end() || saved->second == version) continue;
      throw InputError("cannot resume: '{}' has results of {}, and the backend is now {}",
                       options_.json_path, saved->second, version);
    }
  }

  void supervise(Reports& reports) {
    const auto tick = [&] { reports.tick(); };
    Session session(line_.worker_options(), line_.jobs, tick);
    Shrinker shrinker(line_.worker_options(), tick);
    open_backends(session);
    if (saved_ > 0) {
      reports.print(fmt::format("Resuming after {} of {} results.\n", saved_, plan_.own_cases()));
      saved_file_.emplace(options_.json_path);
      for (size_t count = 0; count < saved_; ++count)
        reports.add_resumed(saved_file_->next().value());
    }
    plan_.visit(next_, [&](size_t number, PlannedCase& planned) {
      session.submit(planned, [&, number, point = std::move(planned.point)](Result result) {
        result.sweep = point;
        result.run = plan_.place_of(number);
        if (known_) known_->apply(result);
        reports.add_after(result, [&] {
          if (line_.shrinks && result.status == Status::failed) add_shrunk_repro(shrinker, result);
        });
      });
    });
    session.finish();
    shrinker.finish();
    if (known_ && plan_.own_cases() == plan_.all_cases()) reports.add_note(known_->stale_note());
  }

  const CommandLine& line_;
  const Shard& shard_;
  Plan& plan_;
  ReportOptions options_;
  std::optional<KnownFailures> known_;

  size_t saved_ = 0;  // How many results are resumed
  size_t next_ = 0;   // The number of the case after them
  std::map<std::string, std::string> saved_versions_;
  // Stays open, since closing it would release the lock of the report that continues it.
  std::optional<ResultsFile> saved_file_;
};

}  // namespace

ExitStatus run_cases(const CommandLine& line) {
  const Shard shard = Shard::parse(line.shard);
  Plan plan(line.arguments, shard, line.start);
  return plan.only_lists() ? list_cases(line, plan) : Run(line, shard, plan).run();
}

}  // namespace ulpgate
