#include "cli/gate/resumption.hpp"

#include <filesystem>
#include <utility>

#include "core/error.hpp"
#include "harness/report/plain_text.hpp"

namespace ulpgate {
namespace {

namespace fs = std::filesystem;

const char* objection_to(const Result& saved, const RunPlace& due,
                         std::optional<KnownFailures>& known) {
  const RunPlace& place = saved.run;
  if (place.id != due.id) return "the file is from a run with other cases";
  if (place.shard != due.shard || place.shards != due.shards) return "the file is of another shard";
  if (place.number != due.number || place.shard_cases != due.shard_cases) {
    return "this is not the result that is due here";
  }
  if (place.sources != due.sources) {
    return "a plugin, Python file, graph or tensor that the run names has changed since";
  }
  Result again = saved;
  forget_known_failures(again);
  if (known) known->apply(again);
  const bool is_same = again.status == saved.status && is_red(again) == is_red(saved);
  return is_same ? nullptr : "this result was held against other known failures";
}

}  // namespace

Resumption::Resumption(std::string path, const Plan& plan, std::optional<KnownFailures>& known)
    : path_(std::move(path)) {
  if (path_.empty() || is_stream(path_))
    throw InputError("--resume needs --json=FILE, which it continues");
  if (!fs::exists(path_)) return;
  ResultsFile file(path_);
  for (std::optional<Result> saved; (saved = file.next()) && file.lines().is_whole(); ++count_) {
    next_ = plan.next_own(next_);
    if (const char* objection = objection_to(*saved, plan.place_of(next_++), known)) {
      throw InputError("{}: cannot resume: {}", file.lines().place(), objection);
    }
    if (!saved->version.empty()) versions_[saved->backend] = saved->version;
    bytes_ = file.lines().whole_bytes();
  }
}

void Resumption::check_version(const std::string& backend, const std::string& version) const {
  const auto saved = versions_.find(backend);
  if (saved == versions_.end() || saved->second == valid_utf8(version)) return;
  throw InputError("cannot resume: '{}' has results of {}, and the backend is now {}", path_,
                   saved->second, version);
}

void Resumption::replay(Reports& reports) {
  if (count_ == 0) return;
  reports.print(fmt::format("Resuming after the {} results in '{}'.\n", count_, path_));
  replayed_.emplace(path_);
  for (size_t done = 0; done < count_; ++done) reports.add_resumed(replayed_->next().value());
}

}  // namespace ulpgate
