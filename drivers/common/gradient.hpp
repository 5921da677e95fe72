#pragma once

#include "drivers/common/chain.hpp"

// What the drivers with a backward pass share.
namespace ulpgate {

class Dice;

bool is_backward(const Problem& problem);
// Whether the gradients of the parameters are wanted too, as under BWD_DW.
bool trains_parameters(const Problem& problem);

// The graph of a gradient op, whose result is named diff_src. In place, that overwrites diff_dst.
// Throws Unsupported for post-ops, scales and zero points.
Graph finish_gradient(Chain chain, const Problem& problem, const Storage& diff_src);

// --dir with one of `directions`, and for a forward one, post-ops half of the time.
std::string draw_direction(Dice& dice, std::string_view directions, size_t rank);

}  // namespace ulpgate
