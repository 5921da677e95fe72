#include "cli/search/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "drivers/common/post_ops.hpp"
#include "drivers/grammar/words.hpp"
#include "harness/report/plain_text.hpp"

namespace ulpgate {
namespace {

constexpr std::string_view does_not_replay = "it did not fail again in a new process";

// Binary post-ops share their code, and the meaning of a mask depends on the rank.
std::string kind_of(const PostOp& post_op) {
  if (post_op.op != "binary" || post_op.name == "prelu") return "post-op " + post_op.name;
  return fmt::format("post-op in {}", to_string(post_op.operands.front().storage.dtype));
}

// The driver and its options, without what varies from one case of a fault to the next.
std::set<std::string> traits_of(const Result& result) {
  Words words = split_words(result.repro);
  words.pop_back();
  std::set<std::string> traits;
  for (const std::string& word : words) {
    const auto [name, value] = split_option(word);
    if (name == "seed" || name == "fill") continue;
    if (name == "attr-post-ops") {
      for (const PostOp& post_op : parse_post_ops(value)) traits.insert(kind_of(post_op));
      continue;
    }
    const bool depends_on_shape = name.ends_with("tag") || name == "strides" || name == "shape" ||
                                  name == "perm" || name == "axis" || name == "bia_mask";
    traits.insert(depends_on_shape ? name : word);
  }
  return traits;
}

}  // namespace

bool Finding::covers(const Result& failure) const {
  // Without this, a fault at the default algorithm or type would cover those of all the others.
  const auto choices = [](std::set<std::string> traits) {
    std::erase_if(traits, [](const std::string& trait) {
      return !trait.starts_with("--alg=") && !split_option(trait).name.ends_with("dt");
    });
    return traits;
  };
  const std::set<std::string> needed = traits_of(smallest);
  const std::set<std::string> given = traits_of(failure);
  return failure.cause == smallest.cause && failure.backend == smallest.backend &&
         failure.implementation == smallest.implementation && choices(given) == choices(needed) &&
         std::ranges::includes(given, needed);
}

std::string Finding::batch_entry() const {
  std::string text = fmt::format("\n# {}: {}\n# found as {}\n", smallest.cause,
                                 one_line(smallest.detail), first_repro);
  if (!replays) text += fmt::format("# {}\n", does_not_replay);
  return text + fmt::format("--reset {}\n", smallest.repro);
}

std::string findings_text(const std::vector<Finding>& findings) {
  std::map<std::string, std::multimap<std::string, const Finding*>> by_cause;
  for (const Finding& finding : findings) {
    by_cause[finding.smallest.cause].emplace(finding.smallest.repro, &finding);
  }
  std::string text;
  for (const auto& [cause, group] : by_cause) {
    text += fmt::format("Failed as {}:\n", cause);
    for (const auto& [repro, finding] : group) {
      text += fmt::format("{:>8}  {}{}\n", finding->cases, repro,
                          finding->replays ? "" : fmt::format("  # {}", does_not_replay));
    }
  }
  return text;
}

}  // namespace ulpgate
