#include "reference/ops/softmax/gradient.hpp"

#include <atomic>
#include <cmath>

#include "reference/groups.hpp"
#include "reference/math/exp.hpp"
#include "reference/math/sum_rule.hpp"
#include "reference/ops/eltwise/functions.hpp"
#include "reference/ops/shape_rules.hpp"
#include "reference/ops/sparse_fill.hpp"

namespace ulpgate {
namespace {

// Each group's one sum.
struct Totals {
  StripOf<double> sum;
  StripOf<double> error;
  StripOf<double> relief;   // What the noise lacks of that
  StripOf<double> special;  // The bound of the group's values that are not finite
};

// The sum is a dot product, or a plain sum, and is owed exactly where it can be. Its error reaches
// dst through the factor y or exp(y). y * dy - y * sum is legal, so the rest rounds at the size of
// either part. exp(y) errs as it does in the forward pass.
class Evaluator {
 public:
  Evaluator(const Context& context, const Node& node)
      : rule_(context),
        groups_(context.view(node, "fwd_dst"), {node.attrs.integer("axis")}),
        y_(groups_.framed(context.view(node, "fwd_dst"))),
        dy_(groups_.framed(context.view(node, "diff_dst"))),
        is_log_(is_logsoftmax(node)),
        keeps_nan_(context.contract.functions_keep_nan),
        exp_error_(2 * context.contract.factor_of("exp", exp_factor) * rule_.unit) {}

  const Groups& groups() const { return groups_; }

  void find_totals(const Bundle& bundle, Totals& totals) const {
    std::atomic<bool> has_subnormals = false;
    const std::vector<Summary> sums =
        is_log_ ? bundle.summarize(dy_) : summarize_products(bundle, infinity, has_subnormals);
    // A subnormal y may be read as zero, whatever its dy.
    const std::vector<Summary> flushed =
        has_subnormals ? summarize_products(bundle, rule_.underflow, has_subnormals)
                       : std::vector<Summary>();
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      const Summary& s = sums[lane];
      totals.sum[lane] = s.sum;
      totals.error[lane] = rule_.bound(s.nonzero, s.magnitude, s.grain) +
                           (flushed.empty() ? 0 : flushed[lane].magnitude);
      totals.relief[lane] = rule_.bound(s.nonzero, s.magnitude, s.grain) - rule_.shared_noise(s) -
                            rule_.underflow_bound(s.nonzero, s.grain);
      // What an infinite sum makes of a result depends on the formula.
      totals.special[lane] = std::isnan(s.sum) ? 0 : infinity;
    }
  }

  void send(const Bundle& bundle, const Totals& t, Sink& sink) const {
    bundle.for_each_piece([&](int64_t first, int64_t count) {
      NoisyStrip out;
      StripOf<double> y;
      y_.read(first, count, y.data());
      dy_.read(first, count, out.value.data());
      if (is_log_) {
        bundle.each(count, [&out, &y, &t, rule = rule_, exp_error = exp_error_,
                            keeps_nan = keeps_nan_](int64_t i, int64_t lane) {
          const double power = portable_exp(y[i]);
          const double sum = std::abs(t.sum[lane]);
          const double value = out.value[i] - power * t.sum[lane];
          const double relative = exp_error + rule.unit * (1 + 2 * smaller(std::abs(y[i]), 700));
          const double bound = power * (t.error[lane] + relative * sum) +
                               rule.unit * std::abs(value) + 2 * rule.underflow * (sum + 1);
          out.noise[i] = bound - power * t.relief[lane];
          const double of_group = t.special[lane];
          const double special = (std::isnan(y[i]) & keeps_nan) ? 0 : of_group;
          out.value[i] = value;
          out.bound[i] = is_finite(value)
                             ? rule.unless_overflow(smaller(bound, infinity), power * (sum + 1))
                             : special;
        });
      } else {
        bundle.each(count, [&out, &y, &t, rule = rule_](int64_t i, int64_t lane) {
          const double special = t.special[lane];
          const double parts = std::abs(out.value[i]) + std::abs(t.sum[lane]);
          const double value = y[i] * (out.value[i] - t.sum[lane]);
          const double bound = std::abs(y[i]) * (t.error[lane] + 3 * rule.unit * parts) +
                               rule.underflow * (parts + 3);
          out.noise[i] = bound - std::abs(y[i]) * t.relief[lane];
          out.value[i] = value;
          out.bound[i] = is_finite(value) ? rule.unless_overflow(smaller(bound, infinity),
                                                                 parts * larger(std::abs(y[i]), 1))
                                          : special;
        });
      }
      sink.take(first, count, out.estimates());
    });
  }

 private:
  // Of y * dy, leaving out each finite y of `below` or more.
  std::vector<Summary> summarize_products(const Bundle& bundle, double below,
                                          std::atomic<bool>& has_subnormals) const {
    return bundle.summarize_pieces([&](int64_t first, int64_t count, double* terms) {
      StripOf<double> y;
      y_.read(first, count, y.data());
      dy_.read(first, count, terms);
      run_widest([&, least = rule_.underflow] {
        int64_t subnormals = 0;
        for (int64_t i = 0; i < count; ++i) {
          const double size = std::abs(y[i]);
          const double product = terms[i] * y[i];
          terms[i] = ((size >= below) & (size < infinity)) ? 0 : product;
          subnormals += static_cast<int64_t>((size > 0) & (size < least));
        }
        if (subnormals > 0) has_subnormals = true;
      });
    });
  }

  SumRule rule_;
  Groups groups_;
  View y_;
  View dy_;
  bool is_log_;
  bool keeps_nan_;
  double exp_error_;
};

}  // namespace

SoftmaxGradient::SoftmaxGradient()
    : Op({.name = "softmax_bwd",
          .inputs = {"fwd_dst", "diff_dst"},
          .outputs = {"dst"},
          .attrs = {{"alg", AttrSpec::Type::word, "softmax", {"softmax", "logsoftmax"}},
                    {"axis", AttrSpec::Type::axis, "-1"}},
          .fills = {{"witness", "terms of +-1 and a large cancelling pair, whose sum is exact"},
                    {"wide", "the result of values from -90 to 0, which has every exponent"},
                    sparse_fill}}) {}

TensorType SoftmaxGradient::infer(const Graph& graph, const Node& node,
                                  std::string_view /*role*/) const {
  const Tensor& y = graph.input(node, "fwd_dst");
  require_shape(graph, node.inputs.back(), y.dims);
  require_differentiable(graph, node);
  return {y.dtype, y.dims};
}

Dims SoftmaxGradient::combined_axes(const Graph& /*graph*/, const Node& node,
                                    const Port& /*input*/) const {
  return {node.attrs.integer("axis")};
}

void SoftmaxGradient::evaluate(const Context& context, const Node& node,
                               std::span<Sink* const> sinks) const {
  const Evaluator evaluator(context, node);
  sinks[0]->open(evaluator.groups().order());
  evaluator.groups().for_each_bundle([&](const Bundle& bundle) {
    Totals totals;
    evaluator.find_totals(bundle, totals);
    evaluator.send(bundle, totals, *sinks[0]);
  });
}

const Op& softmax_bwd_op() {
  static const SoftmaxGradient op;
  return op;
}

}  // namespace ulpgate
