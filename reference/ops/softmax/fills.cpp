#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/groups.hpp"
#include "reference/ops/softmax/softmax.hpp"
#include "reference/witness.hpp"

namespace ulpgate {
namespace {

// A type of one byte holds the rows only nearer to the middle of its range.
Pattern within_range(Pattern pattern, DType dtype) {
  const DTypeInfo& type = info(dtype);
  pattern.scale = 2;
  pattern.offset = (type.lowest + type.max) / 2;
  pattern.varied_mean = type.is_float ? 8 : (type.max - type.lowest) / 4.5;
  return pattern;
}

// A masked start makes a running maximum meet -inf - -inf.
std::function<void(const View&, Random)> mask_rows(int64_t axis, int64_t n, int64_t earlier_rows,
                                                   bool whole_rows) {
  return [=](const View& src, Random random) {
    StripOf<float> masked;
    masked.fill(-INFINITY);
    patch_groups(src, {axis}, [&](const View& members, int64_t group, int64_t first) {
      // The limit is tightest where few terms are left.
      const int64_t turn = (earlier_rows + group + 2) % 4;
      const int64_t live = 1 + random.below(turn == 1 ? std::min<int64_t>(n, 8) : n, 2 * group);
      const int64_t count = whole_rows && turn == 0 ? n : n - live;
      const int64_t start = first + random.below(2, 2 * group + 1) * (n - count);
      for (int64_t done = 0; done < count; done += strip_length) {
        members.write(start + done, std::min(strip_length, count - done), masked.data());
      }
    });
  };
}

// The other powers are zero, and so leave the limit alone.
Recipe absorbed_recipe(const FillPlan& plan, int64_t axis, int64_t n) {
  const double ratio = Absorbed::ratio(plan.contract);
  const auto patch = [=](const View& src, Random random) {
    patch_groups(src, {axis}, [&](const View& members, int64_t group, int64_t first) {
      const Absorbed run(n, 256, random.fork(group));
      // A little under the half step, which exp's error must not carry them past.
      const double small = std::numbers::ln2 * std::ilogb(run.boost / ratio) - 0.1;
      for (int64_t i = 0; i < run.count; ++i) members.set(first + run.place(i), small);
      members.set(first + (run.stride > 0 ? 0 : n - 1), 0);
    });
  };
  const Tensor& tensor = plan.graph.input(plan.node, "src");
  return {.pattern = Pattern::constant(std::max(info(tensor.dtype).lowest, -1024.0)),
          .patch = patch,
          .draws = Absorbed::draws(tensor, n)};
}

}  // namespace

std::vector<std::string> softmax_fills(const Graph& graph, const Node& node) {
  const DTypeInfo& type = info(graph.input(node, "src").dtype);
  if (!type.is_float) return {"normal", "wide", "shifted"};
  if (!type.has_infinity) return {"normal", "wide", "shifted", "specials"};
  std::vector<std::string> fills{"normal", "wide",          "shifted",
                                 "masked", "near-overflow", "specials"};
  // In a shorter row, or a narrower dst, exp and the store may err by more than the sum would.
  const Tensor& dst = graph.dst(node);
  if (dst.dtype == DType::f32 && dst.dims[node.attrs.integer("axis")] >= 32)
    fills.emplace_back("absorbed");
  return fills;
}

double plan_softmax_fill(const FillPlan& plan) {
  const int64_t axis = plan.node.attrs.integer("axis");
  const Tensor& tensor = plan.graph.input(plan.node, "src");
  const int64_t n = tensor.dims[axis];
  if (Recipe* src = plan.free("src")) {
    if (plan.fill == "near-overflow" && plan.target > 1) {
      src->pattern = Pattern::normal(info(tensor.dtype).max / 16);
    }
    if (plan.fill == "wide") {
      const double lowest = std::max(info(tensor.dtype).lowest, -90.0);
      src->pattern = Pattern::uniform(lowest, lowest + 90);
    }
    if (plan.fill == "shifted") {
      src->pattern = Pattern::normal(4);
      src->pattern.varied_by = ~axis_set({axis});
      src->pattern.varied_mean = tensor.dtype == DType::f32 ? 4096 : 100;
      if (info(tensor.dtype).bytes == 1) src->pattern = within_range(src->pattern, tensor.dtype);
    }
    if (plan.fill == "absorbed") *src = absorbed_recipe(plan, axis, n);
    if (plan.fill == "masked") {
      const int64_t rows = tensor.count() / n;
      src->patch = mask_rows(axis, n, plan.draw * rows, plan.node.attrs.flag("inf_as_zero"));
      src->draws = ceil_div(4, rows);
    }
  }
  return 2 / static_cast<double>(n);
}

}  // namespace ulpgate
