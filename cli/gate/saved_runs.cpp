#include "cli/gate/saved_runs.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <unordered_map>

#include "cli/gate/shard.hpp"
#include "core/error.hpp"
#include "core/naming.hpp"
#include "harness/report/output.hpp"
#include "harness/report/status.hpp"
#include "harness/report/sweep_summary.hpp"
#include "harness/supervise/interrupt.hpp"

namespace ulpgate {
namespace {

template <class T>
void add_once(std::vector<T>& values, const T& value) {
  if (!std::ranges::contains(values, value)) values.push_back(value);
}

}  // namespace

bool for_each_result(const std::string& path, const std::function<void(Result&)>& visit) {
  ResultsFile file(path);
  while (std::optional<Result> result = file.next()) {
    naming(file.lines().place(), [&] { visit(*result); });
    Interrupt::throw_if_noted();
  }
  return file.is_torn();
}

void refuse_to_overwrite_shard(const std::string& path,
                               const std::function<bool(const RunPlace&)>& is_needed) {
  if (std::error_code error; is_stream(path) || !std::filesystem::exists(path, error)) return;
  const std::optional<Result> first = ResultsFile(path).next();
  if (!first || first->run.shards == 1 || !is_needed(first->run)) return;
  throw InputError("--json would overwrite '{}', which holds shard {}/{}", path, first->run.shard,
                   first->run.shards);
}

SavedRuns::SavedRuns(std::vector<std::string> paths) : paths_(std::move(paths)) {
  CoverageCounter counter;
  for (const std::string& path : paths_) {
    if (std::error_code error; std::filesystem::is_other(path, error)) {
      throw InputError("'{}' is read twice, so it must be a plain file", path);
    }
    const size_t first_part = parts_.size();
    const bool is_torn = for_each_result(path, [&](const Result& result) {
      const RunPlace& run = result.run;
      const RunPlace* before = parts_.size() == first_part ? nullptr : &parts_.back().run;
      if (before == nullptr || run.id != before->id || run.cases != before->cases ||
          run.shard != before->shard || run.shards != before->shards ||
          (!run.id.empty() && run.number <= before->number)) {
        parts_.push_back({path});
      }
      parts_.back().run = run;
      ++parts_.back().results;
      ++results_;
      counter.add(result);
      add_once(backends_, result.backend);
      if (!result.version.empty()) add_once(versions_, {result.backend, result.version});
    });
    if (parts_.size() == first_part) empty_.push_back(path);
    if (is_torn) torn_.push_back(path);
  }
  coverage_ = std::move(counter).finish(!torn_.empty());
}

std::vector<std::string> SavedRuns::notes() const {
  std::vector<std::string> notes;
  if (missing() == 0 && !is_whole())
    notes.emplace_back("These results are only a part of their run.");
  if (!coverage_.repeated.empty()) {
    notes.push_back(fmt::format("Cases that are here more than once, and count once: {}.",
                                coverage_.repeated.size()));
  }
  for (const std::string& path : empty_) notes.push_back(fmt::format("'{}' has no result.", path));
  std::map<std::string, std::string> first_versions;
  for (const auto& [backend, version] : versions_) {
    const auto [first, is_new] = first_versions.try_emplace(backend, version);
    if (is_new) continue;
    notes.push_back(
        fmt::format("The backend {} ran as {}, and also as {}.", backend, first->second, version));
  }
  return notes;
}

void SavedRuns::check_shards() const {
  std::map<int64_t, const Part*> shards;
  for (const Part& part : parts_) {
    const RunPlace& run = part.run;
    const Part& first = parts_.front();
    if (run.id != first.run.id || run.cases != first.run.cases) {
      throw InputError("'{}' is from another run than '{}': their cases differ", part.path,
                       first.path);
    }
    if (run.shards != first.run.shards) {
      throw InputError("'{}' is from another run than '{}': one has {} shards, the other {}",
                       part.path, first.path, run.shards, first.run.shards);
    }
    if (run.sources != first.run.sources) {
      throw InputError(
          "'{}' is from another run than '{}': the contents of a plugin, a Python file, a graph or "
          "a tensor differ",
          part.path, first.path);
    }
    if (run.id.empty()) continue;
    if (const auto [other, is_new] = shards.try_emplace(run.shard, &part); !is_new) {
      throw InputError("shard {}/{} is doubled, in '{}' and '{}'", run.shard, run.shards,
                       other->second->path, part.path);
    }
    if (part.results < run.shard_cases) {
      throw InputError(
          "shard {}/{} is unfinished: '{}' has {} of its {} results; --resume continues it",
          run.shard, run.shards, part.path, part.results, run.shard_cases);
    }
  }
  if (!torn_.empty()) {
    throw InputError("'{}' is unfinished: its last line is cut short", torn_.front());
  }
  if (shards.empty()) {
    if (!parts_.empty()) check_empty_files(0);
    return check_unplaced();
  }
  const RunPlace& run = parts_.front().run;
  std::vector<int64_t> absent;
  // Where there are more shards than cases, the last ones have none.
  for (int64_t shard = 1; shard <= std::min({run.shards, run.cases, max_shards}); ++shard) {
    if (!shards.contains(shard)) absent.push_back(shard);
  }
  if (!absent.empty()) {
    throw InputError("shard {} of {} is missing, or has no result yet", ranges_text(absent),
                     run.shards);
  }
  if (std::cmp_not_equal(results_, run.cases)) {
    throw InputError("the shards hold {} results, and their run has {} cases", results_, run.cases);
  }
  check_empty_files(std::max<int64_t>(run.shards - run.cases, 0));
}

void SavedRuns::check_empty_files(int64_t shards_without_cases) const {
  if (std::ssize(empty_) > shards_without_cases)
    throw InputError("'{}' has no result: its run may have died", empty_.back());
}

// Results with no place in a run can only show that they are doubled.
void SavedRuns::check_unplaced() const {
  if (paths_.size() == 1) return;
  std::unordered_map<std::string, const std::string*> files;
  for (const std::string& path : paths_) {
    for_each_result(path, [&](const Result& result) {
      const std::string* other = files.try_emplace(result.repro, &path).first->second;
      if (other != &path) throw InputError("this case is doubled; it is also in '{}'", *other);
    });
  }
}

void SavedRuns::visit_in_turn(const std::function<void(Result&)>& visit) const {
  for (const std::string& path : paths_) for_each_result(path, visit);
}

void SavedRuns::visit_each_case(const std::function<void(Result&)>& judge,
                                const std::function<void(Result&)>& visit) const {
  std::unordered_set<uint64_t> due = coverage_.repeated;
  std::unordered_set<uint64_t> red;
  if (!due.empty()) {
    visit_in_turn([&](Result& result) {
      judge(result);
      if (is_red(result)) red.insert(case_identity(result));
    });
  }
  visit_in_turn([&](Result& result) {
    judge(result);
    const uint64_t identity = case_identity(result);
    if (!coverage_.repeated.contains(identity) ||
        (is_red(result) == red.contains(identity) && due.erase(identity) > 0)) {
      visit(result);
    }
  });
}

void SavedRuns::visit_merged(const std::function<void(Result&)>& visit) const {
  if (!has_places()) return visit_in_turn(visit);
  struct Source {
    ResultsFile file;
    Result next;
  };
  // By the number of their next result.
  std::multimap<int64_t, Source> sources;
  for (const Part& part : parts_) {
    ResultsFile file(part.path);
    std::optional<Result> first = file.next();
    while (first && first->run.shard != part.run.shard) first = file.next();
    if (first) sources.emplace(first->run.number, Source{std::move(file), *first});
  }
  for (int64_t number = 0; std::cmp_less(number, results_); ++number) {
    if (sources.empty() || sources.begin()->first != number) {
      throw InputError("the shards do not fit together at case {}", number);
    }
    auto source = sources.extract(sources.begin());
    auto& [file, result] = source.mapped();
    const RunPlace place = result.run;
    result.run.shard = result.run.shards = 1;
    result.run.shard_cases = place.cases;
    visit(result);
    Interrupt::throw_if_noted();
    std::optional<Result> next = file.next();
    if (!next || next->run.shard != place.shard) continue;
    source.key() = next->run.number;
    result = std::move(*next);
    sources.insert(std::move(source));
  }
}

}  // namespace ulpgate
