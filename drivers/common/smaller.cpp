#include "drivers/common/smaller.hpp"

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "drivers/common/options.hpp"
#include "drivers/common/quantization.hpp"

namespace ulpgate {
namespace {

// Only a tag that names each axis, such as acb, depends on the rank.
std::string tag_without(std::string tag, size_t axis) {
  if (tag.find_first_not_of("abcdefghijkl") != std::string::npos || tag.size() < 2) return tag;
  const auto letter = static_cast<char>('a' + axis);
  std::erase(tag, letter);
  for (char& other : tag) other = static_cast<char>(other > letter ? other - 1 : other);
  return tag;
}

std::string strides_without(const std::string& text, size_t axis) {
  std::vector<std::string> strides = split(text, 'x');
  if (axis < strides.size()) strides.erase(strides.begin() + static_cast<ptrdiff_t>(axis));
  return join(strides, "x");
}

void drop_from_layouts(Problem& problem, size_t axis) {
  for (const Option& option : problem.driver->options) {
    const bool is_tag = option.name.ends_with("tag");
    if (!is_tag && option.name != "strides") continue;
    std::vector<std::string> pieces = split(problem[option.name], ':');
    for (std::string& piece : pieces) {
      piece = is_tag ? tag_without(piece, axis) : strides_without(piece, axis);
    }
    problem.set(option.name, join(pieces, ":"));
  }
}

// Dropping an axis would move such scales to another one.
bool has_scales_along_axes(const Problem& problem) {
  const auto varies = [](const auto& parameter) { return parameter && parameter->value.empty(); };
  return std::ranges::any_of(
      parse_quantizations(problem["attr-scales"], problem["attr-zero-points"]),
      [&](const auto& of) { return varies(of.second.scale) || varies(of.second.zero_point); });
}

}  // namespace

Dims smaller_extents(int64_t extent) {
  std::set<int64_t> extents{1, 2, 3};
  for (int64_t power = 4; power < extent; power *= 2) {
    // A fault may need whole vectors, any tail, or this very tail.
    extents.insert({power, power + 1, power + extent % power});
  }
  // These bisect the way to a threshold.
  for (int64_t cut = extent / 2; cut > 0; cut /= 2) extents.insert(extent - cut);
  return {extents.begin(), extents.lower_bound(extent)};
}

std::vector<Problem> smaller_problems(const Problem& problem, const std::vector<Dims>& shapes,
                                      const StepWriter& write) {
  std::vector<Problem> problems;
  const auto add = [&](const Step& step) {
    Problem next = problem;
    if (step.dropped_axis) drop_from_layouts(next, *step.dropped_axis);
    if (write(step, next)) problems.push_back(std::move(next));
  };
  const size_t rank = shapes.front().size();
  for (size_t axis = 0; axis < rank; ++axis) {
    int64_t extent = 1;
    for (const Dims& dims : shapes) extent = std::max(extent, dims[axis]);
    if (extent == 1 && rank > 1) {
      Step step{shapes, axis};
      for (Dims& dims : step.shapes) dims.erase(dims.begin() + static_cast<ptrdiff_t>(axis));
      add(step);
    }
    for (const int64_t smaller : smaller_extents(extent)) {
      Step step{shapes};
      for (Dims& dims : step.shapes) dims[axis] = std::min(dims[axis], smaller);
      add(step);
    }
  }
  return problems;
}

std::string descriptor_of(const std::vector<Dims>& shapes) {
  std::vector<std::string> texts;
  for (const Dims& dims : shapes) texts.push_back(to_string(dims));
  return join(texts, ":");
}

std::vector<Problem> smaller_descriptors(const Problem& problem) {
  return smaller_problems(problem, parse_shapes(problem, 1, 2),
                          [](const Step& step, Problem& next) {
                            next.descriptor = descriptor_of(step.shapes);
                            return !step.dropped_axis || !has_scales_along_axes(next);
                          });
}

}  // namespace ulpgate
