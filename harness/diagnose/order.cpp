#include "harness/diagnose/order.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/dims.hpp"

// Two huge terms that cancel swallow a small one, unless they meet before it joins either. Such
// questions reveal the tree of a sum.
namespace ulpgate {
namespace {

class Tree {
 public:
  Tree(const Adder& adder, int bits, int64_t terms)
      : adder_(adder), gap_(bits + 4), terms_(terms) {}

  // Whether terms a and b are added together before `other` joins them.
  bool meet_before(int64_t a, int64_t b, int64_t other) const {
    return std::max({a, b, other}) < terms_ && adder_.remainder({a, other, b}, gap_) == 1;
  }

  // The distance between the terms that one accumulator takes.
  int64_t lanes() const {
    for (const int64_t step : {2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256}) {
      if (meet_before(0, step, 1)) return step;
    }
    return 1;
  }

  // How many terms the first accumulator's chain spans, where it takes them `step` at a time.
  int64_t chain(int64_t step) const {
    const int64_t links = terms_ / step;
    const auto is_apart = [&](int64_t link) {
      return meet_before(link * step, (link + 1) * step, 0);
    };
    // The last link of a later chain meets its neighbour no sooner than term 0 does.
    const int64_t end = first_where(
        1, links - 1, [&](int64_t link) { return is_apart(link) || is_apart(link - 1); });
    return end == links - 1 ? terms_ : end * step;
  }

 private:
  const Adder& adder_;
  int gap_;
  int64_t terms_;
};

}  // namespace

bool is_compensated(const Adder& adder, int bits) {
  if (bits + 4 > adder.widest_gap()) return false;
  const Tree tree(adder, bits, adder.terms());
  constexpr int64_t count = 16;
  const double small = std::ldexp(1.0, 13 - bits);
  std::vector<Term> terms{{0, 0x1p15}, {count + 1, -0x1p15}};
  for (int64_t k = 1; k <= count; ++k) terms.push_back({k, small});
  // In any other order, small terms may meet one another first.
  for (int64_t k = 1; k <= count; ++k) {
    if (!tree.meet_before(0, k, k + 1)) return false;
  }
  return adder.sum(terms) >= count * small / 2;
}

std::string order_of_summation(const Adder& adder, int bits, int64_t n) {
  if (bits + 4 > adder.widest_gap()) return "hidden by the wide accumulator";
  const Tree tree(adder, bits, n);
  if (tree.meet_before(n - 1, 1, 0) && tree.meet_before(n - 1, n / 2, n / 2 - 1) &&
      tree.meet_before(n - 1, n - 2, n - 3) && tree.meet_before(2, 3, 1) &&
      tree.meet_before(1, 2, 0))
    return "serial, last term first";

  const int64_t lanes = tree.lanes();
  int64_t step = lanes;
  std::string words = lanes > 1 ? fmt::format("{} lanes", lanes) : "serial";
  if (lanes == 1 && !tree.meet_before(0, 1, 2)) {
    const int64_t most = std::min<int64_t>(n, 257);
    step = first_where(2, most, [&](int64_t other) { return tree.meet_before(0, 1, other); });
    if (step == most) return "not recognised";
    words = fmt::format("blocks of {} terms at once", step);
  }
  const int64_t chain = tree.chain(step);
  if (chain == n) return is_compensated(adder, bits) ? "serial, compensated" : words;
  const bool is_tree =
      tree.meet_before(2 * chain, 3 * chain, 0) || tree.meet_before(chain, 2 * chain, 0);
  if (chain == 2 && is_tree) return "pairwise";
  return fmt::format("{}, in chunks of {} that are added {}", words, chain,
                     is_tree ? "in a tree" : "in turn");
}

}  // namespace ulpgate
