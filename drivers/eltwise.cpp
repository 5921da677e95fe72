#include "drivers/common/chain.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/common/gradient.hpp"
#include "drivers/common/options.hpp"
#include "drivers/common/smaller.hpp"

namespace ulpgate {
namespace {

Graph build_eltwise(const Problem& problem) {
  refuse_missing_attributes(problem);
  const PostOp function = eltwise_op(problem["alg"], problem["alpha"], problem["beta"]);
  const Storage storage = Storage::parse(problem["dt"], problem["tag"]);
  const Dims dims = with_minibatch(problem, parse_shape(problem));
  if (is_backward(problem)) {
    Chain chain("eltwise_bwd", function.attrs, function.name + "_bwd");
    chain.input(function.attrs.values.contains("use_dst") ? "fwd_dst" : "src", storage, dims);
    chain.input("diff_dst", storage, dims);
    return finish_gradient(std::move(chain), problem, storage);
  }
  Chain chain(function.op, function.attrs, function.name);
  chain.input("src", storage, dims);
  return apply_in_place(problem, std::move(chain).finish(problem, storage));
}

std::vector<std::string> draw_eltwise(Dice& dice) {
  const size_t rank = dice.between(1, 4);
  return {draw_direction(dice, "FWD_D FWD_D BWD_D", rank),
          dice.option("alg",
                      "abs exp log sqrt square tanh logistic gelu_erf gelu_tanh mish round relu "
                      "elu swish soft_relu linear pow clip hardsigmoid hardswish tanh_dst "
                      "logistic_dst elu_dst"),
          dice.option("alpha", "1 0.25 -2"),
          dice.option("beta", "1 2 1.5"),
          dice.option("dt", Dice::float_types),
          dice.option("tag", dice.tag(rank)),
          dice.option("inplace", "false false true"),
          to_string(dice.shape(rank))};
}

}  // namespace

const Driver& eltwise_driver() {
  static const Driver driver{
      .name = "eltwise",
      .summary = "A function of each element",
      .descriptor = "SHAPE",
      .op = "eltwise",
      .options = with_attributes({
          direction_option(),
          dtype_option("dt", "Type of src and dst"),
          tag_option("tag", "abx", "Layout of src and dst"),
          {"alg", "relu", "relu, exp, log, tanh, logistic, gelu_erf, silu... (docs/ops.md)"},
          real_option("alpha", "0", "The function's first parameter; silu is swish with 1"),
          real_option("beta", "0", "Its second parameter"),
          minibatch_option(),
          in_place_option(),
      }),
      .examples = {"--alg=exp,tanh,logistic 16x1000", "--alg=swish --alpha=1 --dt=bf16 256x256",
                   "--dir=BWD_D --alg=gelu_erf,tanh_dst 16x1000"},
      .build = build_eltwise,
      .draw = draw_eltwise,
      .smaller = smaller_descriptors};
  return driver;
}

}  // namespace ulpgate
