#include "core/error.hpp"
#include "core/text.hpp"
#include "drivers/common/chain.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/common/options.hpp"
#include "drivers/common/smaller.hpp"

namespace ulpgate {
namespace {

Graph build_reorder(const Problem& problem) {
  refuse_missing_attributes(problem);
  if (!problem.is_default("oflag")) throw Unsupported("ulpgate has no compensation (--oflag)");
  if (!problem.is_default("cross-engine")) {
    throw Unsupported("ulpgate has no reorder between engines");
  }
  const auto strides = per_tensor(problem, "strides", 2);
  const Dims dims = parse_shape(problem);
  const int64_t runtime = parse_integer(problem["runtime-dim-mask"]) & ((1 << dims.size()) - 1);
  Chain chain("reorder", {{{"runtime", std::to_string(runtime)}}});
  chain.input("src", Storage::parse(problem["sdt"], problem["stag"], strides[0]), dims);
  return std::move(chain).finish(problem,
                                 Storage::parse(problem["ddt"], problem["dtag"], strides[1]));
}

std::vector<std::string> draw_reorder(Dice& dice) {
  const Dims dims = dice.shape(dice.between(1, 5));
  const auto types = [&] { return dice.one_in(5) ? Dice::narrow_types : Dice::all_types; };
  const std::string scale = "common:0.25 common:3 per_dim_0 per_dim_1 per_dim_01";
  const std::string zero_point = "common:-1 common:2 common:100";
  return {dice.option("sdt", types()),
          dice.option("ddt", types()),
          dice.layouts({"stag", "dtag"}, {dims, dims}),
          dice.one_in(4) ? dice.attribute("attr-scales", {{"src", scale}, {"dst", scale}}) : "",
          dice.one_in(6)
              ? dice.attribute("attr-zero-points", {{"src", zero_point}, {"dst", zero_point}})
              : "",
          dice.one_in(10) ? dice.option("runtime-dim-mask", "1 2 63") : "",
          dice.one_in(8) ? dice.option("attr-post-ops", "sum sum:0.5") : "",
          to_string(dims)};
}

}  // namespace

const Driver& reorder_driver() {
  static const Driver driver{
      .name = "reorder",
      .summary = "A copy into another type or layout",
      .descriptor = "SHAPE",
      .op = "reorder",
      .options = with_attributes({
          dtype_option("dt", "Type of src and dst"),
          dtype_option_following_dt("sdt", "Type of src"),
          dtype_option_following_dt("ddt", "Type of dst"),
          tag_option("stag", "abx", "Layout of src"),
          tag_option("dtag", "abx", "Layout of dst"),
          strides_option("[SRC]:[DST], each such as 64x1, in place of a tag"),
          {"oflag"},
          {"cross-engine", "none"},
          {"runtime-dim-mask", "0", "The axes that the kernel learns only when it runs",
           [](std::string_view value) { parse_integer(value); }},
      }),
      .examples = {"--sdt=f32 --ddt=bf16,f16 64x100", "--stag=abx --dtag=axb,aBx8b 2x19x5x7",
                   "--ddt=s8,f8_e4m3 --attr-scales=dst:per_dim_1 8x19"},
      .build = build_reorder,
      .draw = draw_reorder,
      .smaller = smaller_descriptors};
  return driver;
}

}  // namespace ulpgate
