#pragma once

#include <utility>
#include <vector>

#include "reference/recipe.hpp"

namespace ulpgate {

// The terms of a sum on which every legal algorithm is exact: +-1, and one cancelling pair that
// takes nearly all of the accumulator's bits. An accumulator that is too short drops the small
// terms while it holds half of the pair.
struct Witness {
  double small;    // The size of the ordinary terms
  double pair;     // The size of the cancelling two
  double density;  // The share of ordinary terms that are not zero

  // For sums of `terms` values of `dtype`, with the pair `bits` bits above the others at most.
  Witness(const Contract& contract, DType dtype, int64_t terms, int bits = 22);

  Pattern pattern() const;
};

// Zeros, but for one value in each group of `terms` along `axes`. It has `bits` significant bits
// and an exponent from `low` to `high`, so whatever cuts, clamps or flushes it shows in the result.
Recipe single_term_recipe(const Dims& axes, int64_t terms, int bits, int low, int high);

// One place out of `count`. One stream in `turns` gives the head, and one the tail.
int64_t lone_place(int64_t count, int64_t turns, Random stream);

// Two different places out of `count`, which is at least 2. Every fourth choice is the two ends, so
// that the pair is held for the whole sum.
std::pair<int64_t, int64_t> pair_places(int64_t count, int64_t choice, Random random);

// Writes `size` and its negative at two such places of a group, for patch_groups.
void set_pair(const View& members, int64_t group, int64_t first, int64_t count, double size,
              Random random);

// Up to eight such pairs that share no place; none if `count` is below 3.
std::vector<std::pair<int64_t, int64_t>> witness_places(int64_t count, Random random);

}  // namespace ulpgate
