#include "harness/verdict/difference.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/float_math.hpp"
#include "core/simd/loop.hpp"
#include "core/text.hpp"

namespace ulpgate {

Difference::Difference(const View& a, const View& b, int64_t axis) : along(a.dims[axis]) {
  const int64_t stride = row_major_strides(a.dims)[axis];
  const View walk_a = a.coalesced();
  const View walk_b = b.coalesced();
  StripOf<double> x;
  StripOf<double> y;
  for (int64_t done = 0, total = a.count(); done < total; done += strip_length) {
    const int64_t length = std::min(strip_length, total - done);
    walk_a.read(done, length, x.data());
    walk_b.read(done, length, y.data());
    for (int64_t i = 0; i < length; ++i) {
      if (is_same(x[i], y[i])) continue;
      along[(done + i) / stride % a.dims[axis]] = true;
      if (count++ > 0) continue;
      first = coordinates_of(done + i, a.dims);
      left = x[i];
      right = y[i];
    }
  }
}

std::string index_ranges(const std::vector<bool>& along) {
  constexpr size_t most_shown = 6;
  std::vector<std::string> shown;
  for (size_t start = 0; start < along.size(); ++start) {
    if (!along[start]) continue;
    if (shown.size() == most_shown) return join(shown, ", ") + "...";
    size_t end = start;
    while (end + 1 < along.size() && along[end + 1]) ++end;
    shown.push_back(end == start ? std::to_string(start) : fmt::format("{}-{}", start, end));
    start = end;
  }
  return join(shown, ", ");
}

}  // namespace ulpgate
