#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/dims.hpp"

// The small forms that the values of many options have.
namespace ulpgate {

// The word in lower case. Throws InputError if it is none of the choices.
std::string parse_choice(std::string_view word, std::initializer_list<std::string_view> choices);
// The letters in upper case. Throws InputError for one that is not in `known`.
std::string parse_flags(std::string_view letters, std::string_view known);

// The entries of an attribute, which have a plus between them. None for an empty text.
std::vector<std::string> split_entries(std::string_view text);

// A number, or one of benchdnn's names for one. `channel_axis` is the axis that per_oc means.
int64_t parse_mask(std::string_view policy, size_t channel_axis);

// The extents of the axes whose bit is set in `mask`, and 1 for the others.
Dims masked_dims(const Dims& dims, int64_t mask);

}  // namespace ulpgate
