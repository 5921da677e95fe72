#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "harness/result.hpp"

namespace ulpgate {

// Which sizes of each sweep fail. A size fails if any of its cases does.
class SweepSummary {
 public:
  // The cases of one size in one series come in a row.
  void add(const SweepPoint& point, Status status);
  std::string text(bool only_red) const;

 private:
  // A size gets the last of these that one of its cases has.
  enum class Verdict : uint8_t { skipped, passes, mistrusted, fails };

  struct Series {
    std::string name;
    std::string variable;
    std::vector<std::pair<int64_t, Verdict>> sizes;
    bool is_red = false;  // A known failure is not

    std::string text() const;
  };

  std::vector<Series> series_;
  std::map<std::string, size_t> places_;
};

// As --sweep reads them: "1,8..64+8,128..1024*2".
std::string ranges_text(std::span<const int64_t> values);

}  // namespace ulpgate
