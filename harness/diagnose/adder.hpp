#pragma once

#include <optional>
#include <vector>

#include "harness/run/program.hpp"
#include "reference/hypothesis.hpp"

namespace ulpgate {

struct Term {
  int64_t place;
  double value;
};

// Has a kernel add chosen terms, and measures its arithmetic by the results. The node that adds
// is the graph's last. Any before it decode its operands, and get scales of 1.
class Adder {
 public:
  // Reads element `focus` of the rig's result.
  Adder(Program& program, SumRig rig, int64_t focus = 0);

  int64_t terms() const { return rig_.terms; }
  size_t operands() const { return rig_.operands.size(); }
  // The first is the one best able to hold the terms.
  std::string_view operand_role(size_t operand) const { return rig_.operands[operand].role; }
  DType operand_type(size_t operand = 0) const;

  // Inputs on which every sum has these terms, in that operand, and zeros elsewhere. The other
  // operand holds `factor`.
  Values inputs(const std::vector<Term>& terms, double factor = 1, size_t operand = 0) const;
  double sum(const std::vector<Term>& terms, double factor = 1, size_t operand = 0) const;

  // The places of a large term, of a small one, and of the one that cancels the large one.
  struct Trio {
    int64_t large;
    int64_t small;
    int64_t cancelling;
  };
  // What is left of `units` times a small term that is 2^-gap of the large one, in such units.
  double remainder(Trio trio, int gap, double units = 1) const;
  // The widest gap that the operands can hold.
  int widest_gap() const;

  struct Accumulator {
    int bits;
    Trio trio;  // Where that showed
  };
  // Nothing if it holds `enough` bits, or if the kernel does not add well enough to tell.
  std::optional<Accumulator> accumulator_below(int enough) const;
  // Whether term `place` joins the first one only in a sum wider than that many bits.
  bool is_promoted_before(int64_t place, int bits) const;
  // Whether partial sums overflow where f16 does.
  bool accumulates_in_f16_range() const;

  // The significant bits of an operand that reach the sum.
  int operand_bits(size_t operand) const;
  // Whether an operand of a wider type overflows where f16 does.
  bool has_f16_range(size_t operand) const;
  // Whether the product of two operands of that many bits reaches the sum whole.
  bool keeps_products(int bits) const;

 private:
  // The exponents of the largest and the smallest normal term that the tests use.
  std::pair<int, int> exponents() const;
  bool splits_terms() const;
  double small_term(int gap) const;
  bool keeps_small(Trio trio, int gap) const;
  std::vector<Trio> trios() const;

  Program& program_;
  const Node& node_;
  SumRig rig_;
  int64_t focus_;
};

// The first of `low` to `high` for which `holds` is true, given that it is true from there on.
// `high` is not tried.
int64_t first_where(int64_t low, int64_t high, const std::function<bool(int64_t)>& holds);

}  // namespace ulpgate
