#include <algorithm>

#include "core/error.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/common/gradient.hpp"
#include "drivers/common/norms.hpp"
#include "drivers/common/options.hpp"
#include "drivers/common/smaller.hpp"
#include "drivers/common/values.hpp"

namespace ulpgate {
namespace {

constexpr std::string_view gnorm_flags = "GCH";

Graph build_gnorm(const Problem& problem) {
  const ChannelShape shape = ChannelShape::parse(problem, {"g"});
  if (is_backward(problem)) throw Unsupported("ulpgate has no backward pass for gnorm");
  refuse_missing_attributes(problem);
  const Dims& dims = shape.dims;
  const int64_t groups = shape.others.at("g");
  if (groups < 1) throw InputError("expected a g of 1 or more, got '{}'", problem.descriptor);
  const auto dtypes = per_tensor(problem, "dt", 2);
  const auto tags = per_tensor(problem, "tag", 2);
  const Storage src = Storage::parse(dtypes[0], tags[0]);
  const Storage dst = Storage::parse(dtypes[1], tags[1], "", src.tag);

  Chain chain("gnorm", {{{"groups", std::to_string(groups)},
                         {"eps", shape.eps},
                         {"training", is_training(problem) ? "true" : "false"}}});
  chain.input("src", src, dims);
  add_norm_operands(chain, problem, NormFlags(problem["flags"], gnorm_flags),
                    {DType::f32, {dims[1]}, {}, {dims[0], groups}});
  chain.scale_after_op();
  return apply_in_place(problem, std::move(chain).finish(problem, dst));
}

std::vector<std::string> draw_gnorm(Dice& dice) {
  ChannelShape shape = ChannelShape::draw(dice, Dice::longest_sum);
  const int64_t channels = shape.dims[1];
  const int64_t area = element_count(shape.dims) / shape.dims[0] / channels;
  const int64_t pool = dice.extent(std::min(channels, Dice::longest_sum / area));
  shape.others["g"] = channels / pool;
  shape.dims[1] = channels / pool * pool;
  return {draw_direction(dice, "FWD_D FWD_I", shape.dims.size()),
          dice.option("dt", "f32 f32 bf16 f16 f32:bf16"),
          dice.option("tag", dice.one_in(2) ? "abx axb" : dice.tag(shape.dims.size())),
          dice.one_in(4) ? "" : dice.option("flags", "C H CH CH G GCH"),
          dice.option("inplace", "false false false true"),
          shape.text()};
}

// Fewer groups of the same size, and then those smaller shapes that the groups still divide.
std::vector<Problem> smaller_gnorms(const Problem& problem) {
  const ChannelShape shape = ChannelShape::parse(problem, {"g"});
  const int64_t groups = shape.others.at("g");
  std::vector<Problem> problems;
  for (const int64_t fewer : smaller_extents(groups)) {
    ChannelShape next = shape;
    next.others["g"] = fewer;
    next.dims[1] = shape.dims[1] / groups * fewer;
    problems.emplace_back(problem).descriptor = next.text();
  }
  for (const Problem& next : shape.smaller(problem)) {
    if (ChannelShape::parse(next, {"g"}).dims[1] % groups == 0) problems.push_back(next);
  }
  return problems;
}

}  // namespace

const Driver& gnorm_driver() {
  static const Driver driver{
      .name = "gnorm",
      .summary = "Group normalisation over runs of channels, in each item of the batch",
      .descriptor = "gG[mbN]icC[idD][ihH][iwW][epsE]",
      .op = "gnorm",
      .options = with_attributes({
          direction_option(),
          dtype_option("dt", "One type, or SRC:DST"),
          tag_option("tag", "abx", "One layout, or SRC:DST"),
          {"flags", "", "G: mean and var are inputs. C: scale. H: shift",
           [](std::string_view value) { parse_flags(value, gnorm_flags); }},
          minibatch_option(),
          in_place_option(),
      }),
      .examples = {"--flags=CH --tag=abx,axb g4mb2ic16ih7", "--dir=FWD_I g32ic64ih5iw9eps1e-5"},
      .build = build_gnorm,
      .draw = draw_gnorm,
      .smaller = smaller_gnorms};
  return driver;
}

}  // namespace ulpgate
