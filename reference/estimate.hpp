#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "core/contract.hpp"
#include "core/graph.hpp"
#include "core/simd/loop.hpp"
#include "core/view.hpp"

namespace ulpgate {

// The reference's word on some elements: the fp64 `value`, and the `bound` within which a legal
// kernel holds it just before the last rounding, to the tensor's type. Three bounds are special:
//   infinity     nothing is owed, since a legal kernel may overflow or the like;
//   NaN          the value itself or a NaN is owed;
//   either_sign  the value, which is not finite, or its negation is owed.
// Both arrays may be read up to a whole vector past the last element.
struct Estimates {
  const double* value;
  const double* bound;
  // Optional: a tighter bound for errors of its own sign. Truncation only ever shrinks a sum, so
  // the other side can be held to what rounding to nearest does. A sink may ignore it.
  const double* one_sided = nullptr;
  // Optional: the expected error. It is the bound with SumRule::noise for each sum's worst case, so
  // an op that adds nothing has none.
  const double* noise = nullptr;
};

constexpr double either_sign = -std::numeric_limits<double>::infinity();

struct EstimateStrip {
  StripOf<double> value;
  StripOf<double> bound;

  Estimates estimates() const { return {value.data(), bound.data()}; }
};

struct NoisyStrip : EstimateStrip {
  StripOf<double> noise;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the base knows no noise
  Estimates estimates() const { return {value.data(), bound.data(), nullptr, noise.data()}; }
};

// Receives one tensor's estimates piece by piece, so that no fp64 copy of it is needed.
class Sink {
 public:
  virtual ~Sink() = default;
  // From now on an index counts elements with the axes in this order, the last one fastest.
  virtual void open(const Dims& order) = 0;
  // Called from several threads, once for each element, with at most strip_length at a time.
  virtual void take(int64_t first, int64_t count, Estimates estimates) = 0;
};

enum class Purpose : uint8_t {
  judge,   // Bounds are as tight as they can be made
  replay,  // Values and noise matter. A finite bound may be loose
};

// How a legal kernel's values of a decoded operand may differ from those in its view.
struct Doubt {
  double relative = 0;
  double absolute = 0;
  // A kernel may leave an offset in the values, and take its share out of the result afterwards.
  double offset = 0;
  double offset_grain = std::numeric_limits<double>::infinity();
};

// What the reference needs to evaluate any node of a graph.
struct Context {
  const Graph& graph;
  const Contract& contract;
  std::span<const View> views;  // By TensorId; those of the node's inputs must be set
  Purpose purpose = Purpose::judge;
  std::span<const Doubt> doubts = {};  // By TensorId, if any operand was decoded ahead of its op

  Doubt doubt_of(TensorId id) const { return doubts.empty() ? Doubt{} : doubts[id]; }

  const View& view(const Node& node, std::string_view role) const {
    return views[node.input(role).value()];
  }
};

}  // namespace ulpgate
