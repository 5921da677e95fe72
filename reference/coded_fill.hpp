#pragma once

#include <optional>
#include <string_view>

#include "reference/coding.hpp"
#include "reference/recipe.hpp"

// Fills for narrow types. Their few values must be placed with care, or every result saturates or
// rounds to zero, and checks little.
namespace ulpgate {

// The fills whose results lie midway between two of dst's values.
inline bool wants_ties(std::string_view fill) { return fill == "halfway" || fill == "odd-halves"; }

// What the graph's last result can show of a node's, through a dst scale if that is given.
struct Window {
  double step;  // The smallest result that keeps all the precision of the type
  double max;
  bool is_small;  // Whether ordinary results would saturate

  explicit Window(const FillPlan& plan);
};

// An input of a node as it is stored: codes, and the scales and zero points that turn them into
// numbers, if any. All values here are centred, so they count from the zero point. A setter leaves
// alone what is not the fill's to choose.
class CodedInput {
 public:
  CodedInput(const FillPlan& plan, std::string_view role);
  CodedInput(const FillPlan& plan, const Coding& coding);

  const Tensor& codes() const { return plan_.graph.tensors[codes_]; }
  const DTypeInfo& type() const { return info(codes().dtype); }
  bool is_free() const { return is_free(codes_); }
  bool has_free_scales() const { return scale_ && is_free(*scale_); }
  bool has_scales() const { return scale_.has_value(); }
  bool has_zero_points() const { return zero_point_.has_value(); }
  // Whether its size can change without its losing values.
  bool is_elastic() const { return has_free_scales() || (is_free() && type().is_float); }

  // The range of centred codes that every zero point leaves.
  double low() const;
  double high() const;
  bool is_signed() const { return -2 * low() >= high(); }
  // The largest code that can take either sign, or else the largest.
  double top() const { return is_signed() ? std::min(high(), -low()) : high(); }
  double largest_zero_point() const;
  // The typical scale.
  double gain() const;
  // The RMS of the numbers, as planned so far.
  double rms() const;

  // Small ones leave the codes most of their range. The others lie all over its middle half.
  void set_zero_points(bool small) const;
  // Scales with a full mantissa, near `size`.
  void set_scales(double size) const;
  // Powers of two that are the same along `shared`.
  void set_exact_scales(double size, AxisSet shared = 0) const;
  // Scales from 2^low to 2^high times their present size, as far as their type reaches.
  void scatter_scales(int low, int high) const;
  void set(Recipe centred) const;
  Recipe* recipe() const { return is_free() ? &plan_.recipes[codes_] : nullptr; }

  // Dense codes of all sizes up to about `amplitude`.
  Pattern spread(double amplitude) const;
  // The amplitude that suits the type.
  double natural_amplitude() const;
  // Dense values whose RMS is as near to `wanted` as the types allow. A patch stays.
  void aim(double wanted) const;

 private:
  bool is_free(TensorId id) const;

  std::pair<double, double> zero_point_range() const;

  const FillPlan& plan_;
  TensorId codes_;
  std::optional<TensorId> scale_;
  std::optional<TensorId> zero_point_;
};

// Scales of `dtype` near `size`, as far as its range allows: with a full mantissa, or powers of
// two.
Pattern scale_pattern(DType dtype, double size, bool exact);

}  // namespace ulpgate
