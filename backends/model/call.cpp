#include "backends/model/call.hpp"

#include <algorithm>
#include <exception>

namespace ulpgate::model {
namespace {

// Less work than this is not worth waking a thread for.
constexpr int64_t least_shared_elements = 1 << 16;

const View* find_view(const Views& views, std::string_view role) {
  const auto found = views.find(role);
  return found == views.end() ? nullptr : &found->second;
}

}  // namespace

const View* Call::input(std::string_view role) const { return find_view(inputs, role); }

const View* Call::output(std::string_view role) const { return find_view(outputs, role); }

float Call::divide(float dividend, float divisor) const {
  const bool is_coarse = has("reciprocal-12-bits");
  if (arithmetic.division == Division::true_division && !is_coarse) return dividend / divisor;
  // A GPU scales an extreme divisor first, so that its reciprocal stays in range. A wider range
  // has the same effect.
  const Format wide{.bits = is_coarse ? 12 : 24, .min_normal = 0x1p-200, .overflow = 0x1p200};
  return static_cast<float>(dividend * wide.round(1.0 / divisor));
}

void Call::share(int64_t count, int64_t cost, const RangeBody& body) const {
  const int64_t parts = std::min<int64_t>(threads, count);
  if (parts <= 1 || cost < least_shared_elements / count) return body(0, count);
  std::vector<std::exception_ptr> errors(parts);
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (int64_t part = 0; part < parts; ++part) {
    try {
      body(count * part / parts, count * (part + 1) / parts);
    } catch (...) {
      errors[part] = std::current_exception();
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void Call::for_each_piece(int64_t count, const RangeBody& body) const {
  share(ceil_div(count, piece_size), piece_size, [&](int64_t first, int64_t end) {
    for (int64_t piece = first; piece < end; ++piece) {
      body(piece * piece_size, std::min(count, (piece + 1) * piece_size));
    }
  });
}

Rows::Rows(const View& tensor, const Dims& axes) {
  Dims order = all_axes(tensor.dims.size());
  std::stable_partition(order.begin(), order.end(), [&](int64_t axis) {
    return std::find(axes.begin(), axes.end(), axis) == axes.end();
  });
  view = tensor.permuted(order).coalesced();
  for (const int64_t axis : order) {
    (std::ranges::contains(axes, axis) ? length : count) *= tensor.dims[axis];
  }
}

}  // namespace ulpgate::model
