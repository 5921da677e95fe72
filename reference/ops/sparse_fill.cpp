#include "reference/ops/sparse_fill.hpp"

#include <algorithm>

#include "reference/groups.hpp"

namespace ulpgate {

Recipe sparse_recipe(const Dims& axes, int64_t n) {
  Pattern pattern = Pattern::normal(64);
  pattern.density = std::min(0.5, 8 / static_cast<double>(n));
  return {pattern, [=](const View& view, Random random) {
            patch_groups(view, axes, [&](const View& members, int64_t group, int64_t first) {
              const int64_t ends = random.below(4, group);
              if (ends != 0) members.set(first + n - 1, -47.3);
              if (ends != 1) members.set(first + (ends == 0 ? 0 : n / 2), 83.1);
            });
          }};
}

}  // namespace ulpgate
