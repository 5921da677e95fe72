#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/dims.hpp"
#include "core/text.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {

// Draws the parts of a random problem. Put several draws in statements or in a braced list: the
// order of a call's arguments varies, and a seed must mean the same to every compiler.
class Dice {
 public:
  // The default contract's longest chain of additions. Past it a correct serial sum may fail.
  static constexpr int64_t longest_sum = 16384;
  static constexpr int64_t usual_elements = 1 << 16;
  static constexpr std::string_view float_types = "f32 f32 bf16 f16";
  static constexpr std::string_view all_types = "f32 f32 bf16 f16 s32 s8 u8";
  static constexpr std::string_view narrow_types = "f8_e4m3 f8_e4m3 f8_e5m2 f4_e2m1 s4 u4";

  explicit Dice(Random random) : random_(random) {}

  int64_t below(int64_t end) { return random_.below(end, draws_++); }
  int64_t between(int64_t first, int64_t last) { return first + below(last - first + 1); }
  bool one_in(int64_t count) { return below(count) == 0; }
  // One of `choices`, which have spaces between them.
  std::string pick(std::string_view choices);
  // --name=<one of the choices>
  std::string option(std::string_view name, std::string_view choices);
  // --name=TENSOR:<one of its choices>+..., with each tensor left out half the time.
  std::string attribute(std::string_view name, const Settings& choices_by_tensor);
  Dims permutation(size_t rank);

  // Often 1, a prime, or next to a multiple of a vector's width.
  int64_t extent(int64_t most);
  // At most `elements` in all. `long_axis` gets up to longest_sum.
  Dims shape(size_t rank, std::optional<size_t> long_axis = {}, int64_t elements = usual_elements);
  // With some extents replaced by 1.
  Dims broadcast(Dims dims);

  std::string tag(size_t rank);
  // The options that lay out tensors of these shapes: a tag option for each, or else --strides.
  std::string layouts(const std::vector<std::string_view>& tag_options,
                      const std::vector<Dims>& shapes);
  // --attr-post-ops, which is mostly empty, for a dst of this rank.
  std::string post_ops(size_t rank);

 private:
  Dims strides(const Dims& dims);

  Random random_;
  int64_t draws_ = 0;
};

}  // namespace ulpgate
