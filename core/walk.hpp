#pragma once

#include <vector>

#include "core/view.hpp"

namespace ulpgate {

// Reads a view that does not change meanwhile, from several threads. Where the walk runs across
// the layout, each element would cost a cache line. So a thread that reads on from where it stopped
// first transposes a panel: as many rows as share their cache lines.
class Walk {
 public:
  explicit Walk(const View& view);

  void read(int64_t first, int64_t count, double* values) const;

 private:
  struct alignas(64) Panel {
    std::vector<std::byte> memory;
    int64_t first = 0;
    int64_t end = 0;
    int64_t next_read = -1;
  };

  void turn(Panel& panel, int64_t index) const;

  View view_;
  size_t axis_ = 0;  // Along which elements are adjacent. A row is all that lies within it.
  int64_t row_length_ = 0;
  int64_t panel_rows_ = 0;
  mutable std::vector<Panel> panels_;  // By thread; none where they would not pay
};

}  // namespace ulpgate
