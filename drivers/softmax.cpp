#include <fmt/core.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "drivers/common/chain.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/common/gradient.hpp"
#include "drivers/common/options.hpp"
#include "drivers/common/smaller.hpp"
#include "drivers/common/values.hpp"

namespace ulpgate {
namespace {

Attrs softmax_algorithm(std::string_view text) {
  const std::string alg =
      parse_choice(text, {"softmax", "logsoftmax", "softmax_inf_as_zero", "softmax_accurate",
                          "softmax_log", "softmax_accurate_inf_as_zero"});
  return {{{"alg", alg.contains("log") ? "logsoftmax" : "softmax"},
           {"inf_as_zero", alg.ends_with("inf_as_zero") ? "true" : "false"}}};
}

Graph build_softmax(const Problem& problem) {
  refuse_missing_attributes(problem, /*has_math_modes=*/true);
  Attrs attrs = softmax_algorithm(problem["alg"]);
  attrs.values["axis"] = problem["axis"];
  const Dims dims = with_minibatch(problem, parse_shape(problem));
  const Storage src = Storage::parse(problem["sdt"], problem["stag"]);
  const Storage dst = Storage::parse(problem["ddt"], problem["dtag"], "", src.tag);
  const std::string acc_mode = lowercase(problem["attr-acc-mode"]);
  if (acc_mode == "f16" || acc_mode == "s32") {
    throw Unsupported("a softmax does not accumulate in {}", acc_mode);
  }
  // The relaxed modes bear only on what a forward pass keeps.
  if (is_backward(problem)) {
    attrs.values.erase("inf_as_zero");
    Chain chain("softmax_bwd", std::move(attrs));
    chain.input("fwd_dst", dst, dims);
    chain.input("diff_dst", dst, dims);
    return finish_gradient(std::move(chain), problem, src);
  }
  if (acc_mode != "f32") attrs.values["acc_mode"] = acc_mode;
  Chain chain("softmax", std::move(attrs));
  chain.input("src", src, dims);
  chain.scale_after_op();
  return apply_in_place(problem, std::move(chain).finish(problem, dst));
}

std::vector<std::string> draw_softmax(Dice& dice) {
  const int64_t rank = dice.between(2, 4);
  const int64_t axis = dice.one_in(2) ? rank - 1 : dice.below(rank);
  return {draw_direction(dice, "FWD_D FWD_I BWD_D", rank),
          dice.option("alg", "softmax softmax logsoftmax logsoftmax softmax_inf_as_zero"),
          dice.option("dt", Dice::float_types),
          dice.one_in(4) ? dice.option("ddt", Dice::float_types) : "",
          dice.option("stag", dice.tag(rank)),
          dice.one_in(6) ? dice.option("dtag", dice.tag(rank)) : "",
          fmt::format("--axis={}", axis),
          dice.option("inplace", "false false false true"),
          to_string(dice.shape(rank, axis))};
}

std::vector<Problem> smaller_softmaxes(const Problem& problem) {
  const Dims dims = parse_shape(problem);
  const size_t axis = normalize_axis(parse_integer(problem["axis"]), dims.size());
  return smaller_problems(problem, {dims}, [&](const Step& step, Problem& next) {
    next.descriptor = descriptor_of(step.shapes);
    if (!step.dropped_axis) return true;
    if (*step.dropped_axis < axis) next.set("axis", std::to_string(axis - 1));
    // The default axis needs a rank of 2.
    return step.dropped_axis != axis && dims.size() > 2;
  });
}

}  // namespace

const Driver& softmax_driver() {
  static const Driver driver{.name = "softmax",
                             .summary = "Softmax or log-softmax along one axis",
                             .descriptor = "SHAPE",
                             .op = "softmax",
                             .options = with_attributes({
                                 direction_option(),
                                 dtype_option("dt", "Type of src and dst"),
                                 dtype_option_following_dt("sdt", "Type of src"),
                                 dtype_option_following_dt("ddt", "Type of dst"),
                                 tag_option("stag", "abx", "Layout of src"),
                                 tag_option("dtag", "any", "Layout of dst; any for that of src"),
                                 {"alg", "softmax", "softmax, logsoftmax or softmax_inf_as_zero",
                                  [](std::string_view value) { softmax_algorithm(value); }},
                                 {"axis", "1", "The axis that sums to 1",
                                  [](std::string_view value) { parse_integer(value); }},
                                 minibatch_option(),
                                 in_place_option(),
                             }),
                             .examples = {"--alg=softmax,logsoftmax 32x1000",
                                          "--axis=3 --dt=bf16 1x4x16x77", "--dir=BWD_D 32x1000"},
                             .build = build_softmax,
                             .draw = draw_softmax,
                             .smaller = smaller_softmaxes};
  return driver;
}

}  // namespace ulpgate
