#include "reference/preimage.hpp"

#include "core/parallel.hpp"
#include "core/simd/loop.hpp"

namespace ulpgate {

std::optional<Preimage> by_formula(const Reach& reach, std::string_view role,
                                   const std::function<double(double)>& inverse, bool is_exact) {
  if (!reach.can_set_whole(role)) return std::nullopt;
  return Preimage{.write =
                      [=](const View& wanted, const Preimage::Claim& claim) {
                        if (const auto input = claim(role))
                          map_values(wanted, *input,
                                     [&](double y, int64_t /*index*/) { return inverse(y); });
                      },
                  .is_exact = is_exact};
}

void map_values(const View& from, const View& to,
                const std::function<double(double, int64_t)>& change) {
  const View source = from.coalesced();
  const View target = to.coalesced();
  parallel_pieces(from.count(), strip_length, [&](int64_t first, int64_t count) {
    StripOf<double> values;
    source.read(first, count, values.data());
    for (int64_t i = 0; i < count; ++i) values[i] = change(values[i], first + i);
    target.write(first, count, values.data());
  });
}

void set_all(const View& view, double value) {
  const View walk = view.in_memory_order();
  StripOf<double> values;
  values.fill(value);
  parallel_pieces(walk.count(), strip_length,
                  [&](int64_t first, int64_t count) { walk.write(first, count, values.data()); });
}

}  // namespace ulpgate
