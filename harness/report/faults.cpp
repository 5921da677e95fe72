#include "harness/report/faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/text.hpp"
#include "harness/report/plain_text.hpp"
#include "harness/report/result_text.hpp"
#include "harness/report/status.hpp"

namespace ulpgate {
namespace {

constexpr size_t max_faults = 1000;
constexpr size_t max_choices = 12;
constexpr size_t max_words_bytes = 300;
constexpr size_t max_text_bytes = 3000;

// In a graph, the blamed op says more than the list of all its kernels.
std::string culprit_of(const Result& result) {
  if (result.status == Status::skipped) return result.detail;
  if (result.blamed.size() > 1) return "fused nodes";
  if (result.blamed.empty()) return result.implementation;
  const auto node = std::ranges::find(result.nodes, result.blamed.front(), &NodeResult::name);
  return node == result.nodes.end() ? result.implementation : node->op;
}

// The sum of the logarithms of the descriptor's numbers; 0 for a graph file.
double size_of(const std::vector<std::string>& words) {
  const auto descriptor = std::ranges::find_if(words, [](const std::string& word) {
    return !word.starts_with("--") && !word.starts_with("'--");
  });
  if (descriptor == words.end()) return 0;
  double size = 0;
  double number = 0;
  for (const char c : descriptor->substr(0, descriptor->find("_n")) + " ") {
    const bool is_digit = c >= '0' && c <= '9';
    if (!is_digit) size += std::log1p(number);
    number = is_digit ? 10 * number + (c - '0') : 0;
  }
  return size;
}

void note_choices(const std::vector<std::string>& words, Fault& fault) {
  for (const std::string_view option : {"--alg=", "--dt=", "--sdt=", "--ddt="}) {
    const auto word = std::ranges::find_if(
        words, [&](const std::string& one) { return one.starts_with(option); });
    std::set<std::string>& values = fault.choices[std::string(option)];
    if (values.size() <= max_choices)
      values.insert(word == words.end() ? "" : word->substr(option.size()));
  }
}

}  // namespace

std::string fault_name(const Result& result) {
  const std::string_view code = red_code(result);
  if (code == looser_contract_code) return one_line(fmt::format("{} on {}", code, result.backend));
  const std::string culprit = shortened(culprit_of(result), max_words_bytes);
  return one_line(fmt::format("{} in {}{} on {}", code, driver_of(result),
                              culprit.empty() ? "" : " [" + culprit + "]", result.backend));
}

std::string Fault::variety() const {
  std::vector<std::string> options;
  for (const auto& [option, values] : choices) {
    if (values.size() == 1) continue;
    std::vector<std::string> shown(values.begin(), values.end());
    if (shown.front().empty()) shown.front() = "(default)";
    if (shown.size() > max_choices) shown.back() = "...";
    options.push_back(option + join(shown, ","));
  }
  return one_line(join(options, " "));
}

void Faults::add(size_t number, const Result& result) {
  std::string name = fault_name(result);
  if (by_name_.size() >= max_faults && !by_name_.contains(name)) name = "other faults";
  Fault& fault = by_name_[name];
  note_choices(split(result.repro, ' '), fault);
  const std::string& repro = result.shrunk_repro.empty() ? result.repro : result.shrunk_repro;
  const std::tuple complexity(size_of(split(repro, ' ')),
                              result.outputs.empty() ? 0 : result.outputs.front().count,
                              repro.size());
  if (++fault.cases > 1 && complexity >= fault.complexity) return;
  fault.name = std::move(name);
  fault.complexity = complexity;
  fault.number = number;
  fault.repro = one_line(repro);
  const std::string& words = result.surprise.empty() ? result.detail : result.surprise;
  fault.words = one_line(shortened(words.substr(0, words.find('\n')), max_words_bytes));
  fault.text = shortened(result_text(number, result, false), max_text_bytes);
}

std::vector<const Fault*> Faults::ranked() const {
  std::vector<const Fault*> faults;
  for (const auto& [name, fault] : by_name_) faults.push_back(&fault);
  std::ranges::stable_sort(faults, std::greater(), &Fault::cases);
  return faults;
}

std::string Faults::text() const {
  if (by_name_.empty()) return "";
  std::string text = "Faults, each with its simplest case:\n";
  for (const Fault* fault : ranked()) {
    const std::string variety = fault->variety();
    text += fmt::format("{:>8}  {}{}\n", fault->cases, fault->name,
                        variety.empty() ? "" : ", with " + variety);
    if (!fault->words.empty()) text += fmt::format("{:10}{}\n", "", fault->words);
    text += fmt::format("{:10}#{} __REPRO: {}\n", "", fault->number, fault->repro);
  }
  return text;
}

}  // namespace ulpgate
