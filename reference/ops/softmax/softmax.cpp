#include "reference/ops/softmax/softmax.hpp"

#include <algorithm>
#include <cmath>

#include "reference/groups.hpp"
#include "reference/math/exp.hpp"
#include "reference/math/log.hpp"
#include "reference/math/sum_rule.hpp"
#include "reference/op.hpp"
#include "reference/ops/causes.hpp"
#include "reference/ops/eltwise/functions.hpp"

namespace ulpgate {
namespace {

// Each group's maximum and sum of exp(x - max).
struct Totals {
  StripOf<double> max;
  StripOf<double> inverse_sum;
  StripOf<double> log_sum;
  StripOf<double> sum_error;  // Relative; also the absolute error that it gives log_sum
  StripOf<double> relief;     // What the noise lacks of sum_error
  // A fused kernel may scale x, or add log(sum) to the maximum, before it subtracts. So the noise
  // of an exponent has a rounding at the size of the maximum.
  StripOf<double> shifting;
  StripOf<double> special;  // The bound of the group's values that are not finite
};

// What it costs to keep exp(x - max), or x - max, in dst until the sum is known.
struct Keeping {
  double relative = 0;
  double absolute = 0;
  double max = infinity;

  // A relaxed kernel may do so where src and dst have the same narrow type.
  Keeping(const Graph& graph, const Node& node) {
    const DType dtype = graph.input(node, "src").dtype;
    const bool is_stored_so = graph.dst(node).dtype == dtype || graph.result().dtype == dtype;
    const DTypeInfo& type = info(dtype);
    if (node.attrs.text("acc_mode") == "strict" || !is_stored_so || !type.is_float ||
        dtype == DType::f32)
      return;
    relative = std::ldexp(1.0, -type.precision);
    absolute = type.least / 2;
    max = type.max;
  }
};

// exp(x - max) errs by exp's own 8 ULPs, and by |x - max| times the relative error of its
// argument: one rounding each for the difference, for log2(e) and for their product. In the sum,
// those errors average to at most ln(n) times as much, since sum(y * |ln y|) <= ln(n). A running
// maximum rescales the sum about ln(n) times too.
class Evaluator {
 public:
  Evaluator(const Context& context, const Node& node)
      : contract_(context.contract),
        rule_(context),
        keeping_(context.graph, node),
        groups_(context.view(node, "src"), {node.attrs.integer("axis")}),
        src_(groups_.framed(context.view(node, "src"))),
        is_log_(is_logsoftmax(node)),
        inf_as_zero_(node.attrs.flag("inf_as_zero")),
        exp_error_(2 * contract_.factor_of("exp", exp_factor) * rule_.unit),
        argument_error_(3 * rule_.unit),
        log_error_(contract_.factor_of("log", log_factor) * rule_.unit) {}

  const Groups& groups() const { return groups_; }

  void find_totals(const Bundle& bundle, Totals& totals) const {
    const std::vector<double> max = bundle.fold(
        src_, [](double x) { return x; },
        [](double a, double b) { return std::isnan(a) ? a : larger(a, b); });
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      totals.max[lane] = inf_as_zero_ && max[lane] == -infinity ? 0 : max[lane];
    }
    // A power far below the sum's last bit, even in fp64, changes nothing and is not counted.
    const std::vector<Summary> sums = bundle.summarize(src_, [&totals](double x, int64_t lane) {
      const double power = portable_exp(x - totals.max[lane]);
      return power < 0x1p-110 ? 0 : power;
    });
    simd_for(bundle.width, [&totals, sums = sums.data(), rule = rule_, keeping = keeping_,
                            per_term = exp_error_ + argument_error_, is_log = is_log_,
                            nan_bound = contract_.functions_keep_nan ? 0 : infinity](int64_t lane) {
      const double sum = sums[lane].sum;
      const double n = larger(sums[lane].nonzero, 1);
      const double log_n = portable_log(n);
      totals.inverse_sum[lane] = sum == 0 ? 0 : 1 / sum;
      totals.log_sum[lane] = portable_log(sum);
      const double of_powers = (1 + log_n) * per_term;
      totals.sum_error[lane] = rule.relative(n) + of_powers +
                               keeping.relative * (is_log ? log_n : 1) + n * keeping.absolute;
      const double expected = rule.noise(sums[lane]) * totals.inverse_sum[lane] + of_powers / 3;
      totals.shifting[lane] = rule.unit * std::abs(totals.max[lane]);
      totals.relief[lane] = rule.relative(n) + of_powers - expected;
      // inf - inf makes a NaN on the way, as a NaN input does.
      totals.special[lane] = std::isnan(sum) ? nan_bound : 0;
    });
  }

  void send_dst(const Bundle& bundle, const Totals& t, Sink& sink) const {
    const double own_error = exp_error_ + contract_.division_error() + keeping_.relative;
    const double floor = 2 * info(contract_.accumulator_range).min_normal + keeping_.absolute;
    bundle.for_each_piece([&](int64_t first, int64_t count) {
      NoisyStrip out;
      src_.read(first, count, out.value.data());
      if (is_log_) {
        bundle.each(count, [&out, &t, slip = argument_error_ + keeping_.relative,
                            log_error = log_error_, kept = keeping_.absolute,
                            max = smaller(rule_.max, keeping_.max)](int64_t i, int64_t lane) {
          const double below = out.value[i] - t.max[lane];
          const double special = t.special[lane];
          const double value = below - t.log_sum[lane];
          const double of_log = log_error * larger(t.log_sum[lane], 1);
          const double bound = t.sum_error[lane] + of_log + slip * std::abs(value) + kept;
          // Only inf_as_zero leaves a sum of 0.
          out.value[i] = t.inverse_sum[lane] == 0 ? 0 : value;
          out.bound[i] = is_finite(value) ? (-below > max ? infinity : bound) : special;
          // As for any function, the log's noise is a third of its bound.
          out.noise[i] = bound - t.relief[lane] - of_log * (2 / 3.0) + t.shifting[lane];
        });
      } else {
        bundle.each(
            count, [&out, &t, slip = argument_error_, own_error, floor](int64_t i, int64_t lane) {
              const double below = out.value[i] - t.max[lane];
              const double special = t.special[lane];
              const double value = portable_exp(below) * t.inverse_sum[lane];
              const double relative = t.sum_error[lane] + own_error - slip * larger(below, -700);
              out.value[i] = value;
              const double bound = relative * value + floor;
              out.bound[i] = is_finite(value) ? bound : special;
              // A result of 1 stays so, however its exponent is shifted.
              const double shifted =
                  smaller(t.shifting[lane], (1 - value) * larger(t.shifting[lane], 1));
              out.noise[i] = bound + (shifted - t.relief[lane]) * value;
            });
      }
      sink.take(first, count, out.estimates());
    });
  }

  void send_stats(const Bundle& bundle, const Totals& t, Sink& sink) const {
    NoisyStrip out;
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      const double value = t.max[lane] + t.log_sum[lane];
      const double bound = t.sum_error[lane] + log_error_ * larger(t.log_sum[lane], 1) +
                           argument_error_ * std::abs(t.max[lane]);
      out.value[lane] = value;
      out.noise[lane] = bound - t.relief[lane];
      // No definition says what the statistics of a row of -inf, or with +inf, are.
      const bool is_owed = std::isnan(t.max[lane]) && contract_.functions_keep_nan;
      out.bound[lane] = is_finite(value) ? bound : is_owed ? 0 : infinity;
    }
    sink.take(bundle.first_group, bundle.width, out.estimates());
  }

 private:
  const Contract& contract_;
  SumRule rule_;
  Keeping keeping_;
  Groups groups_;
  View src_;
  bool is_log_;
  bool inf_as_zero_;
  double exp_error_;
  double argument_error_;
  double log_error_;
};

constexpr auto always = OwnFill::Steered::always;

class Softmax : public Op {
 public:
  Softmax()
      : Op({.name = "softmax",
            .inputs = {"src"},
            .outputs = {"dst", "stats?"},
            .attrs = {{"alg", AttrSpec::Type::word, "softmax", {"softmax", "logsoftmax"}},
                      {"axis", AttrSpec::Type::axis, "-1"},
                      {"inf_as_zero", AttrSpec::Type::flag, "false"},
                      {"acc_mode", AttrSpec::Type::word, "strict", {"strict", "relaxed", "any"}}},
            .fills =
                {{"shifted", "rows far above and far below zero, where exp alone leaves the range",
                  true, always},
                 {"wide", "values from -90 to 0, for every exponent of the result"},
                 {"masked", "rows that start or end with a run of -inf"},
                 {"absorbed", "a peak, and powers that a short accumulator misses beside it"},
                 {"comb", "few live scores, whose places rotate until each has been live", false,
                  always},
                 {"rising", "scores that climb, so that the last visible one wins", false, always},
                 {"falling", "scores that fall, so that the first visible one wins", false, always},
                 {"sunken", "scores below any likely stand-in for minus infinity", false, always},
                 {"sink", "a first score beside which a 16-bit sum loses all others", false,
                  always}},
            .traits = {.saturates = true}}) {}

  TensorType infer(const Graph& graph, const Node& node, std::string_view role) const override {
    const Tensor& src = graph.input(node, "src");
    if (role == "dst") return {info(src.dtype).is_float ? src.dtype : DType::f32, src.dims};
    Dims dims = src.dims;
    dims[node.attrs.integer("axis")] = 1;
    return {DType::f32, dims};
  }

  Dims combined_axes(const Graph& /*graph*/, const Node& node,
                     const Port& /*input*/) const override {
    return {node.attrs.integer("axis")};
  }

  void evaluate(const Context& context, const Node& node,
                std::span<Sink* const> sinks) const override {
    const Evaluator evaluator(context, node);
    for (Sink* sink : sinks) sink->open(evaluator.groups().order());
    evaluator.groups().for_each_bundle([&](const Bundle& bundle) {
      Totals totals;
      evaluator.find_totals(bundle, totals);
      evaluator.send_dst(bundle, totals, *sinks[0]);
      if (sinks.size() > 1) evaluator.send_stats(bundle, totals, *sinks[1]);
    });
  }

  std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const override {
    return softmax_fills(graph, node);
  }
  double plan_fill(const FillPlan& plan) const override { return plan_softmax_fill(plan); }

  std::optional<Preimage> preimage(const Reach& reach) const override {
    if (is_logsoftmax(reach.node)) return std::nullopt;
    return by_formula(
        reach, "src", [](double y) { return larger(std::log(std::abs(y)), dead_score); }, false);
  }

  std::vector<Hypothesis> hypotheses(const Context& context, const Node& node) const override {
    return softmax_hypotheses(context, node);
  }
  std::optional<SumRig> sum_rig(const Graph& graph, const Node& node) const override {
    return softmax_rig(graph, node);
  }
};

}  // namespace

const Op& softmax_op() {
  static const Softmax op;
  return op;
}

}  // namespace ulpgate
