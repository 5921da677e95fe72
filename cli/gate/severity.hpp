#pragma once

#include <cmath>
#include <set>
#include <string>

#include "drivers/grammar/words.hpp"
#include "harness/result.hpp"

namespace ulpgate {

// How bad a failure is, and where. Read from an entry, it bounds what is accepted, and a figure
// that the entry lacks bounds nothing.
struct Severity {
  double wrong = INFINITY;       // Elements beyond their limit, or never written
  double error = INFINITY;       // The worst, as a multiple of its limit
  double abs = INFINITY;         // The largest; it counts where a limit of 0 makes `error` infinite
  std::set<std::string> places;  // The wrong outputs, or else the broken properties
  std::set<std::string> nodes;   // Those that are blamed

  // Empty for a failure that measures nothing, such as a crash, and for any other result.
  static Severity of(const Result& result);

  bool operator==(const Severity&) const = default;
  bool is_empty() const { return *this == Severity(); }

  // Takes one word such as "wrong=3". Throws InputError.
  void read(const std::string& word);
  Words words() const;
  // Grows to cover `other` too.
  void widen(const Severity& other);
  // How `now` goes beyond this and its slack, as in "wrong=360 (was 1)"; or nothing.
  std::string excess(const Severity& now) const;
};

}  // namespace ulpgate
