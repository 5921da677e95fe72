#include "cli/gate/severity.hpp"

#include <algorithm>
#include <charconv>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/report/plain_text.hpp"
#include "harness/report/status.hpp"
#include "harness/report/table.hpp"

namespace ulpgate {
namespace {

// Another CPU or thread count sums in another order, which moves the figures of one fault.
constexpr double error_slack = 4;
constexpr double count_slack = 2;
// Smaller counts are mostly chance.
constexpr double least_count = 4;

// NaN is worse than any number.
double larger(double a, double b) { return std::isnan(b) ? HUGE_VAL : std::max(a, b); }

void add_places(std::set<std::string>& places, const std::string& names) {
  for (const std::string& name : split(valid_utf8(one_line(names)), ',')) {
    if (!name.empty()) places.insert(name);
  }
}

std::string list_of(const std::set<std::string>& places) {
  return join(Words(places.begin(), places.end()), ",");
}

// In an integer output they are found before any judging, so only the detail counts them: "3 of 8
// elements of dst are never written".
void count_unwritten(const std::string& detail, Severity& severity) {
  constexpr std::string_view before_name = " elements of ";
  const size_t end = detail.find(" are never written");
  const size_t middle = detail.rfind(before_name, end);
  if (end == detail.npos || middle == detail.npos || middle + before_name.size() > end) return;
  const Words words = split(std::string_view(detail).substr(0, middle), ' ');
  if (words.size() < 3) return;
  const std::string& number = words[words.size() - 3];
  uint64_t count = 0;
  if (std::from_chars(number.data(), number.data() + number.size(), count).ec != std::errc())
    return;
  severity.wrong = static_cast<double>(count);
  const size_t name = middle + before_name.size();
  add_places(severity.places, detail.substr(name, end - name));
}

}  // namespace

Severity Severity::of(const Result& result) {
  if (!is_failure(result.status)) return {};
  Severity seen{0, 0, 0};
  for (const OutputResult& output : result.outputs) {
    if (!output.is_wrong()) continue;
    seen.wrong = larger(seen.wrong, seen.wrong + static_cast<double>(output.wrong));
    seen.error = larger(seen.error, output.limit_ratio);
    seen.abs = larger(seen.abs, output.max_abs);
    add_places(seen.places, output.name);
  }
  for (const NodeResult& node : result.nodes) {
    if (node.failed) seen.error = larger(seen.error, node.limit_ratio);
  }
  for (const std::string& node : result.blamed) add_places(seen.nodes, node);
  if (!seen.places.empty() || !seen.nodes.empty()) return seen;
  Severity unjudged;
  if (result.cause == "unwritten") count_unwritten(result.detail, unjudged);
  for (const PropertyResult& property : result.properties) {
    if (!property.holds) add_places(unjudged.places, property.name);
  }
  return unjudged;
}

void Severity::read(const std::string& word) {
  const std::string key = lowercase(word.substr(0, word.find('=')));
  const std::string value = word.substr(key.size() + 1);
  if (key == "in") return add_places(places, value);
  if (key == "node") return add_places(nodes, value);
  double* figure = key == "wrong"   ? &wrong
                   : key == "error" ? &error
                   : key == "abs"   ? &abs
                                    : nullptr;
  if (figure == nullptr)
    throw InputError("expected wrong=, error=, abs=, in= or node=, got '{:.40}'", word);
  *figure = parse_real(value);
  if (!(*figure >= 0)) throw InputError("expected a number from 0 up, got '{:.40}'", word);
}

Words Severity::words() const {
  Words words;
  if (std::isfinite(wrong)) words.push_back(fmt::format("wrong={:.0f}", wrong));
  if (std::isfinite(error)) {
    words.push_back(fmt::format("error={:.3g}", error));
  } else if (std::isfinite(abs)) {
    words.push_back(fmt::format("abs={:.3g}", abs));
  }
  if (!places.empty()) words.push_back("in=" + list_of(places));
  if (!nodes.empty()) words.push_back("node=" + list_of(nodes));
  return words;
}

void Severity::widen(const Severity& other) {
  if (other.is_empty()) return;
  if (is_empty()) {
    *this = other;
    return;
  }
  wrong = std::max(wrong, other.wrong);
  error = std::max(error, other.error);
  abs = std::max(abs, other.abs);
  places.insert(other.places.begin(), other.places.end());
  nodes.insert(other.nodes.begin(), other.nodes.end());
}

std::string Severity::excess(const Severity& now) const {
  Words excesses;
  const auto note = [&](const char* key, double is, double was) {
    excesses.push_back(fmt::format("{}={} (was {})", key, brief(is), brief(was)));
  };
  if (now.is_empty()) return "";
  if (now.wrong > count_slack * std::max(wrong, least_count)) note("wrong", now.wrong, wrong);
  if (now.error > error_slack * error) note("error", now.error, error);
  if (std::isinf(error) && now.abs > error_slack * abs) note("abs", now.abs, abs);
  const auto note_others = [&](const char* key, const auto& are, const auto& were) {
    if (were.empty() || std::ranges::includes(were, are)) return;
    excesses.push_back(fmt::format("{}={} (was {})", key, list_of(are), list_of(were)));
  };
  note_others("in", now.places, places);
  note_others("node", now.nodes, nodes);
  return join(excesses, ", ");
}

}  // namespace ulpgate
