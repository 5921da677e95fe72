#include "harness/fill/specials.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/float_math.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

// Five values at three places each.
constexpr int64_t combinations = 15;

double special_value(int64_t turn, DType dtype) {
  // For an integer type, the ends of its range, which f32 cannot tell from their neighbours.
  if (!info(dtype).is_float) return turn % 2 == 0 ? info(dtype).max - 1 : info(dtype).lowest + 1;
  const std::array<double, 5> values{not_a_number, infinity, -infinity, -0.0,
                                     info(dtype).min_normal * 0.375};
  return values.at(turn % values.size());
}

// Code that rounds on the bits turns a NaN with a full payload into -0, and one with only its last
// bit into an infinity.
void set_special(const View& view, int64_t index, int64_t turn) {
  const double value = special_value(turn, view.dtype);
  view.set(index, value);
  const int64_t payload = turn / 5 % 4;
  const DTypeInfo& type = info(view.dtype);
  if (!std::isnan(value) || payload == 0 || !type.has_infinity) return;
  const uint32_t sign = 1U << (8 * type.bytes - 1);
  const uint32_t exponent = sign - (1U << (type.precision - 1));
  const std::array<uint32_t, 3> patterns{sign - 1, exponent + 1, sign | (sign - 2)};
  std::memcpy(view.address(index), &patterns.at(payload - 1), type.bytes);
}

}  // namespace

void add_specials(const Graph& graph, const Node& node, size_t input, int64_t draw,
                  Recipe& recipe) {
  const Tensor& tensor = graph.tensors[node.inputs[input].tensor];
  if (tensor.count() == 0) return;
  if (!info(tensor.dtype).is_float && !op_of(node).is_exact(graph, node)) return;
  // A special spoils its whole group, and every output that the group is broadcast to.
  const Dims combined = op_of(node).combined_axes(graph, node, node.inputs[input]);
  const int64_t groups = tensor.count() / count_along(tensor.dims, combined);
  const int64_t count = std::clamp<int64_t>(groups / 4, 1, 2 * combinations);
  // So an input with few groups takes turns with the others. The first has most turns.
  const bool takes_turns = groups < 4 && node.inputs.size() > 1;
  const bool is_its_turn = input == 0 ? draw % 4 != 3 : draw % 4 == 3;
  if (!takes_turns || is_its_turn) {
    recipe.patch = [=, dims = tensor.dims](const View& view, Random random) {
      for (int64_t turn = draw * count; turn < (draw + 1) * count; ++turn) {
        int64_t index = 0;
        for (size_t axis = 0; axis < dims.size(); ++axis) {
          // Along the other axes, only the first and the last group are kept for the ends.
          const bool is_placed = (axis_set(combined) >> axis & 1) != 0 || turn % count < 2;
          const int64_t anywhere = random.fork(turn).below(dims[axis], static_cast<int64_t>(axis));
          const std::array<int64_t, 3> places{dims[axis] - 1, 0, anywhere};
          index = index * dims[axis] + (is_placed ? places.at(turn % places.size()) : anywhere);
        }
        set_special(view, index, turn);
      }
    };
  }
  if (input == 0 || takes_turns) recipe.draws = ceil_div(input == 0 ? combinations : 4, count);
}

}  // namespace ulpgate
