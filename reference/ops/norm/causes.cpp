#include <fmt/core.h>

#include <algorithm>

#include "core/float_math.hpp"
#include "reference/ops/norm/norm.hpp"

namespace ulpgate {
namespace {

enum class Eps : uint8_t { inside_root, outside_root, as_floor, ignored, in_output };
// Where 1 / sqrt(var + eps) comes from. The last two take it from the kernel's own dst.
enum class Factor : uint8_t { computed, nearly_right, one_pass };

// A norm, with each step that a kernel may get wrong.
struct Steps {
  Miscount miscount = {};
  bool miscounts_once = false;  // Not for each pooled index
  int64_t padding = 0;
  bool padding_deviates = false;  // Its zeros join the variance too
  int64_t lost_degrees = 0;
  int reciprocal_bits = 0;
  bool always_centres = false;
  bool ignores_given = false;
  Eps eps = Eps::inside_root;
  DType mean_type = DType::f64;
  DType normalised_type = DType::f64;
  Factor factor = Factor::computed;
};

// The group of one element of an output.
class Group {
 public:
  Group(const NormOp& op, const Context& context, const Node& node, const Steps& steps,
        std::string_view role, int64_t index)
      : op_(op),
        context_(context),
        node_(node),
        steps_(steps),
        dims_(context.view(node, "src").dims),
        norm_(op.shape(dims_, node)),
        at_(dims_.size()),
        eps_(eps_of(node)) {
    const Dims own = op.axes_of(role, dims_, node);
    const Dims coordinates = coordinates_of(index, op.dims_of(role, dims_, node));
    for (size_t i = 0; i < own.size(); ++i) at_[own[i]] = coordinates[i] * pool_of(role, own[i]);
    row_ = values_of(members_of(context.view(node, "src")));
    if (node.input("var") && !steps.ignores_given) {
      mean_ = input("mean", 0);
      var_ = input("var", 0);
    } else {
      measure();
    }
  }

  Prediction predict(std::string_view role) const {
    if (role == "mean") return {mean_};
    if (role == "var") return {var_ + (steps_.eps == Eps::in_output ? eps_ : 0), var_slack()};
    const double centred = input("src", 0) - round_to(steps_.mean_type, mean_);
    const Prediction inverse = factor();
    const double scale = input("scale", 1);
    return {round_to(steps_.normalised_type, centred * inverse.value) * scale + input("shift", 0),
            is_finite(inverse.slack) ? std::abs(centred * scale) * inverse.slack : infinity};
  }

 private:
  // How many of src's indices along the axis go into one of this tensor's.
  int64_t pool_of(std::string_view role, int64_t axis) const {
    return axis == norm_.pooled_axis && (role == "mean" || role == "var") ? norm_.pool : 1;
  }

  // The group's part of a view of src's shape.
  View members_of(const View& view) const {
    Dims at = at_;
    if (norm_.is_pooled())
      at.insert(at.begin() + norm_.pooled_axis, at[norm_.pooled_axis] / norm_.pool);
    return group_at(norm_.cut(view), norm_.cut_axes(), at);
  }

  double input(std::string_view role, double absent) const {
    if (!node_.input(role)) return absent;
    int64_t index = 0;
    for (const int64_t axis : op_.axes_of(role, dims_, node_))
      index = (index * dims_[axis] + at_[axis]) / pool_of(role, axis);
    return context_.view(node_, role).get(index);
  }

  // That of scale or shift which goes with a member.
  double parameter(std::string_view role, double absent, int64_t member) const {
    if (!node_.input(role)) return absent;
    return members_of(op_.aligned(role, context_.view(node_, role), dims_, node_)).get(member);
  }

  // A kernel may loop over each pooled index in turn, and miscount in each.
  double sum_of(std::span<const double> terms) const {
    const size_t run = row_.size() / (steps_.miscounts_once ? 1 : norm_.pool);
    double sum = 0;
    for (size_t first = 0; first < row_.size(); first += run) {
      sum += steps_.miscount.sum(
          terms.subspan(first, first + run < row_.size() ? run : std::dynamic_extent));
    }
    return sum;
  }

  void measure() {
    const auto divide = [&](double sum, int64_t less) {
      const auto n = static_cast<double>(std::ssize(row_) + steps_.padding - less);
      const int bits = steps_.reciprocal_bits;
      return bits > 0 ? divide_by_reciprocal(sum, n, bits) : sum / n;
    };
    if (!is_rms(node_) || steps_.always_centres) mean_ = divide(sum_of(row_), 0);
    std::vector<double> squares = row_;
    if (steps_.padding_deviates) squares.resize(row_.size() + steps_.padding);
    for (double& x : squares) x = (x - mean_) * (x - mean_);
    var_ = divide(sum_of(squares), steps_.lost_degrees);
  }

  // E[x^2] - E[x]^2 errs as the sum of the squares does.
  double var_slack() const {
    if (steps_.factor != Factor::one_pass) return 0;
    const auto steps = static_cast<double>(row_.size() + 4);
    return 2 * steps * context_.contract.addition_error() * mean_ * mean_;
  }

  Prediction factor() const {
    if (steps_.eps == Eps::outside_root) return {1 / (std::sqrt(var_) + eps_)};
    if (steps_.eps == Eps::as_floor) return {1 / std::sqrt(larger(eps_, var_))};
    if (steps_.eps == Eps::ignored) return {1 / std::sqrt(var_)};
    const double due = 1 / std::sqrt(var_ + eps_);
    if (steps_.factor == Factor::computed) return {due};
    const Prediction shown = shown_factor();
    if (steps_.factor == Factor::nearly_right)
      return std::abs(shown.value / due - 1) < 0x1p-7 ? shown : Prediction{due};
    if (!is_finite(shown.value)) return {due, var_slack() > var_ ? infinity : 0};
    const double shown_var = 1 / (shown.value * shown.value) - eps_;
    return std::abs(shown_var - var_) <= var_slack() ? shown : Prediction{due};
  }

  // By the member that lies farthest from the mean.
  Prediction shown_factor() const {
    const auto distance = [&](double x) { return std::abs(x - mean_); };
    const int64_t farthest = std::ranges::max_element(row_, {}, distance) - row_.begin();
    const View& dst = context_.views[node_.dst()];
    const double got = members_of(dst).get(farthest);
    const double lever = (row_[farthest] - mean_) * parameter("scale", 1, farthest);
    const double factor = (got - parameter("shift", 0, farthest)) / lever;
    const double mean_error = 4 * context_.contract.unit() * std::abs(mean_ * factor);
    return {factor,
            Grid(dst.dtype).gap(got) / std::abs(lever) + mean_error / distance(row_[farthest])};
  }

  const NormOp& op_;
  const Context& context_;
  const Node& node_;
  const Steps& steps_;
  Dims dims_;
  NormShape norm_;
  Dims at_;
  double eps_;
  std::vector<double> row_;
  double mean_ = 0;
  double var_ = 0;
};

Predict predictor(const NormOp& op, const Context& context, const Node& node, const Steps& steps) {
  return [&op, &context, &node, steps](std::string_view role, int64_t index) {
    return Group(op, context, node, steps, role, index).predict(role);
  };
}

// Moving a group changes no variance, but leaves nothing to cancel.
void centre_groups(const View& src, const NormShape& norm) {
  norm.patch(src, [n = norm.members(src.dims)](const View& members, int64_t, int64_t first) {
    std::vector<double> row(n);
    members.read(first, n, row.data());
    const double pivot = round_to(members.dtype, Miscount().sum(row) / static_cast<double>(n));
    for (double& x : row) x -= is_finite(pivot) ? pivot : 0;
    members.write(first, n, row.data());
  });
}

// Moves each group until rounding its mean to `dtype` changes next to nothing.
void move_means_onto(DType dtype, const View& src, const NormShape& norm) {
  norm.patch(src, [=, n = norm.members(src.dims)](const View& members, int64_t, int64_t first) {
    std::vector<double> row(n);
    members.read(first, n, row.data());
    const double mean = Miscount().sum(row) / static_cast<double>(n);
    const double step = round_to(dtype, mean) - mean;
    for (double& x : row) x += is_finite(step) ? step : 0;
    members.write(first, n, row.data());
  });
}

}  // namespace

std::vector<Hypothesis> NormOp::hypotheses(const Context& context, const Node& node) const {
  const Dims& dims = context.graph.dst(node).dims;
  const NormShape norm = shape(dims, node);
  const int64_t n = norm.members(dims);
  std::vector<Hypothesis> list = reciprocal_hypotheses(std::to_string(n), [&](int bits) {
    return predictor(*this, context, node, {.reciprocal_bits = bits});
  });
  const auto add = [&](const char* code, const std::string& words, const Steps& steps) {
    list.push_back({{code, words}, predictor(*this, context, node, steps)});
  };
  if (norm.pool > 1) {
    add("lost-term", "the last term of each group is missing",
        {.miscount = {n - 1, n, 0}, .miscounts_once = true});
  }
  add("n-minus-1", "the variance divides by n - 1", {.lost_degrees = 1});
  add("misplaced-eps", "eps is not added", {.eps = Eps::ignored});
  add("misplaced-eps", "eps is added outside the root", {.eps = Eps::outside_root});
  add("misplaced-eps", "eps is a floor under the variance, not added", {.eps = Eps::as_floor});
  add("misplaced-eps", "the var output holds var + eps", {.eps = Eps::in_output});
  add("attribute-ignored", "an RMS norm subtracts the mean", {.always_centres = true});
  add("input-ignored", "the statistics are computed, though given", {.ignores_given = true});
  for (const int64_t width : vector_widths) {
    const int64_t padding = round_up(n, width) - n;
    const std::string words = fmt::format("statistics of {} terms divide by {}", n, n + padding);
    add("padding-counted", words, {.padding = padding});
    add("padding-counted", words, {.padding = padding, .padding_deviates = true});
  }
  for (const DType dtype : {DType::bf16, DType::f16}) {
    add("narrow-intermediate",
        fmt::format("the mean is rounded to {} before it is subtracted", to_string(dtype)),
        {.mean_type = dtype});
    // A long sum that drifts may end near such a mean by chance, and random inputs show neither.
    if (n > context.contract.longest_chain &&
        context.graph.input(node, "src").dtype == DType::f32) {
      list.back().cure = [=, src = *node.input("src")](std::span<const View> inputs) {
        move_means_onto(dtype, inputs[src], norm);
      };
    }
    add("narrow-intermediate",
        fmt::format("the normalised value is rounded to {} before scale and shift",
                    to_string(dtype)),
        {.normalised_type = dtype});
  }
  if (!is_rms(node) && !node.input("var")) {
    add("one-pass-variance",
        "the variance is computed in one pass, as E[x^2] - E[x]^2, and is right once the mean is "
        "taken out of src",
        {.factor = Factor::one_pass});
    list.back().cure = [norm, src = *node.input("src")](std::span<const View> inputs) {
      centre_groups(inputs[src], norm);
    };
  }
  // In a narrower dst, the rounding of one result would pass for such a factor.
  if (context.graph.dst(node).dtype == DType::f32) {
    add("inexact-factor",
        "each group is off by a factor of its own, so 1/sqrt(var + eps) is inexact",
        {.factor = Factor::nearly_right});
  }
  return list;
}

std::optional<SumRig> NormOp::sum_rig(const Graph& graph, const Node& node) const {
  if (node.input("var")) return std::nullopt;
  const Dims& dims = graph.dst(node).dims;
  const Dims axes = shape(dims, node).axes;
  const int64_t n = count_along(dims, axes);
  // Each pooled index gets the same terms, which leaves their mean as it is.
  return SumRig{.operands = {{"src", axes}},
                .terms = n,
                .result = node.output("mean") ? "mean" : "",
                .is_exact = false,
                .sum_of_result = [n](double mean) { return mean * static_cast<double>(n); },
                .miscounted =
                    [this](const Context& context, const Node& own, Miscount miscount) {
                      return predictor(*this, context, own, {.miscount = miscount});
                    }};
}

}  // namespace ulpgate
