#include "drivers/common/dice.hpp"

#include <fmt/core.h>

namespace ulpgate {

std::string Dice::pick(std::string_view choices) {
  const std::vector<std::string> values = split(choices, ' ');
  return values[below(std::ssize(values))];
}

std::string Dice::option(std::string_view name, std::string_view choices) {
  return fmt::format("--{}={}", name, pick(choices));
}

std::string Dice::attribute(std::string_view name, const Settings& choices_by_tensor) {
  std::vector<std::string> entries;
  for (const auto& [tensor, choices] : choices_by_tensor) {
    if (one_in(2)) entries.push_back(tensor + ":" + pick(choices));
  }
  return fmt::format("--{}={}", name, join(entries, "+"));
}

Dims Dice::permutation(size_t rank) {
  Dims order = all_axes(rank);
  for (int64_t left = std::ssize(order); left > 1; --left) {
    std::swap(order[left - 1], order[below(left)]);
  }
  return order;
}

int64_t Dice::extent(int64_t most) {
  const auto near_a_vector = [&] {
    const int64_t vectors = parse_integer(pick("4 8 16 16 24 32 32 48 64 96 128 256"));
    return vectors + between(-1, 1);
  };
  for (;;) {
    const int64_t kind = below(8);
    const int64_t drawn = kind < 1   ? 1
                          : kind < 3 ? between(2, 4)
                          : kind < 4 ? parse_integer(pick("5 7 11 13 19 23 37 53 67 101 131"))
                          : kind < 6 ? near_a_vector()
                                     : between(1, 35);
    if (drawn <= most) return drawn;
  }
}

Dims Dice::shape(size_t rank, std::optional<size_t> long_axis, int64_t elements) {
  Dims dims(rank, 1);
  if (long_axis) {
    // Each power of two is as likely a bound as any other.
    const int64_t bound = std::min(longest_sum >> below(13), elements);
    dims[*long_axis] = one_in(3) ? extent(elements) : between(1, bound);
    if (bound < longest_sum && bound < elements && one_in(6)) {
      dims[*long_axis] = bound + between(-1, 1);
    }
  }
  for (const size_t axis : permutation(rank)) {
    if (axis != long_axis) dims[axis] = extent(elements / element_count(dims));
  }
  return dims;
}

Dims Dice::broadcast(Dims dims) {
  for (int64_t& size : dims) size = one_in(3) ? 1 : size;
  return dims;
}

std::string Dice::tag(size_t rank) {
  if (rank == 1 || one_in(2)) return "abx";
  if (one_in(2)) return pick("axb axb aBx8b aBx16b padded tiled");
  std::string letters;
  for (const int64_t axis : permutation(rank)) letters += static_cast<char>('a' + axis);
  return letters;
}

Dims Dice::strides(const Dims& dims) {
  const Dims order = one_in(3) ? permutation(dims.size()) : all_axes(dims.size());
  Dims strides(dims.size());
  int64_t step = one_in(8) ? 2 : 1;
  for (size_t place = dims.size(); place-- > 0;) {
    strides[order[place]] = step;
    step = step * dims[order[place]] + (one_in(2) ? 0 : between(1, 17));
  }
  return strides;
}

std::string Dice::layouts(const std::vector<std::string_view>& tag_options,
                          const std::vector<Dims>& shapes) {
  std::vector<std::string> pieces;
  if (one_in(5)) {
    for (const Dims& dims : shapes) pieces.push_back(one_in(3) ? "" : to_string(strides(dims)));
    return "--strides=" + join(pieces, ":");
  }
  for (const std::string_view name : tag_options) {
    pieces.push_back(option(name, tag(shapes.front().size())));
  }
  return join(pieces, " ");
}

std::string Dice::post_ops(size_t rank) {
  std::vector<std::string> ops;
  for (int64_t left = one_in(4) ? between(1, 3) : 0; left > 0; --left) {
    if (one_in(2)) {
      ops.push_back(
          pick("relu relu:0.25 tanh logistic gelu_erf gelu_tanh swish:1 abs square "
               "linear:2:0.5 clip:-1:2 sum sum:0.5 sum:0.25:3"));
      continue;
    }
    std::vector<std::string> fields{pick("add add mul mul sub max min prelu")};
    if (fields.front() != "prelu") fields.push_back(pick(float_types));
    fields.push_back(std::to_string(below(int64_t{1} << rank)));
    ops.push_back(join(fields, ":"));
  }
  return "--attr-post-ops=" + join(ops, "+");
}

}  // namespace ulpgate
