#include "harness/verdict/slices.hpp"

#include <algorithm>
#include <numeric>

#include "core/parallel.hpp"
#include "core/runs.hpp"
#include "core/text.hpp"

namespace ulpgate {

int64_t row_axis(const Dims& dims) {
  int64_t axis = std::ssize(dims) - 1;
  while (axis > 0 && dims[axis] == 1) --axis;
  return axis;
}

SliceSums::SliceSums(const Dims& dims, const Dims& order) : dims_(dims), sums_(thread_count()) {
  Dims axes = all_axes(dims.size());
  std::erase_if(axes, [&](int64_t axis) { return dims[axis] == 1; });
  add_family({}, order);
  for (const int64_t axis : axes) add_family({axis}, order);
  if (axes.size() > 2) add_family({axes.begin(), axes.end() - 1}, order);
}

void SliceSums::add_family(const Dims& fixed, const Dims& order) {
  // A shorter slice shows little that its elements do not, and more slices take too much memory.
  constexpr int64_t fewest_elements = 8;
  constexpr int64_t most_slices = 1 << 20;
  const int64_t count = count_along(dims_, fixed);
  if (!fixed.empty() && (count * fewest_elements > element_count(dims_) || count > most_slices))
    return;
  Dims extents(dims_.size(), 1);
  for (const int64_t axis : fixed) extents[axis] = dims_[axis];
  const View numbers{DType::u8, extents, row_major_strides(extents)};
  families_.push_back({extents, slices_, numbers.broadcast(dims_).permuted(order).coalesced()});
  slices_ += count;
}

void SliceSums::add(int64_t first, int64_t count, const double* figures) {
  std::vector<double>& sums = sums_[thread_index()];
  sums.resize(slices_);
  for (const Family& family : families_) {
    const int64_t step = family.walk.strides.back();
    for_each_run(family.walk.dims, family.walk.strides, first, count,
                 [&](int64_t slice, int64_t length, int64_t done) {
                   double* const sum = &sums[family.first + slice];
                   const double* const run = figures + done;
                   if (step == 0) *sum += std::reduce(run, run + length);
                   for (int64_t i = 0; step != 0 && i < length; ++i) sum[i * step] += run[i];
                 });
  }
}

std::vector<double> SliceSums::take() {
  std::vector<double> total;
  for (std::vector<double>& sums : sums_) {
    total.resize(std::max(total.size(), sums.size()));
    for (size_t i = 0; i < sums.size(); ++i) total[i] += sums[i];
    sums.clear();
  }
  return total;
}

const SliceSums::Family& SliceSums::family_of(int64_t slice) const {
  return *std::prev(std::ranges::upper_bound(families_, slice, {}, &Family::first));
}

int64_t SliceSums::elements_of(int64_t slice) const {
  return element_count(dims_) / element_count(family_of(slice).extents);
}

std::string SliceSums::name_of(int64_t slice) const {
  if (slice == 0) return "";
  const Family& family = family_of(slice);
  const Dims at = coordinates_of(slice - family.first, family.extents);
  std::vector<std::string> words;
  for (size_t axis = 0; axis < at.size(); ++axis)
    words.push_back(family.extents[axis] > 1 ? std::to_string(at[axis]) : ":");
  return "[" + join(words, ",") + "]";
}

}  // namespace ulpgate
