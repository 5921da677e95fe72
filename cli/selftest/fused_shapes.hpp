#pragma once

#include <string>
#include <string_view>

#include "reference/recipe.hpp"

namespace ulpgate {

// A random value of --in-shapes for one of the graphs that the zoo's fused kernels run on.
std::string random_shapes(std::string_view graph_file, Random random);

}  // namespace ulpgate
