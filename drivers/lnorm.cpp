#include "drivers/common/chain.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/common/gradient.hpp"
#include "drivers/common/norms.hpp"
#include "drivers/common/options.hpp"
#include "drivers/common/smaller.hpp"
#include "drivers/common/values.hpp"

namespace ulpgate {
namespace {

constexpr std::string_view lnorm_flags = "GCHM";

Graph build_lnorm(const Problem& problem) {
  refuse_missing_attributes(problem);
  const Dims dims = parse_shape(problem);
  const NormFlags flags(problem["flags"], lnorm_flags);
  const auto dtypes = per_tensor(problem, "dt", 2);
  const auto tags = per_tensor(problem, "tag", 2);
  const Storage src = Storage::parse(dtypes[0], tags[0]);
  const Storage dst = Storage::parse(dtypes[1], tags[1], "", src.tag);

  Attrs attrs{{{"eps", problem["eps"]}, {"rms", flags.has('M') ? "true" : "false"}}};
  if (is_backward(problem)) attrs.values["global_stats"] = flags.has('G') ? "true" : "false";
  Chain chain(is_backward(problem) ? "lnorm_bwd" : "lnorm", attrs);
  chain.input("src", src, dims);
  add_norm_operands(chain, problem, flags,
                    {parse_dtype(problem["ss_dt"]),
                     {dims.back()},
                     Storage::parse("f32", problem["stat_tag"]),
                     dims.size() == 1 ? Dims{1} : Dims(dims.begin(), dims.end() - 1)});
  if (is_backward(problem)) {
    chain.input("diff_dst", dst, dims);
    return finish_gradient(std::move(chain), problem, src);
  }
  chain.scale_after_op();
  return apply_in_place(problem, std::move(chain).finish(problem, dst, dims.size() - 1));
}

std::vector<std::string> draw_lnorm(Dice& dice) {
  const size_t rank = dice.between(2, 4);
  return {draw_direction(dice, "FWD_D FWD_D FWD_I BWD_D BWD_DW", rank),
          dice.option("dt", "f32 f32 f32 bf16 bf16 f16 f32:bf16 bf16:f32"),
          dice.option("tag", dice.tag(rank)),
          dice.one_in(4) ? dice.option("stat_tag", dice.tag(rank - 1)) : "",
          dice.option("ss_dt", "f32 f32 f32 f32 bf16 f16"),
          dice.one_in(4) ? "" : dice.option("flags", "C H CH CH G GCH M CM"),
          dice.option("eps", "0.0625 1e-5 1e-12"),
          dice.option("inplace", "false false false true"),
          to_string(dice.shape(rank, rank - 1))};
}

}  // namespace

const Driver& lnorm_driver() {
  static const Driver driver{
      .name = "lnorm",
      .summary = "Layer normalisation over the last axis",
      .descriptor = "SHAPE",
      .op = "lnorm",
      .options = with_attributes({
          direction_option(),
          dtype_option("dt", "One type, or SRC:DST"),
          tag_option("tag", "abx", "One layout, or SRC:DST"),
          tag_option("stat_tag", "any", "Layout of mean and var"),
          dtype_option("ss_dt", "Type of scale and shift"),
          {"flags", "", "G: mean and var are inputs. C: scale. H: shift. M: RMS norm",
           [](std::string_view value) { parse_flags(value, lnorm_flags); }},
          real_option("eps", default_eps, "What is added to the variance"),
          in_place_option(),
      }),
      .examples = {"--inplace=true 30x300", "--dt=f32:bf16 --flags=CH,CM 15x3",
                   "--dir=FWD_I --eps=1e-5 --flags=CH 4x16x768",
                   "--dir=BWD_DW --flags=CH,CM 30x300"},
      .build = build_lnorm,
      .draw = draw_lnorm,
      .smaller = smaller_descriptors};
  return driver;
}

}  // namespace ulpgate
