#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/dims.hpp"

namespace ulpgate {

enum class Status : uint8_t { passed, failed, skipped, mistrusted, known };

struct WrongElement {
  Dims index;
  double got = 0;
  double want = 0;
  double limit = 0;
};

// Where an output is wrong. The tensor is seen as all its leading axes by its last, and that matrix
// is cut into at most `max_side` by `max_side` cells.
struct ErrorMap {
  static constexpr int64_t max_side = 32;

  int64_t rows = 0;
  int64_t columns = 0;
  std::vector<double> wrong_shares;  // Of each cell's elements, row by row
};

// The maxima and the PCCs cover the elements where both sides are finite. Only `limit_ratio` and
// a wrong element's values can be infinite or NaN.
struct OutputResult {
  std::string name;
  std::string dtype;
  int64_t count = 0;
  int64_t wrong = 0;        // Beyond the limit
  int64_t inexact = 0;      // Not the correctly rounded value
  int64_t constrained = 0;  // Where a zero would have been wrong
  std::optional<double> pcc;
  std::optional<double> best_pcc;  // Of the correctly rounded values
  double max_abs = 0;
  double max_rel = 0;
  double max_ulp = 0;
  double limit_ratio = 0;  // The worst error as a share of its limit
  std::vector<WrongElement> worst;
  int64_t not_close = 0;  // Beyond the usual tolerances of allclose, which decide nothing
  // These two are empty unless an element is wrong. Bin 0 counts errors up to half a ULP, bin i up
  // to 2^(i-1), and the last the mismatches that are not finite. The one before it is open-ended.
  std::vector<int64_t> ulp_histogram;
  ErrorMap error_map;
  Dims shape;  // Beside an error map

  int64_t open = 0;  // Where the reference cannot tell, so that any value passes
  // The error over the expected error, by RMS, in the slice that has used most of its allowance,
  // and that allowance. An output with no sum behind it has neither.
  std::optional<double> noise_ratio;
  double noise_limit = 0;
  std::string where;  // The part of a wrong output that is so, as in "[:,127]"; empty for all of it
  bool is_held_to_noise = false;  // Then `wrong` counts what passes its limit, but not its noise

  bool is_noisy() const { return noise_ratio > noise_limit; }
  bool is_wrong() const { return wrong > 0 || is_noisy(); }

  double exact_share() const {
    return count == 0 ? 1 : 1 - static_cast<double>(inexact) / static_cast<double>(count);
  }
};

struct PropertyResult {
  std::string name;  // As --require spells it
  bool holds = true;
  std::string detail;
  std::string cause = {};  // A stable code, if it does not hold
};

// A row of a graph's table. The two errors are RMS, relative to the RMS of the fp64 chain.
struct NodeResult {
  std::string name;
  std::string op;
  bool failed = false;
  double limit_ratio = 0;  // Local: on the inputs that the node really got
  double max_ulp = 0;      // Local
  double accumulated_error = 0;
  double replay_error = 0;  // What the contract's own errors come to at this node
  bool ran_alone = true;    // Or else it has no local figures
};

// Where a case stands in a sweep.
struct SweepPoint {
  std::string series;  // The problem, with the variable still in it; empty outside a sweep
  std::string variable;
  int64_t value = 0;
};

// Where a case stands in its run, which is how shards are merged and a killed run is resumed.
struct RunPlace {
  std::string id;      // A digest of the run's cases; empty where they are not planned ahead
  int64_t cases = 0;   // In all shards together
  int64_t number = 0;  // Of this case, from 0
  int64_t shard = 1;   // From 1
  int64_t shards = 1;
  int64_t shard_cases = 0;  // How many results this shard owes
  std::string sources;      // A digest of the contents of the files that the run reads
};

// Plain data: every report is a view of it.
struct Result {
  Status status = Status::passed;
  std::string repro;
  std::string cause;   // A stable code; empty for a pass
  std::string detail;  // The same in words; for a skip, the reason

  std::string backend;
  std::string version;
  std::string implementation;
  std::string layouts;  // Those that the backend asked for
  bool simulated = false;
  bool op_by_op = false;  // A graph of several nodes did not run whole
  // The fields that differ from the default, as --contract spells them. A skip has none at all,
  // and nor has a result of release 0.1.0.
  std::optional<std::string> contract;

  std::vector<OutputResult> outputs;
  std::vector<PropertyResult> properties;  // Those that were required, or seen not to hold

  std::vector<NodeResult> nodes;
  std::vector<std::string> blamed;  // One node, or the smallest fused part that still fails
  std::string blamed_case;          // A graph file of that part, with the inputs that it got
  std::string blamed_repro;         // The arguments that run that file

  std::string shrunk_repro;  // The simplest case found that fails for the same cause
  std::string dumped;        // The folder that holds the case's tensors
  std::string dumped_repro;  // The arguments that run the case from that folder

  SweepPoint sweep;
  RunPlace run;

  std::string known_reason;   // Of the known-failures entry that lists this case
  std::string surprise;       // How the result departs from the known failures, which is red
  std::string surprise_code;  // Where the status and the cause do not show that
};

inline Result skipped(std::string reason) {
  return {.status = Status::skipped, .cause = "unsupported", .detail = std::move(reason)};
}

}  // namespace ulpgate
