#include "harness/diagnose/faulty_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "harness/diagnose/suspect.hpp"
#include "harness/verdict/keeper.hpp"
#include "reference/ops/norm/norm.hpp"
#include "reference/ops/softmax/softmax.hpp"

namespace ulpgate {
namespace {

using Row = std::span<double>;

void map_rows(const Context& context, const Node& node, int64_t axis,
              const std::function<void(Row)>& change) {
  const View& src = context.view(node, "src");
  Dims order = all_axes(src.dims.size());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  std::vector<double> values = values_of(src.permuted(order).coalesced());
  for (int64_t first = 0; first < src.count(); first += src.dims[axis])
    change(Row(values).subspan(first, src.dims[axis]));
  context.views[node.dst()].permuted(order).coalesced().write(0, src.count(), values.data());
}

Rerun::Step with_edited(const std::vector<std::string>& roles,
                        const std::function<void(const View&)>& edit) {
  return [=](Context context, const Node& node) {
    std::vector<View> views(context.views.begin(), context.views.end());
    Values copies;
    for (const auto& [role, id] : node.inputs) {
      if (!std::ranges::contains(roles, role)) continue;
      copies.push_back(std::make_shared<TensorData>(context.graph.tensors[id], views[id].dtype));
      copy(views[id], copies.back()->view());
      edit(views[id] = copies.back()->view());
    }
    context.views = views;
    evaluate_into_views(context, node);
  };
}

}  // namespace

double RowSum::of(std::span<const double> row) const {
  const auto end = row.end() - std::min(lost, std::ssize(row));
  if (accumulator == DType::f64) return std::reduce(row.begin(), end);
  return std::accumulate(row.begin(), end, 0.0,
                         [&](double sum, double x) { return round_to(accumulator, sum + x); });
}

Rerun::Step softmax_with(RowSum sum, SoftmaxFormula formula) {
  return [=](const Context& context, const Node& node) {
    std::vector<double> powers;
    map_rows(context, node, node.attrs.integer("axis"), [&](Row row) {
      const double max = formula == SoftmaxFormula::without_max ? 0 : std::ranges::max(row);
      powers.clear();
      for (const double x : row) powers.push_back(round_to(DType::f32, std::exp(x - max)));
      const double total = round_to(DType::f32, sum.of(powers));
      if (is_logsoftmax(node) && formula == SoftmaxFormula::log_of_quotient) {
        for (size_t i = 0; i < row.size(); ++i)
          row[i] = std::log(round_to(DType::f32, powers[i] / total));
      } else if (is_logsoftmax(node)) {
        for (const double log = std::log(total); double& x : row) x = x - max - log;
      } else {
        std::ranges::transform(powers, row.begin(), [=](double power) { return power / total; });
      }
    });
  };
}

Rerun::Step norm_with(NormSteps steps) {
  return [=](const Context& context, const Node& node) {
    const Dims& dims = context.graph.dst(node).dims;
    const auto parameter = [&](std::string_view role, double absent) {
      return node.input(role) ? values_of(context.view(node, role))
                              : std::vector(dims.back(), absent);
    };
    const std::vector<double> scale = parameter("scale", 1);
    const std::vector<double> shift = parameter("shift", 0);
    const auto n = static_cast<double>(dims.back());
    const double eps = eps_of(node);
    std::vector<double> squares(dims.back());
    map_rows(context, node, std::ssize(dims) - 1, [&](Row row) {
      const double mean = is_rms(node) ? 0 : steps.sum.of(row) / n;
      for (size_t i = 0; i < row.size(); ++i) squares[i] = (row[i] - mean) * (row[i] - mean);
      const double var = steps.sum.of(squares) / (n - steps.lost_degrees);
      const double root = steps.adds_eps_outside ? std::sqrt(var) + eps : std::sqrt(var + eps);
      for (size_t i = 0; i < row.size(); ++i) row[i] = (row[i] - mean) / root * scale[i] + shift[i];
    });
  };
}

Rerun::Step serial_product(DType accumulator) {
  return [grid = Grid(accumulator)](const Context& context, const Node& node) {
    const View& dst = context.views[node.dst()];
    const int64_t depth = context.view(node, "src").dims.back();
    const int64_t rows = dst.dims.end()[-2];
    const int64_t columns = dst.dims.back();
    const auto operand = [&](std::string_view role, int64_t from_end) {
      Dims dims = dst.dims;
      dims.end()[-from_end] = depth;
      return values_of(context.view(node, role).broadcast(dims).coalesced());
    };
    const std::vector<double> src = operand("src", 1);
    const std::vector<double> wei = operand("wei", 2);
    std::vector<double> sums(dst.count());
    for (int64_t row = 0; row < dst.count() / columns; ++row) {
      double* sum = &sums[row * columns];
      for (int64_t k = 0; k < depth; ++k) {
        const double* factors = &wei[(row / rows * depth + k) * columns];
        const double x = src[row * depth + k];
        for (int64_t i = 0; i < columns; ++i) sum[i] = grid.round(sum[i] + x * factors[i]);
      }
    }
    dst.write(0, dst.count(), sums.data());
  };
}

Rerun::Step with_eps(double eps) {
  return [=](const Context& context, Node node) {
    node.attrs.values["eps"] = fmt::format("{}", eps);
    evaluate_into_views(context, node);
  };
}

Rerun::Step with_changed(const std::vector<std::string>& roles,
                         const std::function<double(double)>& change) {
  return with_edited(roles, [=](const View& view) { change_each(view, change); });
}

Rerun::Step with_tail(int64_t axis, int64_t lost, double value) {
  return with_edited({"src"}, [=](const View& src) {
    change_each(src.sliced(axis, src.dims[axis] - lost, lost), [=](double) { return value; });
  });
}

}  // namespace ulpgate
