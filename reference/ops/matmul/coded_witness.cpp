#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/float_math.hpp"
#include "reference/groups.hpp"
#include "reference/ops/matmul/coded_product.hpp"
#include "reference/witness.hpp"

namespace ulpgate {
namespace {

using Places = std::vector<std::pair<int64_t, int64_t>>;

// One operand's part in a witness.
struct Share {
  const CodedFactor& of;
  double top;   // The largest code that is safe
  double unit;  // The size of the ordinary codes

  Share(const CodedFactor& operand, const Contract& contract)
      : of(operand),
        top(std::min(operand.top(), info(contract.operand_range).max / (2 * operand.gain()))),
        unit(operand.type().is_float
                 ? std::max(operand.type().min_normal, std::min(1.0, binade(top) * 0x1p-22))
                 : 1) {}

  // The largest power of two by which a code of `mantissa` units can grow.
  double headroom(double mantissa = 1) const {
    return std::max(binade(top / mantissa) / unit, 1.0);
  }
  bool has_mantissas() const { return of.type().is_float && of.type().precision >= 3; }
  Pattern ordinary() const {
    if (of.is_signed()) return Pattern::constant(unit).with_random_sign();
    return {Pattern::Draw::integer, unit, 0, 1, top >= 2 ? 2 : 1};
  }
};

class WitnessPlanner : CodedProduct {
 public:
  explicit WitnessPlanner(const FillPlan& plan) : CodedProduct(plan) {}

  // Small terms whose sum dst can show. `witness` adds large ones that cancel, and for ties
  // the sums are multiples of a half.
  double witness() const {
    const auto [a, b] = fit_units();
    const double step = step_of(a, b);
    // In floats, a zero point may be taken out after the sum, which then holds it twice over.
    const double offsets = offset_of(src_) + offset_of(wei_);
    const double span = is_exact_sum() ? s32_span : std::ldexp(1, plan_.contract.accumulator_bits);
    const double shown = window_.max / (step * (cancels() ? 3 : 4));
    const double most_terms =
        std::min({span / (16 + 8 * offsets), cancels() ? shown * shown : shown,
                  has_exact_scales() ? infinity : resolved_terms()});
    Recipe of_src{a.ordinary()};
    Recipe of_wei{b.ordinary()};
    // A zero in wei would still leave its zero point in the sum.
    Recipe& thinned = offset_of(wei_) > 0 ? of_src : of_wei;
    thinned.pattern.density = std::clamp(most_terms / terms_, 1 / terms_, 1.0);
    if (!has_exact_scales()) thinned.draws = std::lround(1 / thinned.pattern.density);
    if (plan_.fill == "odd-halves") {
      // An even number of halves would add up to a whole number. One result in eight then shows a
      // given wrong rule for ties.
      thinned.pattern.density = std::min(thinned.pattern.density, 0.75);
      thinned.draws = ceil_div(128, plan_.graph.dst(plan_.node).count());
    }
    if (plan_.fill == "witness" && depth_ >= 3 && cancels() && has_exact_scales()) {
      if (are_integers_) {
        add_many_pairs(span / 2, a, of_src, b, of_wei);
      } else {
        add_one_pair(span / 4, offsets, a, of_src, b, of_wei);
      }
    }
    src_.set(of_src);
    wei_.set(of_wei);
    Pattern bias = Pattern::integers(-7, 7);
    bias.scale = binade(step);
    plan_.set("bias", bias);
    return step * std::sqrt(std::min(most_terms, terms_));
  }

  // Each row of src picks the places of the small terms, and each column of wei their mantissa,
  // if its type has one.
  double absorbed() const {
    const auto [a, b] = fit_units();
    const double step = step_of(a, b);
    const bool columns_vary = b.has_mantissas();
    const bool rows_vary = !columns_vary && a.has_mantissas();
    const double ratio = Absorbed::ratio(plan_.contract);
    const double in_wei = std::min(b.headroom(columns_vary ? 1.75 : 1), ratio);
    const double in_src = std::min(a.headroom(rows_vary ? 1.75 : 1), ratio / in_wei);
    const double last_sign = src_.is_signed() ? -1 : wei_.is_signed() ? 1 : 0;
    const auto most = static_cast<int64_t>(std::clamp(window_.max / (2 * step), 1.0, 32.0));
    const double most_boost = std::clamp(binade(window_.max / (64 * step)), 1.0, a.headroom(1.75));
    const auto of_src = [=, depth = depth_, axis = src_.depth_axis, unit = a.unit](const View& view,
                                                                                   Random random) {
      patch_groups(view, {axis}, [&](const View& rows, int64_t row, int64_t first) {
        const Absorbed run(depth, most, random.fork(row));
        const double size = unit * (rows_vary ? run.mantissa : 1);
        const double small =
            (last_sign < 0 ? run.sign() : 1) * std::min(run.boost, most_boost) * size;
        for (int64_t i = 0; i < run.count; ++i) rows.set(first + run.place(i), small);
        if (run.cancels) rows.set(first + depth - 1, last_sign * in_src * size);
        rows.set(first, in_src * size);
      });
    };
    const auto of_wei = [=, depth = depth_, axis = wei_.depth_axis](const View& view, Random) {
      patch_groups(view, {axis}, [&](const View& columns, int64_t /*column*/, int64_t first) {
        const double large = in_wei * columns.get(first);
        columns.set(first + depth - 1, last_sign > 0 ? -large : large);
        columns.set(first, large);
      });
    };
    Pattern columns{Pattern::Draw::integer, b.unit / 4, 0, 4, columns_vary ? 7 : 4};
    columns.shared = 1U << wei_.depth_axis;
    src_.set({.pattern = Pattern::constant(0),
              .patch = of_src,
              .draws = Absorbed::draws(src_.codes(), depth_)});
    wei_.set({columns, of_wei});
    plan_.set("bias", Pattern::constant(0));
    return step * static_cast<double>(most);
  }

 private:
  // The size of an ordinary term.
  double step_of(const Share& a, const Share& b) const {
    return a.unit * b.unit * src_.gain() * wei_.gain();
  }

  // Sets the scales and the zero points, and finds the codes whose product dst just resolves.
  std::pair<Share, Share> fit_units() const {
    for (const CodedFactor* operand : {&src_, &wei_}) {
      operand->set_zero_points(!is_exact_sum());
      operand->set_exact_scales(1, shared_axes(*operand));
    }
    Share a(src_, plan_.contract);
    Share b(wei_, plan_.contract);
    const bool has_ties = wants_ties(plan_.fill);
    const double wanted = has_ties ? window_.step / 2 : window_.step;
    for (const CodedFactor* operand : {&wei_, &src_}) {
      if (!window_.is_small) break;
      operand->set_exact_scales(operand->gain() * std::max(wanted, 0x1p-8) / step_of(a, b),
                                shared_axes(*operand));
    }
    while (step_of(a, b) < wanted && std::max(a.headroom(), b.headroom()) > 4) {
      (a.headroom() > b.headroom() ? a : b).unit *= 2;
    }
    for (Share* share : {&a, &b}) {
      while (has_ties && window_.is_small && step_of(a, b) > wanted &&
             share->unit > share->of.type().least)
        share->unit /= 2;
    }
    return {a, b};
  }

  // Large terms cancel only under one scale.
  AxisSet shared_axes(const CodedFactor& operand) const {
    return plan_.fill == "group-scales" ? 0 : 1U << operand.depth_axis;
  }

  double offset_of(const CodedFactor& operand) const {
    return is_exact_sum() ? 0 : 2 * operand.largest_zero_point();
  }

  // How many equal terms leave the limit of an inexact sum below one of them.
  double resolved_terms() const {
    return std::min(std::sqrt(0.3 / plan_.contract.addition_error()),
                    std::ldexp(0.2, plan_.contract.operand_bits));
  }

  // Otherwise the sum is not exact, and large terms would only widen its limit.
  bool has_exact_scales() const {
    return src_.gain() == binade(src_.gain()) && wei_.gain() == binade(wei_.gain());
  }

  // The pair takes as much of the accumulator as the two types reach. Each row of src has it at one
  // of a few pairs of places, and cancelling ordinary terms at the others.
  void add_one_pair(double product, double offsets, const Share& a, Recipe& of_src, const Share& b,
                    Recipe& of_wei) const {
    const double in_wei =
        std::min(b.headroom(),
                 b.of.type().is_float ? product / std::min(a.headroom(), product) : product / 64);
    const double in_src = std::clamp(binade(product / (in_wei + offsets)), 1.0, a.headroom());
    Places places = witness_places(depth_, plan_.random);
    places.resize(std::min(places.size(), static_cast<size_t>(std::max(in_src / 8, 1.0))));
    const double src_sign = src_.is_signed() ? -1 : 1;
    of_src.patch = [=, axis = src_.depth_axis, unit = a.unit](const View& view, Random random) {
      patch_groups(view, {axis}, [&](const View& rows, int64_t row, int64_t first) {
        const int64_t chosen = random.below(std::ssize(places), row);
        for (int64_t i = 0; i < std::ssize(places); ++i) {
          const double size = i == chosen ? in_src * unit : unit;
          rows.set(first + places[i].first, size);
          rows.set(first + places[i].second, src_sign * size);
        }
      });
    };
    of_wei.patch = [=, axis = wei_.depth_axis, size = std::max(in_wei, 1.0) * b.unit,
                    is_signed = wei_.is_signed()](const View& view, Random random) {
      patch_groups(view, {axis}, [&](const View& columns, int64_t column, int64_t first) {
        const double value = is_signed && random.below(2, column) == 0 ? -size : size;
        for (const auto& [plus, minus] : places) {
          columns.set(first + plus, value);
          columns.set(first + minus, -src_sign * value);
        }
      });
    };
  }

  // The first terms are large and of one sign, and the last ones take them away again. Neighbours
  // at the head are apart at the tail, so what saturates on the way does not cancel.
  void add_many_pairs(double budget, const Share& a, Recipe& of_src, const Share& b,
                      Recipe& of_wei) const {
    const double each =
        2 * (a.top + offset_of(src_)) * (b.top + offset_of(wei_)) / (a.unit * b.unit);
    const auto pairs =
        static_cast<int64_t>(std::min({budget / each, std::max(terms_ / 3, 1.0), 256.0}));
    const auto patch = [&](const Share& share, bool negates) {
      return [=, depth = depth_, axis = share.of.depth_axis, unit = share.unit,
              top = static_cast<int64_t>(share.top / share.unit),
              is_signed = share.of.is_signed()](const View& view, Random random) {
        patch_groups(view, {axis}, [&](const View& members, int64_t group, int64_t first) {
          const Random stream = random.fork(group);
          const double size = is_signed && stream.below(2, -1) == 0 ? -unit : unit;
          StripOf<double> head;
          StripOf<double> tail;
          for (int64_t k = 0; k < pairs; ++k) {
            const int64_t drop = stream.bits(k) % (top / 2 + 1);
            head[k] = size * static_cast<double>(top - drop);
            tail[k % 2 == 0 ? k / 2 : (pairs + k) / 2] = negates ? -head[k] : head[k];
          }
          members.write(first, pairs, head.data());
          members.write(first + depth - pairs, pairs, tail.data());
        });
      };
    };
    if (pairs == 0) return;
    of_src.patch = patch(a, !wei_.is_signed());
    of_wei.patch = patch(b, wei_.is_signed());
  }
};

}  // namespace

double plan_coded_witness(const FillPlan& plan) { return WitnessPlanner(plan).witness(); }
double plan_coded_absorbed(const FillPlan& plan) { return WitnessPlanner(plan).absorbed(); }

}  // namespace ulpgate
