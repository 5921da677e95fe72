#include "drivers/common/options.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/text.hpp"
#include "drivers/common/post_ops.hpp"
#include "drivers/common/quantization.hpp"
#include "drivers/common/values.hpp"

namespace ulpgate {
namespace {

struct MissingAttribute {
  std::string_view option;
  std::string_view feature;
};

constexpr std::array<MissingAttribute, 2> missing_attributes{{
    {"attr-precomputed-reductions", "precomputed reductions"},
    {"attr-dropout", "dropout"},
}};

void check_dtypes(std::string_view value) {
  for (const std::string& name : split(value, ':')) parse_dtype(name);
}

void check_tags(std::string_view value) {
  for (const std::string& tag : split(value, ':')) {
    // A tag with an x serves any rank, and any other that of its letters.
    const size_t letters = std::min(tag.find_first_of("0123456789"), tag.size());
    const size_t rank = tag.find_first_of("xX") < letters ? max_rank : std::min(letters, max_rank);
    parse_layout(tag, Dims(rank, 1));
  }
}

void check_direction(std::string_view value) {
  parse_choice(value, {"fwd_d", "fwd_i", "fwd_b", "bwd_d", "bwd_dw", "bwd_w", "bwd_wb"});
}

void check_fpmath(std::string_view value) {
  const size_t colon = value.find(':');
  parse_choice(value.substr(0, colon), {"strict", "tf32", "bf16", "f16", "any"});
  if (colon != std::string_view::npos) parse_bool(value.substr(colon + 1));
}

void check_acc_mode(std::string_view value) {
  parse_choice(value, {"strict", "relaxed", "any", "f32", "f16", "s32"});
}

// ARG:MODE[:SEED][+...]
bool has_stochastic_rounding(std::string_view value) {
  bool is_stochastic = false;
  for (const std::string& entry : split_entries(value)) {
    const std::vector<std::string> fields = split(entry, ':');
    if (fields.size() < 2) throw InputError("expected ARG:MODE, got '{}'", entry);
    is_stochastic |= parse_choice(fields[1], {"environment", "stochastic"}) == "stochastic";
  }
  return is_stochastic;
}

}  // namespace

Option dtype_option(std::string_view name, std::string_view help) {
  return {name, "f32", help, check_dtypes};
}

Option tag_option(std::string_view name, std::string_view default_tag, std::string_view help) {
  return {name, default_tag, help, check_tags};
}

Option dtype_option_following_dt(std::string_view name, std::string_view help) {
  return {.name = name, .help = help, .check = check_dtypes, .follows = "dt"};
}

Option real_option(std::string_view name, std::string_view default_value, std::string_view help) {
  return {name, default_value, help, [](std::string_view value) { parse_real(value); }};
}

Option strides_option(std::string_view help) {
  return {.name = "strides", .help = help, .takes_sweep = true};
}

Option direction_option() {
  return {"dir", "FWD_D",
          "FWD_D (training), FWD_I (inference), BWD_D, or BWD_DW for the parameters too",
          check_direction};
}

Option in_place_option() {
  return {"inplace", "false", "Whether dst overwrites src",
          [](std::string_view value) { parse_bool(value); }};
}

Option minibatch_option() {
  return {.name = "mb",
          .default_value = "0",
          .help = "Replaces the first extent, unless it is 0",
          .takes_sweep = true};
}

std::vector<Option> with_attributes(std::vector<Option> options) {
  options.push_back({"attr-scales", "",
                     "Such as src:common:0.25+wei:per_ocic:f16:32x1+dst:common:2",
                     [](std::string_view value) { parse_quantizations(value, ""); }});
  options.push_back({"attr-zero-points", "", "Such as src:common:1+wei:per_oc:s8",
                     [](std::string_view value) { parse_quantizations("", value); }});
  options.push_back({"attr-post-ops", "", "Ops on the f32 result, such as swish:1+mul:f16:per_oc",
                     [](std::string_view value) { parse_post_ops(value); }});
  options.push_back(
      {"attr-fpmath", "strict",
       "What a matmul may cut f32 operands to: tf32, bf16, f16 or any; :true for integers too",
       check_fpmath});
  options.push_back({"attr-acc-mode", "strict", "The accumulator: relaxed, any, f32, f16 or s32",
                     check_acc_mode});
  options.push_back({"attr-rounding-mode", "", "",
                     [](std::string_view value) { has_stochastic_rounding(value); }});
  for (const MissingAttribute& missing : missing_attributes) options.push_back({missing.option});
  return options;
}

void refuse_missing_attributes(const Problem& problem, bool has_math_modes) {
  for (const auto& [option, feature] : missing_attributes) {
    if (!problem.is_default(option)) throw Unsupported("ulpgate has no {} (--{})", feature, option);
  }
  if (has_stochastic_rounding(problem["attr-rounding-mode"])) {
    throw Unsupported("ulpgate has no stochastic rounding (--attr-rounding-mode)");
  }
  for (const std::string_view option : {"attr-fpmath", "attr-acc-mode"}) {
    if (!has_math_modes && !problem.is_default(option)) {
      throw Unsupported("ulpgate has no --{} for --{}", option, problem.driver->name);
    }
  }
}

bool is_training(const Problem& problem) { return lowercase(problem["dir"]) != "fwd_i"; }

std::vector<std::string> per_tensor(const Problem& problem, std::string_view option, size_t count) {
  std::vector<std::string> pieces = split(problem[option], ':');
  if (pieces.size() == 1) pieces.resize(count, problem[option]);
  if (pieces.size() != count) {
    throw InputError("--{} takes one value, or {} separated by colons; got '{}'", option, count,
                     problem[option]);
  }
  return pieces;
}

std::vector<Dims> parse_shapes(const Problem& problem, size_t least, size_t most) {
  std::vector<Dims> shapes;
  for (const std::string& text : split(problem.descriptor, ':')) {
    shapes.push_back(parse_dims(text));
    shapes.back().resize(std::max(shapes.back().size(), shapes.front().size()), 1);
  }
  if (shapes.size() < least || shapes.size() > most) {
    throw InputError("expected {}, got '{}'", problem.driver->descriptor, problem.descriptor);
  }
  for (const Dims& dims : shapes) check_dims(dims);
  return shapes;
}

Dims parse_shape(const Problem& problem) { return parse_shapes(problem, 1, 1).front(); }

Dims with_minibatch(const Problem& problem, Dims dims) {
  if (const int64_t minibatch = parse_integer(problem["mb"]); minibatch != 0) dims[0] = minibatch;
  return dims;
}

}  // namespace ulpgate
