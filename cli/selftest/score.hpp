#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/model/zoo.hpp"
#include "harness/result.hpp"

namespace ulpgate {

// How many problems were rejected, of how many that were judged.
struct Share {
  size_t rejected = 0;
  size_t judged = 0;

  void add(bool is_rejected) {
    rejected += is_rejected ? 1 : 0;
    ++judged;
  }
  bool is_all() const { return judged > 0 && rejected == judged; }
};

// What ulpgate and the gates made of one kernel of the zoo.
struct Score {
  model::Specimen specimen;
  std::map<std::string, Share> by_fill;  // By the name, whatever the settings
  Share ulpgate;
  Share pcc;
  Share allclose;
  size_t excused = 0;               // Escapes that zoo_escapes.hpp lists
  std::vector<std::string> errors;  // The other escapes, or the rejections of a correct kernel
};

// Keeps a kernel's score as its results come.
class Scorer {
 public:
  explicit Scorer(const model::Specimen& specimen) : score_{specimen} {}

  void add_standard(const Result& result);
  void add_ordinary(const Result& result);
  Score finish() &&;

 private:
  Score score_;
  // For each problem and each fill that ran on it, whether it was rejected.
  std::map<std::string, std::map<std::string, bool>> problems_;
};

}  // namespace ulpgate
