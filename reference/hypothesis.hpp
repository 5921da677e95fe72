#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reference/estimate.hpp"

// How an op tells the harness what may have gone wrong in it. docs/causes.md lists the codes.
namespace ulpgate {

struct Cause {
  std::string code;  // Stable
  std::string words;
};

struct Prediction {
  double value;
  double slack = 0;  // How much further from it than the legal bound the kernel may be
};

// What a faulty kernel computes for one element, by the role of the output and the row-major index.
// It may refer to the Context that it was made from, whose views include the kernel's outputs.
using Predict = std::function<Prediction(std::string_view role, int64_t index)>;

// A fault that says what each element must hold, so that the outputs can refute it.
struct Hypothesis {
  Cause cause;
  Predict predict;
  // Whether it may strike only some elements, so that the right ones do not refute it.
  bool is_local = false;
  // If set, edits the inputs (by TensorId) so that this fault cannot show. The kernel must then
  // pass.
  std::function<void(std::span<const View>)> cure = {};
  // If set, edits them so that this fault must show, and few others can. The kernel must then fail.
  std::function<void(std::span<const View>)> trigger = {};
};

// Terms `first` to `end` - 1 of a sum are added `times` times each.
struct Miscount {
  int64_t first = 0;
  int64_t end = 0;
  int times = 1;

  double sum(std::span<const double> terms) const;
};

// How to make a node add terms of the harness's choice. Inputs that are not named here get zeros.
struct SumRig {
  struct Operand {
    std::string_view role;
    Dims axes;  // Along which the terms lie
  };

  // The first holds the terms. A second holds a factor of each, and the two can change places.
  std::vector<Operand> operands;
  int64_t terms = 0;
  std::string_view result = "dst";  // The output that shows the sum; empty if none does
  // Whether the terms must be positive, with a 1 in front, and only the first element shows the
  // sum.
  bool is_positive = false;
  bool is_exact = true;  // Whether a sum that fits the accumulator is owed exactly
  std::function<double(double)> input_of_term = std::identity();
  std::function<double(double)> sum_of_result = std::identity();
  // The node's outputs if its sums miscount so.
  std::function<Predict(const Context&, const Node&, Miscount)> miscounted = {};
};

// To nearest even, with no regard to range.
double round_to_bits(double value, int bits);
// x / divisor, as a multiplication in f32 by a reciprocal of that many bits.
double divide_by_reciprocal(double x, double divisor, int bits);
// One hypothesis for each width of such a reciprocal. `divisor` is in words.
std::vector<Hypothesis> reciprocal_hypotheses(std::string_view divisor,
                                              const std::function<Predict(int bits)>& predict);
// The integers behind each element of dst, and the factor that their sum is scaled by.
using IntegerTerms = std::function<std::pair<std::vector<double>, double>(int64_t index)>;
// That a sum of integers is kept in f32. `exact` predicts the right values, and `codes` are the
// inputs that hold the integers.
Hypothesis integers_added_in_f32(const Context& context, const Node& node, const Predict& exact,
                                 const IntegerTerms& terms_at, const std::vector<TensorId>& codes);
// The widths of vectors and tiles to which kernels pad a row.
constexpr int64_t vector_widths[] = {4, 8, 16, 32, 64};

// The elements of `view` that differ from `at` only along `axes`.
View group_at(View view, const Dims& axes, const Dims& at);
std::vector<double> values_of(const View& view);

// What a pointwise node would give with one attribute set otherwise.
Predict with_attribute(const Context& context, const Node& node, const std::string& key,
                       const std::string& value);
// Carries a prediction for `head` on through the pointwise nodes that end the graph.
Predict through_epilogue(const Context& context, const Node& head, Predict predict);
// The element of a pointwise node's input that goes into element `index` of dst.
double operand_at(const Context& context, const Node& node, std::string_view role, int64_t index);

}  // namespace ulpgate
