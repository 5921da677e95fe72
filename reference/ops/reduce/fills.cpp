#include <algorithm>
#include <cmath>

#include "core/float_math.hpp"
#include "reference/comb.hpp"
#include "reference/groups.hpp"
#include "reference/ops/reduce/fills.hpp"
#include "reference/witness.hpp"

namespace ulpgate {
namespace {

using Kind = Reduction::Kind;

// The sum's witness is exact. The mean's is judged by the general limit, about n * 2u * mean|x|,
// so it is made sparse, and its pair small, until that limit is well below one term's
// share. A norm has no cancellation, so a pair would only hide the other terms.
Recipe witness_recipe(const FillPlan& plan, const Reduction& reduction) {
  const int64_t n = reduction.terms;
  const bool is_sum = reduction.kind == Kind::sum;
  const double steps = static_cast<double>(std::min(n, plan.contract.longest_chain) + 8);
  const double room = 0.7 / (steps * plan.contract.addition_error());
  Witness witness(plan.contract, plan.graph.input(plan.node, "src").dtype, n,
                  is_sum ? 22 : std::ilogb(room / 8));
  if (!is_sum) {
    // A narrow dst must resolve one term, and a norm's terms do not cancel.
    const double resolved = std::ldexp(0.5, info(plan.graph.dst(plan.node).dtype).precision);
    const double most = reduction.kind == Kind::norm ? std::min(resolved, room / 2) : room * 0.75;
    witness.density = std::min(1.0, most / static_cast<double>(n));
  }
  const bool has_pair = reduction.kind != Kind::norm && n >= 3;
  if (reduction.kind == Kind::norm) witness.small = 1;
  const auto patch = [=](const View& src, Random random) {
    patch_groups(src, reduction.axes, [&](const View& members, int64_t group, int64_t first) {
      // Kernels lose terms at the ends, so these are never zero.
      for (const int64_t end : {first, first + n - 1}) {
        if (witness.density < 1) members.set(end, witness.small);
      }
      if (has_pair) set_pair(members, group, first, n, witness.pair, random);
    });
  };
  return {witness.pattern(), patch};
}

// The exponents reach as far as a power of the term stays in range, and so far below any eps.
Recipe single_recipe(const FillPlan& plan, const Reduction& reduction) {
  const bool must_fit_f16 = has_f16(plan.graph) || plan.contract.accumulator_range == DType::f16;
  const double reach = plan.graph.nodes.size() > 1 ? 3 : must_fit_f16 ? 14 : 80;
  const auto high = static_cast<int>(reach / (reduction.kind == Kind::norm ? reduction.p : 1));
  const int bits = info(plan.graph.input(plan.node, "src").dtype).precision;
  return single_term_recipe(reduction.axes, reduction.terms, bits, -high, high);
}

// The factors stay so near 1 that no order leaves the range, and a few have a full mantissa.
Recipe factors_recipe(const Reduction& reduction) {
  const int64_t n = reduction.terms;
  const double spread = n <= 4096 ? std::min(0.5, 8.0 / static_cast<double>(n)) : 0;
  const auto patch = [=](const View& src, Random random) {
    patch_groups(src, reduction.axes, [&](const View& members, int64_t group, int64_t first) {
      const Random stream = random.fork(group);
      for (int i = 0; i < 12 && n > 16; ++i) {
        const int64_t place = i < 2 ? i * (n - 1) : stream.below(n, i);
        members.set(first + place, (i % 2 == 0 ? 1.25 : 0.625) + stream.bits(i) * 0x1p-34);
      }
    });
  };
  return {Pattern::uniform(1 - spread, 1 + spread).with_random_sign(), patch};
}

// A start value of 0, or of a narrower type's lowest, wins over such data. The peak takes turns at
// the head, at the tail and in the body.
Recipe one_sided_recipe(const FillPlan& plan, const Reduction& reduction) {
  const int64_t n = reduction.terms;
  const bool is_wide = !has_f16(plan.graph) && plan.graph.nodes.size() == 1;
  const double unit = (reduction.kind == Kind::min ? 1 : -1) * (is_wide ? 0x1p100 : 1);
  const auto patch = [=](const View& src, Random random) {
    patch_groups(src, reduction.axes, [&](const View& members, int64_t group, int64_t first) {
      const Random stream = random.fork(group);
      const int64_t place = lone_place(n, 3, stream);
      members.set(first + place, unit * (1 + stream.bits(2) * 0x1p-33));
    });
  };
  return {Pattern::uniform(2 * unit, 4 * unit), patch};
}

// One group is all -inf for max, or inf for min, which a finite start value beats.
void add_infinite_group(const Reduction& reduction, Recipe& recipe) {
  const double value = reduction.kind == Kind::max ? -infinity : infinity;
  recipe.patch = [=, specials = recipe.patch](const View& src, Random random) {
    if (specials) specials(src, random);
    const int64_t groups = src.count() / reduction.terms;
    const int64_t chosen = random.below(std::max<int64_t>(groups, 4), -1);
    patch_groups(src, reduction.axes, [&](const View& members, int64_t group, int64_t first) {
      for (int64_t i = 0; group == chosen && i < reduction.terms; ++i)
        members.set(first + i, value);
    });
  };
}

// How many times the RMS of the terms the result is.
double gain(const Reduction& reduction, bool terms_cancel) {
  const auto n = static_cast<double>(reduction.terms);
  const double of_sum = terms_cancel ? std::sqrt(n) : n;
  if (reduction.kind == Kind::sum) return of_sum;
  if (reduction.kind == Kind::mean) return of_sum / n;
  return reduction.kind == Kind::norm ? std::pow(n, 1 / reduction.p) : 2;
}

// A long sum of terms that cancel lies within its limit of zero, and so would check nothing.
bool may_cancel(const Reduction& reduction) { return reduction.terms <= 4096; }

// Scales the terms for the result to reach the target, as far as src and the accumulator allow.
void steer(const FillPlan& plan, const Reduction& reduction) {
  const bool is_norm = reduction.kind == Kind::norm;
  const double p = is_norm ? reduction.p : 1;
  const double target =
      is_norm && !reduction.takes_root ? std::pow(plan.target, 1 / p) : plan.target;
  const double per_term = plan.contract.accumulator_max() / static_cast<double>(reduction.terms);
  const double most =
      std::min(info(plan.graph.input(plan.node, "src").dtype).max, std::pow(per_term, 1 / p));
  const double spread = std::min(target / gain(reduction, may_cancel(reduction)), most / 5);
  plan.set("src", Pattern::normal(spread, may_cancel(reduction) ? 0 : spread));
}

}  // namespace

// f32 adds terms of 10u times the large one exactly, while an accumulator three bits short errs by
// 6u or more at each step, always in one direction.
Recipe absorbed_recipe(const Reduction& reduction) {
  return {Pattern::constant(10 * 0x1p-24 * absorbing_term),
          [=](const View& src, Random /*random*/) {
            patch_groups(src, reduction.axes,
                         [&](const View& members, int64_t /*group*/, int64_t first) {
                           members.set(first, absorbing_term);
                         });
          }};
}

void Spread::write(const View& members, int64_t first, int64_t count) const {
  const auto n = static_cast<double>(count);
  const auto total_before = [*this, n, density = used / n, each = total / used](double place) {
    const double passed = larger(std::floor(place * density + phase), smaller(place, 1));
    return std::floor(smaller(passed, place < n ? used - 1 : used) * each + 0.5) * unit;
  };
  StripOf<double> terms;
  for (int64_t done = 0; done < count; done += strip_length) {
    const int64_t length = std::min(strip_length, count - done);
    simd_for(length, [&terms, total_before, start = static_cast<double>(done)](int64_t i) {
      const double place = start + static_cast<int32_t>(i);
      terms[i] = total_before(place + 1) - total_before(place);
    });
    members.write(first + done, length, terms.data());
  }
}

int64_t draws_for(int64_t groups, const FillPlan& plan, const Reduction& reduction) {
  return ceil_div(groups, plan.graph.input(plan.node, "src").count() / reduction.terms);
}

std::vector<std::string> reduce_fills(const Graph& graph, const Node& node) {
  if (is_coded_reduction(graph, node)) return coded_reduce_fills(graph, node);
  const Reduction reduction(graph, node);
  if (reduction.kind == Kind::product) return {"factors", "specials"};
  std::vector<std::string> fills{"witness", "single", "uniform", "near-overflow", "specials"};
  if (reduction.compares()) fills = {"one-sided", "normal", "specials"};
  if (needs_halfway(graph, node)) fills.emplace_back("halfway");
  if (reduction.compares()) return fills;
  // A mean has no exact witness.
  if (reduction.kind == Kind::mean)
    fills.emplace_back(graph.dst(node).dtype == DType::f32 ? "absorbed" : "near-tie");
  // In a long mean or norm, `witness` leaves most places zero.
  if (reduction.kind != Kind::sum && reduction.terms > 128) fills.emplace_back("comb");
  // Equal terms all round the same way, so a chain that is too long drifts most on them.
  if (reduction.terms > Contract().longest_chain) fills.emplace_back("constant");
  // Higher powers of tiny values underflow.
  if (reduction.kind != Kind::norm || (reduction.p <= 2 && reduction.takes_root))
    fills.emplace_back("tiny");
  return fills;
}

double plan_reduce_fill(const FillPlan& plan) {
  const Reduction reduction(plan.graph, plan.node);
  const bool is_product = reduction.kind == Kind::product;
  if (Recipe* src = plan.free("src")) {
    if (const auto coded = coded_reduce_recipe(plan, reduction)) {
      *src = *coded;
    } else if (plan.fill == "near-tie") {
      *src = near_tie_recipe(plan, reduction);
    } else if (plan.fill == "beside-tie") {
      *src = beside_tie_recipe(plan, reduction);
    } else if (plan.fill == "halfway") {
      *src = halfway_recipe(plan, reduction);
    } else if (plan.fill == "witness") {
      *src = witness_recipe(plan, reduction);
    } else if (plan.fill == "comb") {
      const Comb comb(plan, "src", reduction.axes, 32, 128);
      *src = comb.recipe(0, [](double uniform) { return 1 + uniform / 2; });
    } else if (plan.fill == "absorbed") {
      *src = absorbed_recipe(reduction);
    } else if (plan.fill == "single") {
      *src = single_recipe(plan, reduction);
    } else if (plan.fill == "one-sided") {
      *src = one_sided_recipe(plan, reduction);
    } else if (plan.fill == "factors" || (is_product && plan.target > 0)) {
      *src = factors_recipe(reduction);
    } else if (is_product && plan.fill == "specials") {
      src->pattern = factors_recipe(reduction).pattern;
    } else if (reduction.compares() && plan.fill == "specials") {
      add_infinite_group(reduction, *src);
    } else if (plan.target > 0) {
      steer(plan, reduction);
    }
  }
  const double result = plan.magnitude("src") * gain(reduction, may_cancel(reduction));
  if (reduction.kind == Kind::norm && !reduction.takes_root) return std::pow(result, reduction.p);
  return is_product ? 1 : result;
}

}  // namespace ulpgate
