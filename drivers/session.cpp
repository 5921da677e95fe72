#include "drivers/session.hpp"

#include <algorithm>

#include "drivers/grammar/words.hpp"
#include "harness/supervise/cost.hpp"

namespace ulpgate {
namespace {

Caption caption_of(const PlannedCase& planned) {
  const auto found = std::ranges::find_if(
      planned.words, [](const std::string& word) { return word.starts_with("--require="); });
  return {planned.backend, quote_words(planned.words),
          [setting = planned.setting, required = found == planned.words.end() ? "" : *found](
              const std::string& path, bool is_whole) {
            std::vector<std::string> words{"--graph"};
            words.insert(words.end(), setting.begin(), setting.end());
            if (is_whole && !required.empty()) words.push_back(required);
            words.push_back("--case=" + path);
            return quote_words(words);
          },
          planned.is_backends_last};
}

// Without what a math mode allows, which is a part of the problem.
Settings contract_option(const PlannedCase& planned) {
  for (const std::string& word : planned.setting) {
    if (const auto [name, value] = split_option(word); name == "contract")
      return parse_settings(value);
  }
  return {};
}

}  // namespace

Session::Session(WorkerOptions options, int jobs, std::function<void()> tick)
    : supervisor_(
          std::move(options), jobs,
          [this](const Result& result) {
            const Receiver receive = std::move(receivers_.front());
            receivers_.pop_front();
            receive(result);
          },
          std::move(tick)) {}

void Session::submit(const PlannedCase& planned, Receiver receive) {
  receivers_.push_back(std::move(receive));
  if (planned.test == nullptr) return supervisor_.skip(caption_of(planned), planned.skip_reason);
  supervisor_.run(caption_of(planned),
                  {planned.words, planned.may_constrain_nothing,
                   estimated_cost(planned.test->graph), contract_option(planned)});
}

}  // namespace ulpgate
