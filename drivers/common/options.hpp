#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/dims.hpp"
#include "drivers/driver.hpp"

// The options that several drivers share, and what a problem says through them.
namespace ulpgate {

// Each of these two takes one value, or several separated by colons.
Option dtype_option(std::string_view name, std::string_view help);
Option tag_option(std::string_view name, std::string_view default_tag, std::string_view help);

// --sdt or --ddt, for which --dt is a shorthand.
Option dtype_option_following_dt(std::string_view name, std::string_view help);
Option real_option(std::string_view name, std::string_view default_value, std::string_view help);
Option strides_option(std::string_view help);
Option direction_option();
Option in_place_option();
Option minibatch_option();

// `options`, then the --attr-* options.
std::vector<Option> with_attributes(std::vector<Option> options);

// Throws Unsupported where an attribute asks for a feature that ulpgate lacks. A driver that hands
// --attr-fpmath and --attr-acc-mode to its op has the math modes.
void refuse_missing_attributes(const Problem& problem, bool has_math_modes = false);

bool is_training(const Problem& problem);

// One piece of the option's value for each of `count` tensors. A single piece stands for them all.
std::vector<std::string> per_tensor(const Problem& problem, std::string_view option, size_t count);

// The descriptor's shapes, `least` to `most` of them. A later one that is shorter than the first
// gets extents of 1 at its end, as in benchdnn.
std::vector<Dims> parse_shapes(const Problem& problem, size_t least, size_t most);
Dims parse_shape(const Problem& problem);

// With its first extent replaced by --mb, if that is given.
Dims with_minibatch(const Problem& problem, Dims dims);

}  // namespace ulpgate
