#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/float_math.hpp"
#include "reference/comb.hpp"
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

// Live scores have few bits, so that any type holds them on the way.
Recipe comb_recipe(const FillPlan& plan, int64_t axis) {
  // One lost term of n changes their sum by 1 / n, but a sum that they weigh by 1 / sqrt(n).
  const bool is_steered = plan.steering.elements > 0;
  const bool is_log = is_logsoftmax(plan.node);
  Comb comb(plan, "src", {axis}, 32, is_steered && !is_log ? 4096 : 512);
  // In a graph that is at the edge of the noise: of the log in a loss, and of bf16 weights in
  // attention. Fewer teeth take more draws.
  if (const Comb sparser(plan, "src", {axis}, 32, is_log ? 256 : 512);
      is_steered && sparser.is_affordable())
    comb = sparser;
  return comb.recipe(dead_score,
                     [](double uniform) { return std::floor(uniform * 128 - 64) / 128; });
}

// Each row is `pattern`, changed by score(old value, place).
Recipe by_place(const Pattern& pattern, int64_t stride, int64_t n,
                const std::function<double(double, int64_t)>& score) {
  return {pattern, [=](const View& src, Random /*random*/) {
            map_values(src, src,
                       [&](double old, int64_t index) { return score(old, index / stride % n); });
          }};
}

// Whatever the mask, the two or three scores at one edge of it share the weight. So a key too many
// or too few there changes the result wholly.
Recipe ramp_recipe(const Tensor& tensor, int64_t stride, int64_t n, double direction) {
  const double slope = direction * std::min(1.5, info(tensor.dtype).max / static_cast<double>(n));
  return by_place(Pattern::integers(-1, 1), stride, n, [=](double jitter, int64_t place) {
    const int64_t from_middle = place - n / 2;
    return slope * (static_cast<double>(from_middle) + jitter / 8);
  });
}

// Beside the first power, each other one is just under half a step of the 16-bit type. Further
// draws raise it, so that whole blocks of them are, for as long as they all come to a few steps.
Recipe sink_recipe(const FillPlan& plan, int64_t stride, int64_t n) {
  const double first = plan.steering.has_f16 ? 8.25 : 6.125;
  const double height = first + 1.375 * static_cast<double>(plan.draw);  // Four times the power
  Recipe recipe =
      by_place(Pattern::uniform(0, 0.5), stride, n,
               [height](double old, int64_t place) { return place == 0 ? height : old; });
  recipe.draws = std::clamp(std::ilogb(n) / 2 - 1, 1, 6);
  recipe.must_draw_all = true;
  return recipe;
}

// The first score wins. A kernel that folds a factor into a fused multiply-add keeps the rounding
// error of its product with the maximum, whose power must not overflow. So the scores go past 2^30
// only as powers of two, and past 2^24 only where that power need not fit f16.
Recipe sunken_recipe(const Tensor& tensor, const Steering& steering, int64_t stride, int64_t n) {
  const double depth = steering.has_f16 ? 0x1p24 : steering.is_exact ? 0x1p102 : 0x1p30;
  const double winner = -std::min(binade(info(tensor.dtype).max) / 4, depth);
  return by_place(Pattern::constant(winner), stride, n,
                  [loss = steering.is_exact ? 2 : 1.25](double old, int64_t place) {
                    return place == 0 ? old : loss * old;
                  });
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
  // In a shorter row, `normal` shows a lost term.
  if (dst.dims[node.attrs.integer("axis")] > 1024) fills.emplace_back("comb");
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
    if (plan.fill == "comb") *src = comb_recipe(plan, axis);
    const int64_t stride = row_major_strides(tensor.dims)[axis];
    if (plan.fill == "rising") *src = ramp_recipe(tensor, stride, n, 1);
    if (plan.fill == "falling") *src = ramp_recipe(tensor, stride, n, -1);
    if (plan.fill == "sunken") *src = sunken_recipe(tensor, plan.steering, stride, n);
    if (plan.fill == "sink") *src = sink_recipe(plan, stride, n);
    if (plan.fill == "masked") {
      const int64_t rows = tensor.count() / n;
      src->patch = mask_rows(axis, n, plan.draw * rows, plan.node.attrs.flag("inf_as_zero"));
      src->draws = ceil_div(4, rows);
    }
  }
  return 2 / static_cast<double>(n);
}

}  // namespace ulpgate
