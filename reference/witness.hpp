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

// For a sum that is never owed exactly. A large term comes first and its negative last, and between
// them lie small ones of 8u times its size. An accumulator that is three bits short loses each of
// those, where the limit allows 4u for each. Some stride puts them all into the large term's lane,
// and some mantissa puts that term at the foot of a binade, whatever factor a kernel gives it.
struct Absorbed {
  static constexpr int64_t fewest_terms = 8;  // In a shorter sum, the limit covers the loss
  static constexpr double most_boost = 32;

  int64_t first;  // The place of a small term
  int64_t stride;
  int64_t count;
  double mantissa;  // A factor of three bits for all terms
  double boost;     // Of the small terms: a much shorter accumulator then errs more on each
  bool cancels;     // Without the last term the limit is half as wide, but only f32 shows the loss

  // Up to `most` small terms, in a sum of `terms`.
  Absorbed(int64_t terms, int64_t most, Random stream);

  int64_t place(int64_t i) const { return first + i * stride; }
  // That of the small terms, which must not take the large one beside them into a finer binade.
  double sign() const { return stride > 0 ? 1 : -1; }
  // The large term over a small one.
  static double ratio(const Contract& contract);
  // How many draws it takes to meet each kind of run. Large tensors make do with the likely ones.
  static int64_t draws(const Tensor& tensor, int64_t terms);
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
