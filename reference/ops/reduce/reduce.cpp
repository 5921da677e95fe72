#include "reference/ops/reduce/reduce.hpp"
#include "reference/ops/causes.hpp"

#include <cfloat>

#include "core/error.hpp"
#include "reference/empty.hpp"
#include "reference/groups.hpp"
#include "reference/math/log.hpp"
#include "reference/math/sum_rule.hpp"

namespace ulpgate {
namespace {

using Kind = Reduction::Kind;

// The estimates of one bundle of groups.
struct Reducer {
  const Reduction& reduction;
  const Contract& contract;
  const SumRule& rule;
  bool is_whole;  // Whether src and dst are both integers
  const View& src;
  const Bundle& bundle;
  NoisyStrip& out;
  StripOf<double>& one_sided;  // Set for a mean only

  double terms() const { return static_cast<double>(reduction.terms); }

  void set(int64_t lane, double value, double bound) const {
    out.value[lane] = value;
    out.bound[lane] = settle_nonfinite(value, bound);
  }

  void sum() const {
    const std::vector<Summary> sums = bundle.summarize(src);
    simd_for(bundle.width, [&out = out, sums = sums.data(), rule = rule,
                            integers = reduction.adds_integers ? 1.0 : 0.0](int64_t lane) {
      const Summary s = sums[lane];
      const double exact = SumRule::fits_s32(s.magnitude) ? 0 : infinity;
      const double rounded = rule.bound(s.nonzero, s.magnitude, s.grain);
      out.value[lane] = s.sum;
      out.bound[lane] = settle_nonfinite(s.sum, integers > 0 ? exact : rounded);
      out.noise[lane] = integers > 0 ? 0 : rule.noise(s) + rule.underflow_bound(s.nonzero, s.grain);
    });
  }

  // From integers to integers, the terms are added before they are divided, though maybe in f32.
  // A division by a power of two is exact, even through its reciprocal.
  double whole_mean_bound(const Summary& s) const {
    const double n = terms();
    const double division = n == binade(n) ? 0 : 2 * contract.division_error();
    return (rule.bound(s.nonzero, s.magnitude, 1) + division * s.magnitude) / n;
  }

  // Other means are never owed exactly: a kernel may scale each term first, or keep a running mean.
  // The running mean after k terms is at most sum|x| / k, and its rounding error ends up weighted
  // by k / n, so n steps err no more than the additions of a plain sum. It turns an infinity into
  // NaN.
  void mean() const {
    const std::vector<Summary> sums = bundle.summarize(src);
    const double n = terms();
    const double relative = rule.relative(n) + 2 * contract.division_error();
    // After a lone term only a running mean rounds at all. Its errors are then independent, or it
    // truncates, which cannot make the result larger.
    const double lone = 4 * std::sqrt(n) * rule.addition + 2 * contract.division_error();
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      const Summary& s = sums[lane];
      const double underflow = rule.underflow_bound(s.nonzero, s.grain * rule.unit / n);
      const double bound =
          is_whole ? whole_mean_bound(s)
                   : rule.unless_overflow(relative * s.magnitude / n + underflow, s.magnitude);
      const bool may_wrap = reduction.adds_integers && !SumRule::fits_s32(s.magnitude);
      set(lane, s.sum / n, is_finite(s.sum) && !may_wrap ? bound : infinity);
      // A running mean rounds at every step, zeros included.
      Summary every = s;
      every.nonzero = n;
      out.noise[lane] =
          (rule.noise(every) + 2 * contract.division_error() * std::abs(s.sum)) / n + underflow;
      const double excess = s.nonzero == 1 ? lone * s.magnitude / n + underflow : infinity;
      one_sided[lane] = std::copysign(excess, s.sum);
    }
  }

  void extreme(double sign) const {
    const std::vector<double> largest = bundle.fold(
        src, [sign](double x) { return sign * x; },
        [](double a, double b) { return std::isnan(a) ? a : larger(a, b); });
    const double flushed = contract.may_flush(src.dtype) ? info(src.dtype).min_normal : 0;
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      const double size = std::abs(largest[lane]);
      // If all subnormals count as zero, then any of them may win.
      const double bound = size < flushed ? 2 * flushed : 0;
      out.value[lane] = sign * largest[lane];
      out.bound[lane] = std::isnan(size) && !contract.functions_keep_nan ? infinity : bound;
    }
  }

  // Only a multiplication of two factors that are not powers of two rounds. In any order, partial
  // products lie between the product of the small factors and that of the large ones.
  void product() const {
    const auto is_plain = [](double x) { return is_finite(x) & (x != 0); };
    const std::multiplies<> times;
    const auto value = bundle.fold(src, [](double x) { return x; }, times);
    const auto high =
        bundle.fold(src, [=](double x) { return is_plain(x) ? larger(std::abs(x), 1) : 1; }, times);
    const auto low = bundle.fold(
        src, [=](double x) { return is_plain(x) ? smaller(std::abs(x), 1) : 1; }, times);
    const auto inexact = bundle.fold(
        src, [](double x) { return std::abs(x) == binade(x) ? 0.0 : 1.0; }, std::plus<>());
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      const double relative = std::expm1(larger(inexact[lane] - 1, 0) * rule.addition);
      const bool may_underflow = low[lane] < 2 * info(contract.accumulator_range).min_normal;
      double bound = is_finite(value[lane]) ? relative * std::abs(value[lane]) : 0;
      if (may_underflow)
        bound += is_finite(value[lane]) ? terms() * rule.underflow * high[lane] : infinity;
      set(lane, value[lane], bound);
      const bool may_wrap = reduction.adds_integers && !SumRule::fits_s32(high[lane]);
      // fp64 may have underflowed too, and then made NaN of an infinity.
      const bool is_lost = low[lane] == 0 && std::isnan(value[lane]);
      if (may_wrap || is_lost || high[lane] * (1 + relative) > rule.max) out.bound[lane] = infinity;
    }
  }

  std::vector<Summary> summarize_powers() const {
    const double p = reduction.p;
    if (p == 1) return bundle.summarize(src, [](double x, int64_t) { return std::abs(x); });
    if (p == 2) return bundle.summarize(src, [](double x, int64_t) { return x * x; });
    return bundle.summarize(src, [p](double x, int64_t) { return std::pow(std::abs(x), p); });
  }

  // pow is allowed 8 ULPs, and a relative u * |ln y| for the rounding of its exponent's product.
  static double power_error(double unit, double y) {
    const double exponent = std::abs(portable_log(y));
    return unit * (16 + (is_finite(exponent) ? 2 * exponent : 0));
  }

  // The root is monotonic and concave, so the lower end of the sum's interval moves it most.
  template <class Root>
  void take_roots(Root root) const {
    simd_for(bundle.width, [&out = out, root, unit = rule.unit](int64_t lane) {
      const double value = out.value[lane];
      const double bound = out.bound[lane];
      const double rooted = root(value);
      const double moved =
          larger(rooted - root(larger(value - bound, 0)), root(value + bound) - rooted);
      const double widened = moved + power_error(unit, rooted) * rooted;
      out.noise[lane] = (bound > 0 ? moved * smaller(out.noise[lane] / bound, 1) : 0) +
                        power_error(unit, rooted) * rooted;
      out.value[lane] = rooted;
      out.bound[lane] = (is_finite(value) & is_finite(bound)) ? widened : bound;
    });
  }

  void norm() const {
    const std::vector<Summary> sums = summarize_powers();
    const double p = reduction.p;
    const double eps = reduction.eps;
    simd_for(bundle.width, [&out = out, sums = sums.data(), rule = rule, p, eps,
                            added = reduction.adds_eps ? eps : 0,
                            least = reduction.adds_eps ? -infinity : eps](int64_t lane) {
      const Summary s = sums[lane];
      const double of_sum = rule.bound(s.nonzero, s.magnitude, p == 1 ? s.grain : 0);
      const double of_powers = power_error(rule.unit, s.largest) * s.magnitude;
      // eps may be where the sum starts.
      const double of_eps =
          rule.bound(s.nonzero + 1, s.magnitude + std::abs(eps), smaller(s.grain, grain_of(eps)));
      out.value[lane] = larger(least, s.sum + added);
      const double others = (p != 1 ? of_powers : 0) + (added != 0 ? of_eps : 0);
      out.bound[lane] = of_sum + others;
      out.noise[lane] = rule.noise(s) + rule.underflow_bound(s.nonzero, 0) + others;
    });
    if (reduction.takes_root && p == 2) {
      take_roots([](double x) { return std::sqrt(x); });
    } else if (reduction.takes_root && p != 1) {
      take_roots([p](double x) { return std::pow(x, 1 / p); });
    }
    const bool may_lose_nan = !reduction.adds_eps && !contract.functions_keep_nan;
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      set(lane, out.value[lane], out.bound[lane]);
      if (may_lose_nan && std::isnan(out.value[lane])) out.bound[lane] = infinity;
    }
  }

  void run() const {
    switch (reduction.kind) {
      case Kind::sum:
        return sum();
      case Kind::mean:
        return mean();
      case Kind::max:
        return extreme(1);
      case Kind::min:
        return extreme(-1);
      case Kind::product:
        return product();
      case Kind::norm:
        return norm();
    }
  }
};

class Reduce : public Op {
 public:
  Reduce()
      : Op({.name = "reduce",
            .inputs = {"src"},
            .outputs = {"dst"},
            .attrs = {{"alg",
                       AttrSpec::Type::word,
                       "sum",
                       {"sum", "mean", "max", "min", "mul", "norm_lp_max", "norm_lp_sum",
                        "norm_lp_power_p_max", "norm_lp_power_p_sum"}},
                      {"axes", AttrSpec::Type::axes},
                      {"p", AttrSpec::Type::real, "2"},
                      {"eps", AttrSpec::Type::real, "0"}},
            .fills = {{"witness", "terms of +-1 and a cancelling pair that fills the accumulator"},
                      {"single", "one term per output, with a full mantissa"},
                      {"absorbed", "one large term, then terms that a short accumulator misses"},
                      {"one-signed", "whole numbers in the upper half of the range"},
                      {"near-tie",
                       "means just beside a tie of dst, which a small error rounds the other way"},
                      {"beside-tie", "means on a tie of dst, or half of one term's share from it"},
                      {"halfway", "results midway between two of dst's values"},
                      {"overshoot",
                       "whole sums just past a power of two, and long runs that cancel"},
                      {"factors", "values near +-1, whose product stays in range"},
                      {"one-sided", "far below zero for max and above for min, with one peak"},
                      {"comb", "few positive terms, whose places rotate until each has had one",
                       false, OwnFill::Steered::if_standard}},
            .traits = {.takes_target = true}}) {}

  TensorType infer(const Graph& graph, const Node& node, std::string_view /*role*/) const override {
    const Reduction reduction(graph, node);
    if (reduction.kind == Kind::norm && !(reduction.p >= 1 && reduction.p <= FLT_MAX)) {
      throw Unsupported("a norm needs a finite p of at least 1");
    }
    const Tensor& src = graph.input(node, "src");
    Dims dims = src.dims;
    for (const int64_t axis : reduction.axes) dims[axis] = 1;
    return {src.dtype, dims};
  }

  Dims combined_axes(const Graph& /*graph*/, const Node& node,
                     const Port& /*input*/) const override {
    return node.attrs.integers("axes");
  }

  void evaluate(const Context& context, const Node& node,
                std::span<Sink* const> sinks) const override {
    const Reduction reduction(context.graph, node);
    const SumRule rule(context);
    const bool is_whole = is_whole_reduction(context.graph, node);
    const Groups groups(context.view(node, "src"), reduction.axes);
    const View src = groups.framed(context.view(node, "src"));
    sinks[0]->open(groups.order());
    groups.for_each_bundle([&](const Bundle& bundle) {
      NoisyStrip out;
      StripOf<double> one_sided;
      Reducer{reduction, context.contract, rule, is_whole, src, bundle, out, one_sided}.run();
      Estimates estimates = out.estimates();
      if (reduction.kind == Kind::mean) estimates.one_sided = one_sided.data();
      if (reduction.compares() || reduction.kind == Kind::product) estimates.noise = nullptr;
      sinks[0]->take(bundle.first_group, bundle.width, estimates);
    });
  }

  // Libraries agree only on the sum and the product of nothing.
  void evaluate_empty(const Context& context, const Node& node,
                      std::span<Sink* const> sinks) const override {
    const Kind kind = Reduction(context.graph, node).kind;
    const bool is_owed = kind == Kind::sum || kind == Kind::product;
    send_constant(context.graph.dst(node), kind == Kind::product ? 1 : 0, is_owed ? 0 : infinity,
                  *sinks[0]);
  }

  std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const override {
    return reduce_fills(graph, node);
  }
  double plan_fill(const FillPlan& plan) const override { return plan_reduce_fill(plan); }

  std::vector<Hypothesis> hypotheses(const Context& context, const Node& node) const override {
    return reduce_hypotheses(context, node);
  }
  std::optional<SumRig> sum_rig(const Graph& graph, const Node& node) const override {
    return reduce_rig(graph, node);
  }
};

Kind kind_of(const std::string& alg) {
  if (alg == "sum") return Kind::sum;
  if (alg == "mean") return Kind::mean;
  if (alg == "max") return Kind::max;
  if (alg == "min") return Kind::min;
  return alg == "mul" ? Kind::product : Kind::norm;
}

}  // namespace

Reduction::Reduction(const Graph& graph, const Node& node)
    : kind(kind_of(node.attrs.text("alg"))),
      axes(node.attrs.integers("axes")),
      terms(count_along(graph.input(node, "src").dims, axes)),
      p(static_cast<float>(node.attrs.real("p"))),
      eps(static_cast<float>(node.attrs.real("eps"))),
      adds_eps(node.attrs.text("alg").ends_with("sum")),
      takes_root(!node.attrs.text("alg").contains("power")),
      adds_integers(!info(graph.input(node, "src").dtype).is_float) {}

const Op& reduce_op() {
  static const Reduce op;
  return op;
}

}  // namespace ulpgate
