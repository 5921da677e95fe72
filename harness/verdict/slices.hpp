#pragma once

#include <string>
#include <vector>

#include "core/view.hpp"

namespace ulpgate {

// Adds up a figure over each slice of a tensor: the whole, all that shares an index along one axis,
// and each row. Slices are numbered from 0, the whole.
class SliceSums {
 public:
  // Of a tensor that is walked with its axes in this order.
  SliceSums(const Dims& dims, const Dims& order);

  // From any thread.
  void add(int64_t first, int64_t count, const double* figures);
  // The sums by slice, which then start from zero again. Empty if nothing was added.
  std::vector<double> take();

  int64_t slices() const { return slices_; }
  int64_t elements_of(int64_t slice) const;
  // Such as "[:,127,:]"; empty for the whole.
  std::string name_of(int64_t slice) const;

 private:
  // The slices that fix the same axes.
  struct Family {
    Dims extents;  // Those of the fixed axes, and 1 for the others
    int64_t first;
    View walk;  // Has no memory: an element's offset is its slice, counted from `first`
  };

  void add_family(const Dims& fixed, const Dims& order);
  const Family& family_of(int64_t slice) const;

  Dims dims_;
  std::vector<Family> families_;
  int64_t slices_ = 0;
  std::vector<std::vector<double>> sums_;  // By thread
};

// The last axis with more than one index, along which rows lie.
int64_t row_axis(const Dims& dims);

}  // namespace ulpgate
