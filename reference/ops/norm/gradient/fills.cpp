#include <algorithm>
#include <cmath>

#include "reference/groups.hpp"
#include "reference/ops/norm/gradient/gradient.hpp"
#include "reference/ops/sparse_fill.hpp"
#include "reference/witness.hpp"

namespace ulpgate {
namespace {

// Gives each group's own mean and variance to those of the two views that are set.
void write_statistics(const View& src, const Dims& axes, bool is_rms,
                      const std::optional<View>& mean, const std::optional<View>& var) {
  const Groups groups(src, axes);
  const View walk = groups.framed(src);
  const auto by_lane = [&](const std::optional<View>& view) {
    return view ? std::optional(view->permuted(groups.kept_order()).coalesced()) : std::nullopt;
  };
  const std::optional<View> means = by_lane(mean);
  const std::optional<View> variances = by_lane(var);
  const auto n = static_cast<double>(groups.members());
  groups.for_each_bundle([&](const Bundle& bundle) {
    const std::vector<Summary> sums = bundle.summarize(walk);
    StripOf<double> centres;
    StripOf<double> spreads;
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      const double centre = is_rms ? 0 : sums[lane].sum / n;
      const double variance = larger(sums[lane].squares / n - centre * centre, 0);
      centres[lane] = std::isnan(centre) ? not_a_number : centre;
      spreads[lane] = is_finite(sums[lane].sum) ? variance : not_a_number;
    }
    if (means) means->write(bundle.first_group, bundle.width, centres.data());
    if (variances) variances->write(bundle.first_group, bundle.width, spreads.data());
  });
}

Recipe witness_recipe(const FillPlan& plan, const Dims& axes, int64_t n) {
  const Witness witness(plan.contract, plan.graph.input(plan.node, "diff_dst").dtype, n);
  if (n < 3) return {witness.pattern()};
  return {witness.pattern(), [=](const View& view, Random random) {
            patch_groups(view, axes, [&](const View& members, int64_t group, int64_t first) {
              set_pair(members, group, first, n, witness.pair, random);
            });
          }};
}

// Its sums leave f16's range, and stay well inside the accumulator's.
Pattern large_gradient(const FillPlan& plan, int64_t terms) {
  const double summable = plan.contract.accumulator_max() / 0x1p12 / static_cast<double>(terms);
  const double storable = std::min(info(plan.graph.input(plan.node, "diff_dst").dtype).max,
                                   info(plan.graph.dst(plan.node).dtype).max);
  const double size = std::min(summable, storable / 32);
  return Pattern::normal(size, size);
}

// Whether the node has a sum of some length that runs apart from diff_shift's, which is exact.
bool needs_absorbed(const NormGradientOp& op, const Dims& dims, const Node& node) {
  const auto is_unseen = [&](const Dims& axes) {
    const bool is_shown = node.output("diff_shift") && axes == op.parameter_axes(dims, node);
    return !is_shown && count_along(dims, axes) >= Absorbed::fewest_terms;
  };
  return (!has_global_stats(node) && is_unseen(op.group_axes(dims, node))) ||
         (node.output("diff_scale") && is_unseen(op.parameter_axes(dims, node)));
}

}  // namespace

std::vector<std::string> NormGradientOp::standard_fills(const Graph& graph,
                                                        const Node& node) const {
  std::vector<std::string> fills{"varied"};
  if (!has_global_stats(node) || has_parameter_gradients(node))
    fills.insert(fills.end(), {std::string(signs_fill), "sparse"});
  if (node.output("diff_shift")) fills.emplace_back("witness");
  if (needs_absorbed(*this, graph.dst(node).dims, node)) fills.emplace_back("absorbed");
  // A larger eps shows beside any variance.
  if (eps_of(node) < 0x1p-5) fills.emplace_back("near-eps");
  fills.emplace_back("specials");
  return fills;
}

double NormGradientOp::plan_fill(const FillPlan& plan) const {
  const Node& node = plan.node;
  const Dims& dims = plan.graph.input(node, "src").dims;
  const Dims axes = group_axes(dims, node);
  const Dims shared = parameter_axes(dims, node);
  const auto count = [&](const Dims& along) { return count_along(dims, along); };
  const auto if_free = [&](std::string_view role) {
    return plan.free(role) != nullptr ? node.input(role) : std::nullopt;
  };
  const std::optional<TensorId> mean = if_free("mean");
  const std::optional<TensorId> var = if_free("var");

  // These fills are about diff_dst.
  FillPlan forward = plan;
  for (const std::string_view name : {"signs", "sparse", "witness", "near-overflow"}) {
    if (plan.fill == name) forward.fill = "varied";
  }
  forward_.plan_fill(forward);

  // Where the sums run two ways, the draws take them in turn.
  const bool has_two = !has_global_stats(node) && has_parameter_gradients(node) && axes != shared;
  const Dims& along = has_global_stats(node) || (has_two && plan.draw % 2 == 1) ? shared : axes;
  if (plan.fill == "absorbed")
    plan_absorbed_gradient(plan, axes, along == axes ? std::nullopt : std::optional(along));

  if (Recipe* mask = plan.free("mask");
      mask != nullptr && plan.fill != "constant" && plan.fill != "absorbed") {
    *mask = {Pattern::constant(1)};
    mask->pattern.density = 0.75;
  }
  if (Recipe* diff_dst = plan.free("diff_dst")) {
    if (plan.fill == "varied") diff_dst->pattern.varied_by = ~axis_set(axes);
    // Where diff_dst is zero, dst is the correction alone.
    if (plan.fill == signs_fill) {
      diff_dst->pattern = Pattern::constant(1).with_random_sign();
      diff_dst->pattern.density = 0.75;
    }
    if (plan.fill == "sparse") {
      *diff_dst = sparse_recipe(along, count(along));
    }
    if (has_two && (plan.fill == "sparse" || plan.fill == "absorbed")) diff_dst->draws *= 2;
    if (plan.fill == "witness") *diff_dst = witness_recipe(plan, shared, count(shared));
    if (plan.fill == "near-overflow" && plan.target > 1)
      diff_dst->pattern = large_gradient(plan, std::max(count(axes), count(shared)));
  }

  // A kernel may rely on these being the statistics of src.
  const TensorId src = node.input("src").value();
  const bool is_stored = plan.graph.tensors[src].kind == TensorKind::input;
  if (!has_global_stats(node) && is_stored && (mean || var)) {
    const auto derive = [=, rms = is_rms(node)](std::span<const View> views) {
      const auto view = [&](auto id) { return id ? std::optional(views[*id]) : std::nullopt; };
      write_statistics(views[src], axes, rms, view(mean), view(var));
    };
    plan.recipes[var ? *var : *mean].derive = derive;
  }
  return plan.magnitude("diff_dst") / plan.magnitude("src");
}

}  // namespace ulpgate
