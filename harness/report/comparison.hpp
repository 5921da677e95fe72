#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/report/status.hpp"
#include "harness/result.hpp"

namespace ulpgate {

// The accuracy of a run's cases, in tables.
class Comparison {
 public:
  void add(const Result& result);
  // The backends side by side: for each driver and type of dst, and in all.
  std::string text() const;
  std::string drivers_text() const;

 private:
  struct Accuracy {
    std::array<size_t, status_names.size()> counts{};
    size_t outputs = 0;
    double exact_shares = 0;
    double max_abs = 0;
    double max_rel = 0;
    double max_ulp = 0;
    double limit_ratio = 0;
    std::optional<double> least_pcc;

    size_t count(Status status) const { return counts[static_cast<size_t>(status)]; }
    std::string mean_exact() const;
    void add(const Result& result);
    std::vector<std::string> row(const std::string& group, const std::string& backend) const;
  };
  // By the backend's place in `backends_`.
  using Group = std::map<size_t, Accuracy>;

  std::vector<std::string> backends_;
  std::map<std::string, Group> groups_;
  Group all_;
  std::map<std::string, Accuracy> drivers_;
};

}  // namespace ulpgate
