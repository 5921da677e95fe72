#include <fmt/core.h>

#include "core/error.hpp"
#include "drivers/common/chain.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/common/options.hpp"
#include "drivers/common/smaller.hpp"

namespace ulpgate {
namespace {

Graph build_binary(const Problem& problem) {
  refuse_missing_attributes(problem);
  const std::vector<Dims> shapes = parse_shapes(problem, 2, 2);
  if (shapes[1].size() != shapes[0].size()) {
    throw InputError("the second shape, {}, has more axes than the first", to_string(shapes[1]));
  }
  const auto dtypes = per_tensor(problem, "sdt", 2);
  const auto tags = per_tensor(problem, "stag", 2);
  const auto strides = per_tensor(problem, "strides", 3);
  const std::string alg = algorithm_name(problem["alg"], "binary_");

  Chain chain = alg == "select" ? Chain("select", {}) : Chain("binary", {{{"alg", alg}}}, alg);
  const Storage src = Storage::parse(dtypes[0], tags[0], strides[0]);
  chain.input("src", src, shapes[0]);
  chain.input("src1", Storage::parse(dtypes[1], tags[1], strides[1], src.tag), shapes[1]);
  if (alg == "select") chain.input("cond", {DType::boolean, src.tag}, shapes[0]);
  const Storage dst = Storage::parse(problem["ddt"], problem["dtag"], strides[2], src.tag);
  return apply_in_place(problem, std::move(chain).finish(problem, dst));
}

std::vector<std::string> draw_binary(Dice& dice) {
  const size_t rank = dice.between(1, 4);
  const Dims dst = dice.shape(rank);
  const Dims src1 = dice.one_in(3) ? dst : dice.broadcast(dst);
  const std::string scale = "common:0.25 common:1.7";
  return {dice.option("alg", "add add sub mul mul div div max min ge gt le lt eq ne select"),
          dice.option("dt", dice.one_in(10) ? "f8_e4m3 f8_e5m2" : Dice::all_types),
          dice.one_in(4) ? dice.option("sdt", "f32:bf16 bf16:f32 f16:f32 s8:u8 u8:f32") : "",
          dice.one_in(4) ? fmt::format("--stag=abx:{}", dice.tag(rank))
                         : dice.layouts({"stag"}, {dst, src1, dst}),
          dice.option("inplace", "false false false true"),
          dice.one_in(5) ? dice.attribute("attr-scales", {{"src", scale}, {"src1", scale}}) : "",
          dice.post_ops(rank),
          descriptor_of({dst, src1})};
}

}  // namespace

const Driver& binary_driver() {
  static const Driver driver{
      .name = "binary",
      .summary = "A function of two tensors that broadcast",
      .descriptor = "SRC_SHAPE:SRC1_SHAPE",
      .op = "binary",
      .options = with_attributes({
          dtype_option("dt", "Type of every tensor"),
          dtype_option_following_dt("sdt", "One type, or SRC:SRC1"),
          dtype_option_following_dt("ddt", "Type of dst"),
          tag_option("stag", "abx:any", "One layout, or SRC:SRC1; any for that of src"),
          tag_option("dtag", "any", "Layout of dst"),
          strides_option("[SRC]:[SRC1]:[DST], each such as 64x1, in place of a tag"),
          {"alg", "add", "add, sub, mul, div, max, min, ge, gt, le, lt, eq, ne or select"},
          in_place_option(),
      }),
      .examples = {"--alg=add,div 8x17x5:1x17x1",
                   "--sdt=bf16:f32 --ddt=bf16 --alg=mul 12x48:12x48"},
      .build = build_binary,
      .draw = draw_binary,
      .smaller = smaller_descriptors};
  return driver;
}

}  // namespace ulpgate
