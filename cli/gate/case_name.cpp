#include "cli/gate/case_name.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "harness/report/plain_text.hpp"

namespace ulpgate {
namespace {

constexpr std::string_view backend_option = "--backend=";

}  // namespace

std::string_view option_of(std::string_view word) {
  if (!word.starts_with("--")) return "";
  return word.substr(0, std::min(word.find('='), word.size() - 1) + 1);
}

CaseName CaseName::of_words(Words words) {
  CaseName name;
  for (std::string& word : words) {
    // As a results file has it.
    word = valid_utf8(word);
    const std::string option = lowercase(option_of(word));
    word.replace(0, option.size(), option);
    if (option == backend_option) {
      name.backend = word.substr(option.size());
    } else {
      name.words.push_back(std::move(word));
    }
  }
  return name;
}

CaseName CaseName::of_repro(std::string_view repro) { return of_words(split_words(repro)); }

std::string CaseName::contract_word() const {
  const auto found = std::ranges::find(words, "--contract=", option_of);
  return found == words.end() ? "" : *found;
}

std::string CaseName::key() const {
  std::vector<std::string_view> sorted(words.begin(), words.end());
  std::ranges::sort(sorted);
  std::string key = backend;
  for (const std::string_view word : sorted) key.append(1, '\n').append(word);
  return key;
}

std::string CaseName::text() const {
  Words all = words;
  if (!backend.empty()) {
    all.insert(all.begin() + (all.empty() ? 0 : 1), std::string(backend_option) + backend);
  }
  return quote_words(all);
}

}  // namespace ulpgate
