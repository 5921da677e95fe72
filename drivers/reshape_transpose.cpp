#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/common/options.hpp"
#include "drivers/common/smaller.hpp"
#include "drivers/common/storage.hpp"
#include "reference/graph_builder.hpp"

namespace ulpgate {
namespace {

// A tag that names each axis, such as acb, says nothing about a tensor of another rank.
std::string same_kind_of_layout(const std::string& tag, size_t rank) {
  try {
    parse_layout(tag, Dims(rank, 1));
    return tag;
  } catch (const Unsupported&) {
    return "abx";
  }
}

Graph build_reshape_transpose(const Problem& problem) {
  const Dims dims = parse_shape(problem);
  const Dims shape = problem.is_default("shape") ? dims : parse_dims(problem["shape"]);
  const Dims perm =
      problem.is_default("perm") ? all_axes(shape.size()) : parse_dims(problem["perm"]);
  const Storage src = Storage::parse(problem["dt"], problem["stag"]);
  const std::string inner_tag = same_kind_of_layout(src.tag, shape.size());
  const Storage dst = Storage::parse(problem["dt"], problem["dtag"], "", inner_tag);

  GraphBuilder builder;
  const TensorId input = builder.add_input("src", src.dtype, dims, src.tag);
  const TensorId reshaped = builder
                                .add_node({"reshape",
                                           "reshape",
                                           {{{"shape", join(shape, ",")}}},
                                           {{"src", input}},
                                           {{"dst", "reshape_dst", src.dtype, inner_tag}}})
                                .dst();
  builder.add_node({"transpose",
                    "transpose",
                    {{{"perm", join(perm, ",")}}},
                    {{"src", reshaped}},
                    {{"dst", "dst", dst.dtype, dst.tag}}});
  return std::move(builder).finish();
}

Option source_layout_option() {
  Option option = tag_option("stag", "abx", "Layout of src: a tag, padded or tiled");
  option.alias = "tag";
  return option;
}

std::vector<std::string> draw_reshape_transpose(Dice& dice) {
  const Dims shape = dice.shape(dice.between(2, 5));
  // Any grouping of the same factors holds as many elements.
  Dims src{1};
  for (const int64_t extent :
       dice.one_in(4) ? permute(shape, dice.permutation(shape.size())) : shape) {
    src.back() *= extent;
    if (dice.one_in(2)) src.push_back(1);
  }
  return {dice.option("dt", Dice::all_types),
          dice.option("stag", dice.tag(src.size())),
          dice.one_in(4) ? dice.option("dtag", dice.tag(shape.size())) : "",
          "--shape=" + to_string(shape),
          "--perm=" + to_string(dice.permutation(shape.size())),
          to_string(src)};
}

Dims perm_without(Dims perm, int64_t axis) {
  std::erase(perm, axis);
  for (int64_t& other : perm) other -= other > axis ? 1 : 0;
  return perm;
}

// An extent of the new shape shrinks together with one of src, so that the counts stay equal.
std::vector<Problem> smaller_reshapes(const Problem& problem) {
  const Graph graph = build_reshape_transpose(problem);
  const Dims src = parse_shape(problem);
  if (element_count(src) == 0) return {};
  const Dims shape = graph.dst(graph.nodes.front()).dims;
  std::vector<Problem> problems;
  for (size_t axis = src.size(); axis-- > 0;) {
    const int64_t others = element_count(src) / src[axis];
    const auto write = [&](const Step& step, Problem& next) {
      const int64_t count = element_count(step.shapes[0]);
      if (count % others != 0) return false;
      Dims dims = src;
      dims[axis] = count / others;
      if (dims[axis] == 1 && step.dropped_axis && dims.size() > 1) {
        dims.erase(dims.begin() + static_cast<ptrdiff_t>(axis));
      }
      next.descriptor = to_string(dims);
      next.set("shape", dims == step.shapes[0] ? "" : to_string(step.shapes[0]));
      if (step.dropped_axis && !problem.is_default("perm")) {
        next.set("perm", to_string(perm_without(parse_dims(problem["perm"]),
                                                static_cast<int64_t>(*step.dropped_axis))));
      }
      return true;
    };
    std::ranges::move(smaller_problems(problem, {shape}, write), std::back_inserter(problems));
  }
  return problems;
}

}  // namespace

const Driver& reshape_transpose_driver() {
  static const Driver driver{
      .name = "reshape-transpose",
      .summary = "A reshape, then a transpose; bit-exact",
      .descriptor = "SHAPE",
      .op = "reshape",
      .options =
          {
              dtype_option("dt", "Type of src and dst"),
              source_layout_option(),
              tag_option("dtag", "any", "Layout of dst; any for the kind that src has"),
              {.name = "shape",
               .help = "The new shape, in which one extent may be -1; by default that of src",
               .takes_sweep = true},
              {"perm", "", "Axis i of dst is this axis of the new shape; by default none moves",
               [](std::string_view value) { parse_dims(value); }},
          },
      .examples =
          {"--dt=bf16 --shape=1x2048x4x128 --perm=0x2x1x3 1x1x2048x512",
           "--stag=abx,tiled --sweep=N=16..64+16 --shape=1xNx4x32 --perm=0x2x1x3 1x1xNx128"},
      .build = build_reshape_transpose,
      .draw = draw_reshape_transpose,
      .smaller = smaller_reshapes};
  return driver;
}

}  // namespace ulpgate
