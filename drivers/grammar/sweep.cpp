#include "drivers/grammar/sweep.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ulpgate {
namespace {

void append_range(std::string_view text, std::vector<int64_t>& numbers) {
  const size_t dots = text.find("..");
  const size_t sign = text.find_first_of("+*", dots);
  const bool has_step = sign != std::string_view::npos;
  const bool multiplies = has_step && text[sign] == '*';
  const int64_t first = parse_integer(text.substr(0, dots));
  const int64_t last =
      dots == std::string_view::npos ? first : parse_integer(text.substr(0, sign).substr(dots + 2));
  const int64_t step = has_step ? parse_integer(text.substr(sign + 1)) : 1;
  if (first < (multiplies ? 1 : 0) || last < first || step < (multiplies ? 2 : 1)) {
    throw InputError("expected a number from 0 up, or a rising range such as 10..390+10; got '{}'",
                     text);
  }
  for (int64_t number = first;; number = multiplies ? number * step : number + step) {
    if (numbers.size() == max_sweep_values) {
      throw InputError("'{}' is too long: the limit is {} values", text, max_sweep_values);
    }
    numbers.push_back(number);
    if (number > (multiplies ? last / step : last - step)) return;
  }
}

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

// Where `name` stands as a whole run of capitals.
size_t find_variable(std::string_view text, std::string_view name) {
  for (size_t start = 0; (start = text.find(name, start)) != std::string_view::npos; ++start) {
    const size_t end = start + name.size();
    const bool continues_a_run = start > 0 && is_capital(text[start - 1]);
    if (!continues_a_run && (end == text.size() || !is_capital(text[end]))) return start;
  }
  return std::string_view::npos;
}

}  // namespace

std::vector<int64_t> parse_numbers(std::string_view text) {
  std::vector<int64_t> numbers;
  for (const std::string& piece : split(text, ',')) append_range(piece, numbers);
  return numbers;
}

void add_variables(Sweep& sweep, std::string_view text) {
  for (const std::string& variable : split(text, ':')) {
    const size_t end = std::ranges::find_if_not(variable, is_capital) - variable.begin();
    if (end == 0 || end == variable.size() || variable[end] != '=') {
      throw InputError("expected a name in capitals and values, as in K=10..390+10; got '{}'",
                       variable);
    }
    sweep[variable.substr(0, end)] = parse_numbers(variable.substr(end + 1));
  }
}

bool mentions_variable(std::string_view text, std::string_view name) {
  return find_variable(text, name) != std::string_view::npos;
}

void substitute_variable(std::string& text, std::string_view name, int64_t value) {
  for (size_t at = find_variable(text, name); at != std::string::npos;
       at = find_variable(text, name)) {
    text.replace(at, name.size(), std::to_string(value));
  }
}

}  // namespace ulpgate
