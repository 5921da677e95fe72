#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/contract.hpp"
#include "core/graph.hpp"
#include "core/view.hpp"

// How an op tells the harness what to put into its inputs.
namespace ulpgate {

// Counter-based: a pure function of the key and the counter.
struct Random {
  uint64_t key;

  // Two rounds of multiply and shift, with the constants of Chris Wellons's lowbias32.
  uint32_t bits(uint32_t counter) const {
    uint32_t x = counter * 0x9e3779b9U + static_cast<uint32_t>(key);
    x = (x ^ (x >> 16)) * 0x7feb352dU + static_cast<uint32_t>(key >> 32);
    x = (x ^ (x >> 15)) * 0x846ca68bU;
    return x ^ (x >> 16);
  }
  // From 0 to bound - 1.
  int64_t below(int64_t bound, int64_t counter) const {
    return static_cast<int64_t>(fork(counter).key % static_cast<uint64_t>(bound));
  }
  // An independent stream.
  Random fork(uint64_t salt) const;
  Random fork(std::string_view salt) const;
};

// Bit i stands for axis i.
using AxisSet = uint32_t;
AxisSet axis_set(const Dims& axes);

// Each element is offset + scale * draw, where the draw depends on its logical index alone.
struct Pattern {
  enum class Draw : uint8_t {
    zero,
    uniform,      // [0, 1)
    normal,       // Mean 0, variance 1, cut off near 4
    integer,      // From `low` to `high`
    scattered,    // An exponent from `low` to `high`, and up to `bits` significant bits
    swept,        // As scattered, but each exponent and sign in turn
    index,        // Digit `low` of the element's index, as a value of its own for each digit
    every_value,  // The bit patterns of a type of at most 16 bits, in turn
    full_range,   // As integer, but of any width, and the two ends and runs of them are likely
    any_finite,   // The same for the finite values of a float type
  };

  Draw draw = Draw::zero;
  double scale = 1;
  double offset = 0;
  int low = 0;
  int high = 0;
  int bits = 24;
  bool random_sign = false;
  double density = 1;      // The share of elements that are not zero
  AxisSet shared = 0;      // The values repeat along these axes
  AxisSet varied_by = 0;   // Each index along these axes has a mean and a spread of its own
  double varied_mean = 2;  // The largest such mean, in units of `scale`

  static Pattern constant(double value) { return {.offset = value}; }
  static Pattern uniform(double low, double high) { return {Draw::uniform, high - low, low}; }
  static Pattern normal(double spread = 1, double mean = 0) { return {Draw::normal, spread, mean}; }
  static Pattern integers(int low, int high) { return {Draw::integer, 1, 0, low, high}; }
  static Pattern scattered(int low, int high, int bits) {
    return {Draw::scattered, 1, 0, low, high, bits, true};
  }
  static Pattern full_range(DType dtype);
  // Midway between two integers.
  static Pattern halves() { return {Draw::integer, 1, 0.5, -20, 100}; }
  Pattern with_random_sign() const;
  // Roughly.
  double rms() const;
  bool operator==(const Pattern&) const = default;
};

// How many different values Draw::index has in a type. Each count is prime, so that no
// displacement by a power of two brings a value back to itself.
int64_t index_base(DType dtype);

// How many elements it takes Draw::every_value to show them all.
int64_t every_value_count(DType dtype);

struct Recipe {
  Pattern pattern;
  // Then changes single elements.
  std::function<void(const View&, Random)> patch;
  // Whether `pattern` is the op's to change: the tensor is a graph input with no values of its own
  // that no earlier node reads.
  bool is_free = false;
  // The RMS that an inner tensor is expected to have.
  double magnitude = 1;
  // How many draws it takes to show all that the recipe has.
  int64_t draws = 1;
  bool must_draw_all = false;  // However large the case
  std::string note;            // For the result, where the fill falls short of its aim
  // Runs once every input is filled, to make this one agree with others. Views are by TensorId.
  std::function<void(std::span<const View>)> derive;
  // Another input, whose values are stretched over this one and added once the patch is done.
  std::optional<TensorId> added;
};

// A patch that puts these values at random places.
std::function<void(const View&, Random)> planting(std::vector<double> values);

// For a fill that is steered to a node of a larger graph.
struct Steering {
  int64_t distinct_rows = std::numeric_limits<int64_t>::max();  // As in Preimage
  int64_t elements = 0;                                         // Of that graph
  bool is_exact = true;                                         // As in Preimage
  bool has_f16 = false;  // Whether values may pass through it on the way
};

// What a graph's fill does to the weights of its sums.
enum class Weights : uint8_t {
  dense,
  sparse,    // A comb, so that sums are short
  positive,  // The same, with all terms of one sign and size, so that each of them matters
};

// One node's view of the fill that is being planned.
struct FillPlan {
  const Graph& graph;
  const Node& node;
  const Contract& contract;
  std::span<Recipe> recipes;  // By TensorId, first as the general fill has them
  std::string_view fill;
  Random random;      // The same for all of the node's inputs
  double target = 0;  // If not 0, the RMS that the node's result should have
  int64_t draw = 0;
  double ceiling = 0;  // If not 0, the RMS that a product should stay below
  Weights weights = Weights::dense;
  Steering steering = {};

  // nullptr unless the node has such an input and it is free.
  Recipe* free(std::string_view role) const;
  // Replaces the pattern, if the input is free.
  void set(std::string_view role, const Pattern& pattern) const;
  // The same for the whole recipe.
  void replace(std::string_view role, Recipe recipe) const;
  double magnitude(std::string_view role) const;
};

}  // namespace ulpgate
