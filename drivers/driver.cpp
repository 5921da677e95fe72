#include "drivers/driver.hpp"

#include <stdexcept>

namespace ulpgate {

size_t Driver::index_of(std::string_view option) const {
  for (size_t index = 0; index < options.size(); ++index) {
    if (options[index].name == option) return index;
  }
  throw std::logic_error(std::string(name) + " has no option " + std::string(option));
}

const std::string& Problem::operator[](std::string_view option) const {
  return values[driver->index_of(option)];
}

bool Problem::is_default(std::string_view option) const {
  return is_default_at(driver->index_of(option));
}

bool Problem::is_default_at(size_t index) const {
  const Option& entry = driver->options[index];
  return values[index] == (entry.follows.empty() ? entry.default_value : (*this)[entry.follows]);
}

void Problem::set(std::string_view option, std::string value) {
  values[driver->index_of(option)] = std::move(value);
}

Problem default_problem(const Driver& driver, std::string descriptor) {
  Problem problem{&driver, {}, std::move(descriptor)};
  problem.values.reserve(driver.options.size());
  for (const Option& option : driver.options) {
    problem.values.emplace_back(option.follows.empty() ? option.default_value
                                                       : problem[option.follows]);
  }
  return problem;
}

}  // namespace ulpgate
