#pragma once

#include "reference/math/sum_rule.hpp"
#include "reference/ops/matmul/tile.hpp"
#include "reference/strip_joiner.hpp"

namespace ulpgate {

// What the limit needs to know of a matmul's operands, beyond their values.
struct MatmulTerms {
  struct Side {
    Doubt doubt;
    DType range;  // The narrowest that it may pass through
    // Where this side alone has scales, a kernel may add its codes' products and scale the sum. The
    // codes are at most so many times the values, and at most so large.
    double code_gain = 1;
    double largest_code = infinity;
    // Whether it may be divided by its rows' sums after the product, as in flash attention.
    bool is_computed = false;
    bool is_rounded_to_range = false;  // Already, as a replay's edges are
  };

  Side a;
  Side b;
  bool are_integers;     // Then they are added in s32
  bool has_float_codes;  // Otherwise zero points are taken out of exact sums, though maybe in f32
  // A dst scale may be folded into the sum's factor and the bias, which then round before they
  // cancel. This is the relative error of each.
  double folding = 0;
  bool has_addends;  // A bias, or a value that the sum may start from

  MatmulTerms(const Context& context, const Node& node, bool sum_has_a_start);
};

// Turns a tile of products into estimates.
//
// The limit is the sum rule's, and needs sum|a * b|. A second GEMM would double the cost, so it is
// bounded by Hoelder's inequality from norms of the row and the column. That is within a factor of
// 1.6 for dense uniform or normal data. Where a vector is too uneven for that, it is measured.
class MatmulLimit {
 public:
  // Measures the tile's magnitudes if any element needs them.
  MatmulLimit(const Context& context, const MatmulTerms& terms, const Vectors& a, const Vectors& b,
              Tile& tile);

  // `bias` is added. `start` is not, but may have been in the accumulator all along.
  void estimate_row(int64_t row, const double* bias, const double* start,
                    StripJoiner::Room out) const;

 private:
  // What the limit needs of each row of A or column of B, beyond its summary.
  struct Traits {
    StripOf<double> norm;
    StripOf<double> is_uneven;
    StripOf<double> is_peaked;
    // How many times further its partial sums stray than chance takes them.
    StripOf<double> sorting;
    StripOf<double> cut;   // The relative error of its values as operands
    StripOf<double> loss;  // The absolute error of its smallest values as operands
    // What a tensor core takes its subnormals' size to be; 0 if it has none.
    StripOf<double> nominal;
  };

  void find_traits(const ColumnSummaries& summaries, const Vectors& vectors,
                   const MatmulTerms::Side& side, Traits& traits) const;
  // Without `has_extras`, there is no addend and no offset.
  template <bool has_extras>
  void estimate_floats(int64_t row, const double* bias, const double* start,
                       StripJoiner::Room out) const;
  void estimate_integers(int64_t row, const double* bias, const double* start,
                         StripJoiner::Room out) const;
  bool needs_magnitudes(int64_t rows) const;

  const Contract& contract_;
  const MatmulTerms& terms_;
  SumRule rule_;
  bool is_measuring_;
  double depth_;
  int64_t columns_;
  const Tile& tile_;
  Traits of_rows_;
  Traits of_columns_;
};

}  // namespace ulpgate
