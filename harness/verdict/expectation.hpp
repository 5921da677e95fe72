#pragma once

#include <vector>

#include "core/graph.hpp"
#include "harness/result.hpp"
#include "harness/verdict/rule.hpp"
#include "harness/verdict/slices.hpp"
#include "harness/verdict/store_rule.hpp"

namespace ulpgate {

// The error that one output of a deep graph is expected to have, as replays show it. No kernel's
// values go into it.
class Expectation {
 public:
  Expectation(const Tensor& tensor, const Contract& contract, const View& chain);

  // An element for which a replay has no number is open from then on.
  void add_replay(const View& replayed);
  // The same for a replay that is no sample of the error.
  void open_as(const View& replayed);
  // Where the graph is linear, a pair of probes counts as a replay. What is not linear, such as a
  // jump that one of them has crossed, counts without being scaled back.
  void add_probes(const View& up, const View& down, double gain);

  OutputResult judge(const View& got);

 private:
  // error(first, count, errors) gives the size of each element's error.
  template <class Error>
  void add(const Error& error);
  std::vector<double> element_bounds() const;
  // The squared error of each slice, beyond the store's rounding. Zeros stand in for no view.
  std::vector<double> slice_errors(const View* got);
  std::string region_of_wrong(const View& got, const std::vector<double>& bounds) const;

  const Tensor& tensor_;
  StoreRule rule_;
  std::vector<double> want_;     // Both in row-major order
  std::vector<double> squares_;  // Of the replays' errors; NaN where the element is open
  int64_t replays_ = 0;
  SliceSums slices_;
  std::vector<ReplayedNorms> norms_;
};

}  // namespace ulpgate
