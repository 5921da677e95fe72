#include "drivers/common/norms.hpp"

#include <algorithm>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/common/gradient.hpp"
#include "drivers/common/options.hpp"
#include "drivers/common/smaller.hpp"
#include "drivers/common/values.hpp"

namespace ulpgate {
namespace {

using Fields = std::map<std::string, std::string>;

// Those of `fields` that start empty are required.
Fields parse_fields(const Problem& problem, Fields fields) {
  std::string text = lowercase(problem.descriptor);
  std::erase(text, '_');
  const auto is_missing = [](const auto& field) { return field.second.empty(); };
  for (size_t at = 0; at < text.size() || std::ranges::any_of(fields, is_missing);) {
    const size_t start = std::min(text.find_first_of("0123456789.+-", at), text.size());
    const auto field = fields.find(text.substr(at, start - at));
    const bool is_eps = text.compare(at, 3, "eps") == 0;
    at = std::min(text.find_first_not_of(is_eps ? "0123456789.e+-" : "0123456789", start),
                  text.size());
    if (field == fields.end() || at <= start) {
      throw InputError("expected {}, got '{}'", problem.driver->descriptor, problem.descriptor);
    }
    field->second = text.substr(start, at - start);
  }
  return fields;
}

}  // namespace

NormFlags::NormFlags(std::string_view letters, std::string_view known)
    : letters_(parse_flags(letters, known)) {}

void add_norm_operands(Chain& chain, const Problem& problem, const NormFlags& flags,
                       const NormOperands& operands) {
  for (const std::string role : {"scale", "shift"}) {
    if (!flags.has(role == "scale" ? 'C' : 'H')) continue;
    if (role == "scale" || !is_backward(problem)) {
      chain.input(role, {operands.parameter_type}, operands.parameter_dims);
    }
    if (trains_parameters(problem)) chain.statistic("diff_" + role, "abx", operands.parameter_type);
  }
  for (const std::string role : {"mean", "var"}) {
    if (role == "mean" && flags.has('M')) continue;
    if (flags.has('G') || is_backward(problem)) {
      chain.input(role, operands.statistics, operands.statistics_dims);
    } else if (is_training(problem)) {
      chain.statistic(role, operands.statistics.tag);
    }
  }
}

// The outermost spatial extent stands for the inner ones where they are left out.
ChannelShape ChannelShape::parse(const Problem& problem, const std::vector<std::string>& own_keys) {
  Fields fields{{"mb", "2"}, {"ic", ""},  {"id", "0"},
                {"ih", "0"}, {"iw", "0"}, {"eps", default_eps}};
  for (const std::string& key : own_keys) fields[key] = "";
  fields = parse_fields(problem, fields);
  const int64_t depth = parse_integer(fields["id"]);
  int64_t height = parse_integer(fields["ih"]);
  int64_t width = parse_integer(fields["iw"]);
  if (depth != 0 && (height == 0) != (width == 0)) {
    throw InputError("with id, give both ih and iw or neither; got '{}'", problem.descriptor);
  }
  if (height == 0) height = depth;
  if (width == 0) width = height;
  Dims extents{parse_integer(fields["mb"]), parse_integer(fields["ic"])};
  for (const int64_t extent : {depth, height, width}) {
    if (extent != 0) extents.push_back(extent);
  }
  ChannelShape shape{with_minibatch(problem, extents), fields["eps"]};
  for (const std::string& key : own_keys) shape.others[key] = parse_integer(fields[key]);
  return shape;
}

ChannelShape ChannelShape::draw(Dice& dice, int64_t members) {
  const size_t summed_rank = dice.between(1, 4);
  Dims extents = dice.shape(summed_rank, summed_rank - 1, members >> dice.below(6));
  extents.insert(extents.begin() + 1, dice.extent(Dice::usual_elements / element_count(extents)));
  return {extents, dice.pick("0.0625 1e-5")};
}

std::string ChannelShape::text() const {
  std::string words;
  for (const auto& [key, value] : others) words += fmt::format("{}{}", key, value);
  words += fmt::format("mb{}ic{}", dims[0], dims[1]);
  for (size_t axis = 2; axis < dims.size(); ++axis) {
    words += fmt::format("i{}{}", "whd"[dims.size() - 1 - axis], dims[axis]);
  }
  return eps == default_eps ? words : words + "eps" + eps;
}

std::vector<Problem> ChannelShape::smaller(const Problem& problem) const {
  return smaller_problems(problem, {dims}, [&](const Step& step, Problem& next) {
    if (step.dropped_axis && *step.dropped_axis < 2) return false;
    next.descriptor = ChannelShape{step.shapes[0], eps, others}.text();
    next.set("mb", "0");
    return true;
  });
}

}  // namespace ulpgate
