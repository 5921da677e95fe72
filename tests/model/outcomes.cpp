#include "tests/model/outcomes.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "core/text.hpp"

namespace ulpgate::test {
namespace {

// A default fill carries only the requirements that it can test, so those differ too.
std::string problem_of(const Result& result) {
  std::vector<std::string> words = split(result.repro, ' ');
  std::erase_if(words, [](const std::string& word) {
    return word.contains("--fill=") || word.starts_with("--require=");
  });
  return join(words, " ");
}

}  // namespace

std::vector<model::Specimen> specimens(bool faulty) {
  std::vector<model::Specimen> found;
  for (const model::Specimen& specimen : model::zoo) {
    if (specimen.is_faulty() == faulty) found.push_back(specimen);
  }
  return found;
}

std::string test_name(const model::Specimen& specimen) {
  std::string name(specimen.name);
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

std::vector<std::string> escapes(const Outcome& outcome) {
  std::map<std::string, bool> caught;
  for (const Result& result : outcome.results) {
    caught[problem_of(result)] |= result.status == Status::failed;
  }
  std::vector<std::string> problems;
  for (const auto& [problem, is_caught] : caught) {
    if (!is_caught) problems.push_back(problem);
  }
  return problems;
}

int64_t from_environment(const char* name, int64_t by_default) {
  const char* value = std::getenv(name);
  return value == nullptr ? by_default : parse_integer(value);
}

}  // namespace ulpgate::test
