#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "harness/result.hpp"

namespace ulpgate {

// What red results share if they look like one fault, as in "overflow in --reduce [jit:avx2] on
// onednn".
std::string fault_name(const Result& result);

struct Fault {
  std::string name;
  size_t cases = 0;
  // The values that the cases give to the options that pick a kernel's code; "" for the default.
  std::map<std::string, std::set<std::string>> choices;

  // Of the simplest case.
  std::tuple<double, int64_t, size_t> complexity;
  size_t number = 0;
  std::string repro;
  std::string words;  // What is wrong, in a line
  std::string text;   // As the console shows its result

  // As in "--alg=exp,log --dt=bf16,f16", for the options that vary among the cases.
  std::string variety() const;
};

// A run's red results, grouped by fault, in bounded memory.
class Faults {
 public:
  void add(size_t number, const Result& result);
  // The one with the most cases first.
  std::vector<const Fault*> ranked() const;
  std::string text() const;

 private:
  std::map<std::string, Fault> by_name_;
};

}  // namespace ulpgate
