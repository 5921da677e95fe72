#pragma once

#include <algorithm>
#include <string_view>

#include "reference/coded_fill.hpp"
#include "reference/ops/matmul/depth.hpp"

namespace ulpgate {

// src or wei.
struct CodedFactor : CodedInput {
  int64_t depth_axis;

  CodedFactor(const FillPlan& plan, std::string_view role)
      : CodedInput(plan, role), depth_axis(depth_axis_of(role, codes().dims)) {}
};

// What every fill of a matmul on codes starts from.
class CodedProduct {
 protected:
  static constexpr double s32_span = 0x1p31;

  explicit CodedProduct(const FillPlan& plan)
      : plan_(plan),
        src_(plan, "src"),
        wei_(plan, "wei"),
        window_(plan),
        depth_(src_.codes().dims.back()),
        terms_(std::max(static_cast<double>(depth_), 1.0)),
        are_integers_(!src_.type().is_float && !wei_.type().is_float) {}

  bool cancels() const { return src_.is_signed() || wei_.is_signed(); }
  // Whether the sum is owed in s32.
  bool is_exact_sum() const { return are_integers_ && !src_.has_scales() && !wei_.has_scales(); }

  const FillPlan& plan_;
  CodedFactor src_;
  CodedFactor wei_;
  Window window_;
  int64_t depth_;
  double terms_;
  bool are_integers_;
};

// The fills that are made of small whole terms. They return the RMS expected of the result.
double plan_coded_witness(const FillPlan& plan);
double plan_coded_absorbed(const FillPlan& plan);

}  // namespace ulpgate
