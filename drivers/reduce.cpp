#include "core/error.hpp"
#include "core/text.hpp"
#include "drivers/common/chain.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/common/options.hpp"
#include "drivers/common/smaller.hpp"

namespace ulpgate {
namespace {

Dims reduced_axes(const Dims& src, const Dims& dst) {
  Dims axes;
  Dims unit_axes;
  for (int64_t axis = 0; axis < std::ssize(dst); ++axis) {
    if (dst.size() != src.size() || (dst[axis] != src[axis] && dst[axis] != 1)) {
      throw InputError("{} does not reduce to {}: each extent must stay, or become 1",
                       to_string(src), to_string(dst));
    }
    if (dst[axis] == 1) (src[axis] == 1 ? unit_axes : axes).push_back(axis);
  }
  // A sweep that starts at a length of 1 still reduces.
  if (axes.empty() && !unit_axes.empty()) return {unit_axes.back()};
  if (axes.empty()) throw Unsupported("src and dst have the same shape, so nothing is reduced");
  return axes;
}

Graph build_reduce(const Problem& problem) {
  refuse_missing_attributes(problem);
  const std::vector<Dims> shapes = parse_shapes(problem, 2, 2);
  const std::string alg = algorithm_name(problem["alg"], "reduction_");
  Attrs attrs{{{"alg", alg}, {"axes", join(reduced_axes(shapes[0], shapes[1]), ",")}}};
  if (alg.starts_with("norm")) {
    if (parse_real(problem["p"]) < 1) throw Unsupported("a norm needs p >= 1");
    attrs.values.insert({{"p", problem["p"]}, {"eps", problem["eps"]}});
  }

  const Storage src = Storage::parse(problem["sdt"], problem["stag"]);
  Chain chain("reduce", std::move(attrs));
  chain.input("src", src, shapes[0]);
  return std::move(chain).finish(problem,
                                 Storage::parse(problem["ddt"], problem["dtag"], "", src.tag));
}

std::vector<std::string> draw_reduce(Dice& dice) {
  const size_t rank = dice.between(1, 4);
  const size_t long_axis = dice.below(static_cast<int64_t>(rank));
  const Dims src = dice.shape(rank, long_axis);
  Dims dst = dice.broadcast(src);
  dst[long_axis] = 1;
  if (element_count(src) / element_count(dst) > Dice::longest_sum) {
    dst = src;
    dst[long_axis] = 1;
  }
  return {dice.option("alg",
                      "sum sum sum mean mean mean max min mul norm_lp_sum norm_lp_max "
                      "norm_lp_power_p_sum norm_lp_power_p_max"),
          dice.option("p", "1 2 3"),
          dice.option("eps", "0 0.5"),
          dice.option("dt", dice.one_in(4) ? "s8 u8 f8_e4m3" : Dice::float_types),
          dice.one_in(3) ? dice.option("ddt", Dice::all_types) : "",
          dice.option("stag", dice.tag(rank)),
          dice.one_in(4) ? dice.option("dtag", dice.tag(rank)) : "",
          dice.post_ops(rank),
          descriptor_of({src, dst})};
}

}  // namespace

const Driver& reduce_driver() {
  static const Driver driver{
      .name = "reduce",
      .alias = "reduction",
      .summary = "Reduction over the axes whose extent becomes 1",
      .descriptor = "SRC_SHAPE:DST_SHAPE",
      .op = "reduce",
      .options = with_attributes({
          dtype_option("dt", "Type of src and dst"),
          dtype_option_following_dt("sdt", "Type of src"),
          dtype_option_following_dt("ddt", "Type of dst"),
          tag_option("stag", "abx", "Layout of src"),
          tag_option("dtag", "any", "Layout of dst; any for that of src"),
          {"alg", "sum", "sum, mean, max, min, mul, or norm_lp_[power_p_]sum or _max"},
          real_option("p", "1", "A norm's power"),
          real_option("eps", "0", "What a norm adds to its sum, or the least that the sum can be"),
      }),
      .examples = {"--alg=mean --dt=bf16 1x12x3200:1x12x1",
                   "--alg=mean --fill=uniform --sweep=K=10..390+10 1x32xK:1x32x1",
                   "--alg=norm_lp_sum --p=2 --stag=axb 4x16x8x8:1x16x1x1"},
      .build = build_reduce,
      .draw = draw_reduce,
      .smaller = smaller_descriptors};
  return driver;
}

}  // namespace ulpgate
