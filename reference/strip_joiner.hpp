#pragma once

#include "reference/estimate.hpp"

namespace ulpgate {

// A sink's cost is mostly per call, so this joins one thread's short, adjacent pieces into strips.
class StripJoiner {
 public:
  struct Room {
    double* value;
    double* bound;
    double* noise;
  };

  explicit StripJoiner(Sink& sink) : sink_(sink) {}

  // Where the estimates of these elements go. They must be there before the next call.
  Room room_for(int64_t first, int64_t count) {
    if (first != first_ + count_ || count_ + count > strip_length) {
      flush();
      first_ = first;
    }
    const Room room{&strip_.value[count_], &strip_.bound[count_], &strip_.noise[count_]};
    count_ += count;
    return room;
  }

  void flush() {
    if (count_ > 0) sink_.take(first_, count_, strip_.estimates());
    count_ = 0;
  }

 private:
  NoisyStrip strip_;
  Sink& sink_;
  int64_t first_ = 0;
  int64_t count_ = 0;
};

}  // namespace ulpgate
