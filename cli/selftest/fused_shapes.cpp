#include "cli/selftest/fused_shapes.hpp"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

namespace ulpgate {
namespace {

struct Shapes {
  std::string_view file;
  std::string_view pattern;     // With {0} to {3} for the extents
  std::array<int64_t, 4> most;  // Of each extent
};

constexpr Shapes shapes[] = {
    {"/causal.json", "q:{0}x{1}x{2}+k:{0}x{2}x{1}+v:{0}x{1}x{3}", {2, 140, 64, 64}},
    {"/grouped_query.json", "q:{0}x{1}x{2}x{3}+k:{0}x1x{3}x{2}+v:{0}x1x{2}x{3}", {3, 4, 70, 32}},
    {"/decode.json", "q:{0}x1x{2}+k:{0}x{2}x{1}+v:{0}x{1}x{3}", {8, 1100, 32, 32}},
    {"/mlp.json", "x:{0}x{1}+w_gate:{1}x{2}+w_up:{1}x{2}+w_down:{2}x{3}", {17, 260, 260, 70}},
    {"/residual_rms_norm.json", "x:{0}x{1}+residual:{0}x{1}+gain:{1}", {17, 4100, 1, 1}},
    {"/residual_layer_norm.json", "x:{0}x{1}+residual:{0}x{1}+gain:{1}+bias:{1}", {17, 4100, 1, 1}},
    // The labels' own fill fixes the number of classes.
    {"/loss.json", "logits:{0}x131+labels:{0}x1", {260, 1, 1, 1}},
    {"/long_loss.json", "logits:{0}x131072+labels:{0}x1", {2, 1, 1, 1}},
    {"/decoder_block_small.json", "x:{0}x64", {70, 1, 1, 1}},
};

}  // namespace

std::string random_shapes(std::string_view graph_file, Random random) {
  for (const auto& [file, pattern, most] : shapes) {
    if (!graph_file.ends_with(file)) continue;
    std::array<int64_t, 4> extents{};
    for (int64_t i = 0; i < std::ssize(extents); ++i) {
      // Dividing the range by up to 8 favours small extents, where the edge cases are.
      const int64_t range = most[i] < 8 ? most[i] : most[i] >> random.below(4, 2 * i);
      extents[i] = 1 + random.below(range, 2 * i + 1);
    }
    return fmt::format(fmt::runtime(pattern), extents[0], extents[1], extents[2], extents[3]);
  }
  throw std::logic_error(fmt::format("the zoo cannot draw shapes for {}", graph_file));
}

}  // namespace ulpgate
