#include "drivers/common/chain.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/common/gradient.hpp"
#include "drivers/common/norms.hpp"
#include "drivers/common/options.hpp"
#include "drivers/common/values.hpp"

namespace ulpgate {
namespace {

constexpr std::string_view bnorm_flags = "GCHRA";

Graph build_gradient(const Problem& problem, const ChannelShape& shape, const NormFlags& flags,
                     const Storage& src, const Storage& dst) {
  const Dims& dims = shape.dims;
  Chain chain("bnorm_bwd",
              {{{"eps", shape.eps}, {"global_stats", flags.has('G') ? "true" : "false"}}});
  chain.input("src", src, dims);
  chain.input("diff_dst", dst, dims);
  add_norm_operands(chain, problem, flags, {DType::f32, {dims[1]}, {}, {dims[1]}});
  if (flags.has('A') || flags.has('R')) chain.input("mask", {DType::boolean, dst.tag}, dims);
  if (flags.has('A')) chain.statistic("diff_src1", src.tag, src.dtype);
  return finish_gradient(std::move(chain), problem, src);
}

Graph build_bnorm(const Problem& problem) {
  refuse_missing_attributes(problem);
  const ChannelShape shape = ChannelShape::parse(problem);
  const Dims& dims = shape.dims;
  const NormFlags flags(problem["flags"], bnorm_flags);
  const auto strides = per_tensor(problem, "strides", 2);
  const Storage src = Storage::parse(problem["dt"], problem["tag"], strides[0]);
  const Storage dst = Storage::parse(problem["dt"], problem["tag"], strides[1]);
  if (is_backward(problem)) return build_gradient(problem, shape, flags, src, dst);

  Chain chain("bnorm",
              {{{"eps", shape.eps}, {"training", is_training(problem) ? "true" : "false"}}});
  chain.input("src", src, dims);
  add_norm_operands(chain, problem, flags, {DType::f32, {dims[1]}, {}, {dims[1]}});
  if (flags.has('A')) {
    chain.append({"add", "binary", {{{"alg", "add"}}}, {{"src1", src, "per_tensor", "src1"}}});
  }
  if (flags.has('A') || flags.has('R')) {
    chain.append({"relu", "eltwise", {{{"alg", "relu"}, {"as_flag", "true"}}}});
  }
  return apply_in_place(problem, std::move(chain).finish(problem, dst));
}

std::vector<std::string> draw_bnorm(Dice& dice) {
  const ChannelShape shape = ChannelShape::draw(dice, Dice::longest_sum);
  return {draw_direction(dice, "FWD_D FWD_D FWD_I BWD_D BWD_DW", shape.dims.size()),
          dice.option("dt", Dice::float_types),
          dice.layouts({"tag"}, {shape.dims, shape.dims}),
          dice.one_in(4) ? "" : dice.option("flags", "C H CH CH G GCH R CHR GCHR A CHA"),
          dice.option("inplace", "false false false true"),
          shape.text()};
}

std::vector<Problem> smaller_bnorms(const Problem& problem) {
  return ChannelShape::parse(problem).smaller(problem);
}

}  // namespace

const Driver& bnorm_driver() {
  static const Driver driver{
      .name = "bnorm",
      .summary = "Batch normalisation over every axis but the channels",
      .descriptor = "[mbN]icC[idD][ihH][iwW][epsE]",
      .op = "bnorm",
      .options = with_attributes({
          direction_option(),
          dtype_option("dt", "Type of src and dst"),
          tag_option("tag", "abx", "Layout of src and dst"),
          strides_option("[SRC]:[DST], each such as 64x1, in place of the tag"),
          {"flags", "",
           "G: mean and var are inputs. C: scale. H: shift. R: relu. A: add, then relu",
           [](std::string_view value) { parse_flags(value, bnorm_flags); }},
          minibatch_option(),
          in_place_option(),
      }),
      .examples = {"--flags=CH --tag=abx,axb mb4ic16ih7",
                   "--dir=FWD_I --flags=GCHR mb2ic19ih5iw9eps1e-5",
                   "--dir=BWD_DW --flags=CH,CHR mb4ic16ih7"},
      .build = build_bnorm,
      .draw = draw_bnorm,
      .smaller = smaller_bnorms};
  return driver;
}

}  // namespace ulpgate
