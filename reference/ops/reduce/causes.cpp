#include "reference/ops/causes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "core/float_math.hpp"
#include "reference/ops/doubles.hpp"
#include "reference/ops/reduce/reduce.hpp"

namespace ulpgate {
namespace {

using Kind = Reduction::Kind;
using Row = std::vector<double>;

Row row_at(const Context& context, const Node& node, int64_t index) {
  const Dims at = coordinates_of(index, context.graph.dst(node).dims);
  return values_of(group_at(context.view(node, "src"), node.attrs.integers("axes"), at));
}

Predict from_row(const Context& context, const Node& node,
                 const std::function<double(Row)>& reduce) {
  return [&context, &node, reduce](std::string_view, int64_t index) {
    return Prediction{reduce(row_at(context, node, index))};
  };
}

std::vector<Hypothesis> of_mean(const Context& context, const Node& node, int64_t n) {
  const auto from_sum = [&](const std::function<double(double)>& finish) {
    return from_row(context, node, [=](const Row& row) { return finish(Miscount().sum(row)); });
  };
  std::vector<Hypothesis> list = reciprocal_hypotheses(std::to_string(n), [&](int bits) {
    return from_sum([=](double sum) { return divide_by_reciprocal(sum, n, bits); });
  });
  const DType dtype = context.graph.input(node, "src").dtype;
  list.push_back({{"narrow-intermediate",
                   fmt::format("the sum is stored as {} before it is divided", to_string(dtype))},
                  from_sum([=](double sum) { return round_to(dtype, sum) / n; })});
  for (const int64_t width : vector_widths) {
    const int64_t padded = round_up(n, width);
    list.push_back(
        {{"padding-counted", fmt::format("the mean of {} terms divides by {}", n, padded)},
         from_sum([=](double sum) { return sum / padded; })});
  }
  return list;
}

std::vector<Hypothesis> of_s16_sum(const Context& context, const Node& node, int64_t divisor) {
  const auto wrapped = [=](const Row& row) {
    const double sum = Miscount().sum(row);
    return (sum - 0x1p16 * std::floor(sum / 0x1p16 + 0.5)) / static_cast<double>(divisor);
  };
  const auto saturated = [=](const Row& row) {
    double sum = 0;
    for (const double x : row) sum = std::clamp<double>(sum + x, INT16_MIN, INT16_MAX);
    return sum / static_cast<double>(divisor);
  };
  return {
      {{"narrow-accumulator", "the sum wraps at 16 bits"}, from_row(context, node, wrapped)},
      {{"narrow-accumulator", "the sum saturates at 16 bits"}, from_row(context, node, saturated)}};
}

std::vector<Hypothesis> of_extreme(const Context& context, const Node& node, double sign) {
  const auto extreme = [sign](std::span<const double> row, double start) {
    double best = sign * start;
    for (const double x : row) best = std::isnan(best) ? best : larger(best, sign * x);
    return sign * best;
  };
  const auto peak_at_the_end = [&node, sign](std::span<const View> views) {
    View src = views[node.input("src").value()];
    set_all(src, 2);
    for (const int64_t axis : node.attrs.integers("axes"))
      src = src.sliced(axis, src.dims[axis] - 1, 1);
    set_all(src, 2 + 2 * sign);
  };
  const auto without_last = [=](const Row& row) {
    return extreme(std::span(row).first(row.size() - 1), -sign * infinity);
  };
  std::vector<Hypothesis> list{{.cause = {"lost-term", "the last element is left out"},
                                .predict = from_row(context, node, without_last),
                                .trigger = peak_at_the_end}};
  const double far = info(context.graph.input(node, "src").dtype).max;
  for (const double start : {0.0, -sign * far, -sign * info(DType::f32).max}) {
    const auto reduce = [=](const Row& row) { return extreme(row, start); };
    list.push_back({{"initial-value", fmt::format("the {} starts from {:.9g}, not from {}",
                                                  node.attrs.text("alg"), start, -sign * infinity)},
                    from_row(context, node, reduce)});
  }
  return list;
}

std::vector<Hypothesis> of_norm(const Context& context, const Node& node, const Reduction& norm) {
  std::vector<Hypothesis> list;
  for (const double p : {1.0, 2.0}) {
    const auto reduce = [=](const Row& row) {
      double sum = 0;
      for (const double x : row) sum += std::pow(std::abs(x), p);
      sum = norm.adds_eps ? sum + norm.eps : larger(norm.eps, sum);
      return norm.takes_root ? std::pow(sum, 1 / p) : sum;
    };
    list.push_back({{"attribute-ignored", fmt::format("p is taken as {}, not {}", p, norm.p)},
                    from_row(context, node, reduce)});
  }
  return list;
}

}  // namespace

std::vector<Hypothesis> reduce_hypotheses(const Context& context, const Node& node) {
  const Reduction reduction(context.graph, node);
  if (reduction.compares()) return of_extreme(context, node, reduction.kind == Kind::max ? 1 : -1);
  if (reduction.kind == Kind::norm) return of_norm(context, node, reduction);
  if (reduction.kind == Kind::product) return {};
  const bool is_mean = reduction.kind == Kind::mean;
  std::vector<Hypothesis> list;
  if (reduction.adds_integers) list = of_s16_sum(context, node, is_mean ? reduction.terms : 1);
  if (is_mean) {
    std::ranges::move(of_mean(context, node, reduction.terms), std::back_inserter(list));
  } else if (reduction.adds_integers) {
    list.push_back(integers_added_in_f32(
        context, node, from_row(context, node, [](const Row& row) { return Miscount().sum(row); }),
        [&](int64_t index) { return std::pair(row_at(context, node, index), 1.0); },
        {node.input("src").value()}));
  }
  return list;
}

std::optional<SumRig> reduce_rig(const Graph& graph, const Node& node) {
  const Reduction reduction(graph, node);
  if (reduction.kind != Kind::sum && reduction.kind != Kind::mean) return std::nullopt;
  const double divisor = reduction.kind == Kind::mean ? static_cast<double>(reduction.terms) : 1;
  return SumRig{.operands = {{"src", reduction.axes}},
                .terms = reduction.terms,
                .is_exact = reduction.kind == Kind::sum,
                .sum_of_result = [=](double result) { return result * divisor; },
                .miscounted =
                    [=](const Context& context, const Node& own, Miscount miscount) {
                      return from_row(context, own,
                                      [=](const Row& row) { return miscount.sum(row) / divisor; });
                    }};
}

}  // namespace ulpgate
