#include "reference/witness.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "reference/groups.hpp"

namespace ulpgate {

Witness::Witness(const Contract& contract, DType dtype, int64_t terms, int bits) {
  // The pair takes half of the accumulator's span, and the small terms at most a quarter.
  const int span_bits = contract.accumulator_bits;
  const bool must_fit_f16 = dtype == DType::f16 || contract.operand_range == DType::f16;
  small = must_fit_f16 ? 0x1p-7 : 1;
  pair = std::ldexp(small, std::clamp(bits, 0, span_bits - 2));
  density = std::min(1.0, std::ldexp(1.0, span_bits - 2) / static_cast<double>(terms));
}

Pattern Witness::pattern() const {
  Pattern signs = Pattern::constant(small).with_random_sign();
  signs.density = density;
  return signs;
}

Absorbed::Absorbed(int64_t terms, int64_t most, Random stream)
    : stride(int64_t{1} << stream.below(7, 0)),
      mantissa(1 + static_cast<double>(stream.below(4, 1)) / 4),
      boost(std::array<double, 6>{1, 1, 1, 1, 4, most_boost}.at(stream.below(6, 5))),
      cancels(stream.below(4, 2) != 0) {
  const int64_t room = std::max<int64_t>(terms - 2, 0);
  const int64_t fewest = most / (stream.below(2, 4) == 0 ? 2 : 8);
  while (stride > 1 && room / stride < fewest) stride /= 2;
  count = std::min(most, room / stride);
  // Some runs lie beside the last term, for a kernel that starts there.
  const bool is_reversed = cancels && stream.below(3, 3) == 0;
  first = is_reversed ? terms - 1 - stride : stride;
  if (is_reversed) stride = -stride;
}

double Absorbed::ratio(const Contract& contract) {
  return std::ldexp(1, contract.accumulator_bits - 3);
}

int64_t Absorbed::draws(const Tensor& tensor, int64_t terms) {
  return ceil_div(tensor.count() > 1 << 18 ? 32 : 256, tensor.count() / terms);
}

Recipe single_term_recipe(const Dims& axes, int64_t terms, int bits, int low, int high) {
  const auto place_terms = [=](const View& view, Random random) {
    patch_groups(view, axes, [&](const View& members, int64_t group, int64_t first) {
      const Random stream = random.fork(group);
      const int64_t place = lone_place(terms, 8, stream);
      // Some values are shorter, so that ties occur in a narrower dst.
      const int length = group % 4 == 3 ? 1 + static_cast<int>(stream.below(bits, 2)) : bits;
      const uint32_t mantissa = (stream.bits(3) | 1U << 31) >> (32 - length) | 1;
      const auto exponent = static_cast<int>(low + stream.below(high - low + 1, 4));
      const double sign = stream.below(2, 5) == 0 ? 1 : -1;
      members.set(first + place, sign * std::ldexp(mantissa, exponent - length + 1));
    });
  };
  return {Pattern::constant(0), place_terms};
}

int64_t lone_place(int64_t count, int64_t turns, Random stream) {
  const int64_t turn = stream.below(turns, 0);
  return turn < 2 ? turn * (count - 1) : stream.below(count, 1);
}

std::pair<int64_t, int64_t> pair_places(int64_t count, int64_t choice, Random random) {
  if (random.below(4, 3 * choice) == 0) return {0, count - 1};
  const int64_t first = random.below(count, 3 * choice + 1);
  return {first, (first + 1 + random.below(count - 1, 3 * choice + 2)) % count};
}

void set_pair(const View& members, int64_t group, int64_t first, int64_t count, double size,
              Random random) {
  const auto [plus, minus] = pair_places(count, group, random);
  members.set(first + plus, size);
  members.set(first + minus, -size);
}

std::vector<std::pair<int64_t, int64_t>> witness_places(int64_t count, Random random) {
  std::vector<std::pair<int64_t, int64_t>> places;
  for (int64_t choice = 0; choice < 8 && count >= 3 && choice <= count / 8; ++choice) {
    const auto pair = pair_places(count, choice, random);
    const auto overlaps = [&](const auto& other) {
      return pair.first == other.first || pair.first == other.second ||
             pair.second == other.first || pair.second == other.second;
    };
    if (std::none_of(places.begin(), places.end(), overlaps)) places.push_back(pair);
  }
  return places;
}

}  // namespace ulpgate
