#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "drivers/common/chain.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/common/options.hpp"
#include "drivers/common/smaller.hpp"
#include "drivers/common/values.hpp"

namespace ulpgate {
namespace {

void refuse_missing_matmul_features(const Problem& problem) {
  refuse_missing_attributes(problem, true);
  if (!problem.is_default("encoding")) throw Unsupported("ulpgate has no sparse matmul");
  if (!problem.is_default("grouped")) throw Unsupported("ulpgate has no grouped matmul");
}

// SRC[:WEI], where an absent mask is 0.
Dims parse_runtime_masks(std::string_view text) {
  Dims masks;
  for (const std::string& mask : split(text, ':')) {
    masks.push_back(mask.empty() ? 0 : parse_integer(mask));
  }
  if (masks.size() > 2 || std::ranges::min(masks) < 0) {
    throw InputError("expected SRC_MASK:WEI_MASK, got '{}'", text);
  }
  masks.resize(2);
  return masks;
}

Attrs matmul_attrs(const Problem& problem, size_t rank, bool has_wei_strides) {
  const std::vector<std::string> fpmath = split(lowercase(problem["attr-fpmath"]), ':');
  const Dims runtime = parse_runtime_masks(problem["runtime_dims_masks"]);
  const int64_t axes = (int64_t{1} << rank) - 1;
  const bool may_pack = lowercase(problem["wtag"]) == "any" && !has_wei_strides;
  return {{{"fpmath", fpmath[0]},
           {"fpmath_ints", fpmath.size() > 1 ? fpmath[1] : "false"},
           {"acc_mode", lowercase(problem["attr-acc-mode"])},
           {"runtime_src", std::to_string(runtime[0] & axes)},
           {"runtime_wei", std::to_string(runtime[1] & axes)},
           {"pack_wei", may_pack ? "true" : "false"}}};
}

// The batch extents that are not 1, then M and N. The op checks that the two shapes fit.
Dims product_dims(const Dims& src, const Dims& wei) {
  Dims dims = src;
  for (size_t axis = 0; axis + 2 < dims.size(); ++axis) {
    if (dims[axis] == 1) dims[axis] = wei[axis];
  }
  dims.back() = wei.back();
  return dims;
}

Graph build_matmul(const Problem& problem) {
  refuse_missing_matmul_features(problem);
  const std::vector<Dims> shapes = parse_shapes(problem, 2, 3);
  const Dims& src = shapes[0];
  const Dims wei = parse_dims(split(problem.descriptor, ':')[1]);
  if (src.size() < 2 || wei.size() != src.size()) {
    throw InputError("expected two shapes of the same rank, 2 or more, got {} and {}",
                     to_string(src), to_string(wei));
  }
  const Dims dst = product_dims(src, wei);
  if (shapes.size() == 3 && shapes[2] != dst) {
    throw InputError("the product has shape {}, not {}", to_string(dst), to_string(shapes[2]));
  }

  const auto dtypes = per_tensor(problem, "dt", 3);
  const auto strides = per_tensor(problem, "strides", 3);
  Chain chain("matmul", matmul_attrs(problem, dst.size(), !strides[1].empty()));
  chain.input("src", Storage::parse(dtypes[0], problem["stag"], strides[0]), src);
  chain.input("wei", Storage::parse(dtypes[1], problem["wtag"], strides[1]), wei);
  if (!problem.is_default("bia-dt")) {
    chain.input("bias", {parse_dtype(problem["bia-dt"])},
                masked_dims(dst, parse_integer(problem["bia_mask"])));
  }
  // As in benchdnn, per_oc means the last axis for a scale, and axis 1 for a post-op.
  chain.set_scaled_axis(dst.size() - 1);
  return std::move(chain).finish(problem, Storage::parse(dtypes[2], problem["dtag"], strides[2]));
}

// src and wei, from two shapes that both end in M, K and N.
std::vector<Dims> operand_shapes(std::vector<Dims> aligned) {
  aligned[0].pop_back();
  aligned[1].erase(aligned[1].end() - 3);
  return aligned;
}

// The types, scales and zero points of an integer, a weight-only or a block-scaled matmul.
std::vector<std::string> draw_quantization(Dice& dice, bool has_groups) {
  const std::string one_scale = "common:0.25 common:0.3 host_scalar:1.7";
  const std::string one_zero_point = "common:1 common:-3 common:7 host_scalar:5";
  const std::string wei_scale = has_groups ? "per_ocic:f32:32x1 per_tensor:bf16:32x1"
                                           : one_scale + " per_oc per_oc per_oc:bf16";
  const std::string wei_zero_point =
      has_groups ? "per_ocic:s8:32x1 per_tensor:u4:32x1" : one_zero_point + " per_oc:s8";
  if (dice.one_in(2)) {
    return {
        fmt::format("--dt={}:", dice.pick("u8:s8 u8:s8 s8:s8 s8:s8 s8:u8 u8:u8 s8:s4")) +
            dice.pick("s32 s32 f32 f32 bf16 s8 u8"),
        dice.attribute("attr-scales", {{"src", one_scale}, {"wei", wei_scale}, {"dst", one_scale}}),
        dice.attribute(
            "attr-zero-points",
            {{"src", one_zero_point}, {"wei", wei_zero_point}, {"dst", one_zero_point}})};
  }
  if (dice.one_in(2)) {
    const std::string wide = dice.pick("f32 bf16 bf16 f16");
    return {fmt::format("--dt={0}:{1}:{0}", wide, dice.pick("s8 u8 s4 u4")),
            fmt::format("--attr-fpmath={}:true", wide == "f32" ? "strict" : wide),
            dice.attribute("attr-scales", {{"wei", wei_scale}}),
            dice.attribute("attr-zero-points", {{"wei", wei_zero_point}})};
  }
  return {
      dice.option("dt",
                  "f8_e4m3 f8_e5m2 f8_e4m3:f8_e4m3:f32 f8_e5m2:f8_e4m3:bf16 "
                  "bf16:f8_e4m3:bf16 f4_e2m1:f4_e2m1:f32"),
      dice.attribute("attr-scales", {{"src", has_groups ? "per_tensor:e8m0:1x32" : one_scale},
                                     {"wei", has_groups ? "per_tensor:e8m0:32x1" : wei_scale}})};
}

// Masks that agree on which of M, K and N come at run time.
std::string draw_runtime_masks(Dice& dice, size_t batch_rank) {
  const Dims late{dice.below(2), dice.below(2), dice.below(2)};
  return fmt::format("--runtime_dims_masks={}:{}", (late[0] + 2 * late[1]) << batch_rank,
                     (late[1] + 2 * late[2]) << batch_rank);
}

std::vector<std::string> draw_matmul(Dice& dice) {
  const size_t batch_rank = dice.one_in(3) ? dice.between(1, 2) : 0;
  Dims all = dice.shape(batch_rank + 3, batch_rank + 1, 16 * Dice::usual_elements);
  const bool is_quantized = dice.one_in(3);
  const bool has_groups = is_quantized && dice.one_in(3);
  if (has_groups) all[batch_rank + 1] = round_up(all[batch_rank + 1], 32);
  std::vector<Dims> shapes{dice.one_in(4) ? dice.broadcast(all) : all, dice.broadcast(all)};
  for (Dims& dims : shapes) std::copy(all.end() - 3, all.end(), dims.end() - 3);
  shapes = operand_shapes(shapes);
  const Dims dst = product_dims(shapes[0], shapes[1]);
  return {is_quantized
              ? join(draw_quantization(dice, has_groups), " ")
              : dice.option("dt",
                            "f32 f32 f32 bf16 bf16 f16 bf16:bf16:f32 f16:f16:f32 f32:f32:bf16 "
                            "f32:f32:s8"),
          dice.one_in(10) ? draw_runtime_masks(dice, batch_rank) : "",
          dice.one_in(4) ? "" : dice.layouts({"stag", "wtag", "dtag"}, {shapes[0], shapes[1], dst}),
          dice.option("bia-dt", "undef undef undef undef f32 bf16"),
          fmt::format("--bia_mask={}", dice.below(int64_t{1} << dst.size())),
          dice.post_ops(dst.size()),
          descriptor_of(shapes)};
}

std::vector<Problem> smaller_matmuls(const Problem& problem) {
  std::vector<Dims> aligned = parse_shapes(problem, 2, 3);
  aligned.resize(2);
  aligned[0].push_back(1);
  aligned[1].insert(aligned[1].end() - 2, 1);
  return smaller_problems(problem, aligned, [&](const Step& step, Problem& next) {
    if (step.dropped_axis >= aligned[0].size() - 3) return false;
    next.descriptor = descriptor_of(operand_shapes(step.shapes));
    if (!step.dropped_axis) return true;
    const auto without_axis = [below = (int64_t{1} << *step.dropped_axis) - 1](int64_t mask) {
      return (mask & below) | (mask >> 1 & ~below);
    };
    if (!problem.is_default("bia-dt")) {
      next.set("bia_mask", std::to_string(without_axis(parse_integer(problem["bia_mask"]))));
    }
    if (!problem.is_default("runtime_dims_masks")) {
      const Dims masks = parse_runtime_masks(problem["runtime_dims_masks"]);
      next.set("runtime_dims_masks",
               join(Dims{without_axis(masks[0]), without_axis(masks[1])}, ":"));
    }
    return true;
  });
}

}  // namespace

const Driver& matmul_driver() {
  static const Driver driver{
      .name = "matmul",
      .summary = "Matrix multiplication, with batch dimensions that broadcast",
      .descriptor = "[BATCHx]MxK:[BATCHx]KxN",
      .op = "matmul",
      .options = with_attributes({
          dtype_option("dt", "One type, or SRC:WEI:DST"),
          tag_option("stag", "any", "Layout of src"),
          tag_option("wtag", "any", "Layout of wei; under any, the backend may repack it"),
          tag_option("dtag", "any", "Layout of dst"),
          strides_option("[SRC]:[WEI]:[DST], each such as 64x1, in place of a tag"),
          {"bia-dt", "undef", "Type of the bias; undef for none",
           [](std::string_view value) { parse_dtype(value); }},
          {.name = "bia_mask",
           .default_value = "2",
           .help = "The axes of dst that the bias has: bit i for axis i",
           .check = [](std::string_view value) { parse_integer(value); },
           .needs = "bia-dt"},
          {"runtime_dims_masks", "", "SRC:WEI, the axes that the kernel learns only when it runs",
           [](std::string_view value) { parse_runtime_masks(value); }},
          {"encoding"},
          {.name = "grouped", .is_list = false},
      }),
      .examples = {"--dt=f32,bf16 --stag=ab,ba 20x512:512x18",
                   "--bia-dt=f32 --bia_mask=4 3x10x30:1x30x16",
                   "--dt=u8:s8:s8 --attr-scales=wei:per_oc+dst:common:512 20x64:64x18",
                   "--attr-post-ops=swish:1+mul:f32:per_tensor 8x64:64x32"},
      .build = build_matmul,
      .draw = draw_matmul,
      .smaller = smaller_matmuls};
  return driver;
}

}  // namespace ulpgate
