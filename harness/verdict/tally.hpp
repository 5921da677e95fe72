#pragma once

#include <optional>
#include <vector>

#include "core/parallel.hpp"
#include "harness/result.hpp"
#include "harness/verdict/noise.hpp"
#include "harness/verdict/pictures.hpp"
#include "harness/verdict/store_rule.hpp"
#include "reference/estimate.hpp"

namespace ulpgate {

// Judges one output against its estimates, as they arrive.
class Tally : public Sink {
 public:
  Tally(const Tensor& tensor, View got, const StoreRule& rule);

  void open(const Dims& order) override;
  void take(int64_t first, int64_t count, Estimates estimates) override;
  OutputResult result();

  // For when it only matters whether any element is wrong. There is then no result().
  void exit_at_first_wrong(EarlyExit& exit) { exit_ = &exit; }

 private:
  struct Offender {
    double ratio;
    int64_t index;  // In the order of the walk
    double got;
    double want;
    double limit;

    // The worst first; the index makes the choice independent of the threads.
    bool operator<(const Offender& other) const {
      return ratio != other.ratio ? ratio > other.ratio : index < other.index;
    }
  };

  // One thread's share.
  struct alignas(64) Part {
    Figures figures;
    int64_t seen = 0;
    int64_t wrong = 0;
    std::vector<Offender> worst;
    UlpHistogram ulps;
    std::vector<int64_t> wrong_by_cell;  // Empty until an element is wrong
  };

  // Gives each suspect its ratio to its limit, which is above 1 if it is wrong. Returns how many
  // are.
  template <bool all_regular>
  int64_t decide(const Screened& screened, Figures& figures, StripOf<double>& ratios) const;
  void record_wrong(Part& part, int64_t first, int64_t count, const Screened& screened,
                    const StripOf<double>& ratios) const;
  void measure_irregular(Part& part, const Screened& screened, const StripOf<double>& ratios) const;
  void add_pictures(OutputResult& result) const;

  const Tensor& tensor_;
  View got_;
  StoreRule rule_;
  Dims order_;
  View walk_;
  std::optional<ErrorCells> cells_;
  std::optional<NoiseMeter> noise_;
  std::vector<Part> parts_;
  EarlyExit* exit_ = nullptr;
};

}  // namespace ulpgate
