#include "harness/diagnose/probe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/float_math.hpp"
#include "harness/diagnose/order.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

std::string width(int bits, bool has_f16_range) {
  return fmt::format("{}{}", bits, has_f16_range ? ", in the range of f16" : "");
}

class Prober {
 public:
  Prober(const Adder& adder, const Contract& contract)
      : adder_(adder),
        contract_(contract),
        dtype_(adder.operand_type()),
        type_(info(dtype_)),
        accumulator_(adder.accumulator_below(adder.widest_gap() + 1)) {
    if (!accumulator_) return;
    bits_ = accumulator_->bits;
    // The term that Kahan's sum carries over gives it one more bit on three terms.
    if (is_compensated(adder, bits_)) --bits_;
    const int64_t half = adder.terms() / 2;
    if (bits_ > 22 || !adder.is_promoted_before(half, bits_)) return;
    promoted_after_ =
        first_where(1, half, [&](int64_t place) { return adder.is_promoted_before(place, bits_); });
  }

  std::vector<Trait> traits() const {
    std::vector<Trait> list{operands(), accumulator(), accumulator_rounding()};
    if (bits_ <= 22) list.push_back(promotion());
    list.push_back(store_rounding());
    list.push_back(subnormal("subnormal inputs", {{0, type_.min_normal / 4}}, 256));
    // fp8 operands have an f32 result, whose range they cannot leave.
    if (!is_fp8(dtype_))
      list.push_back(subnormal("subnormal results", {{0, type_.min_normal * 4}}, 1.0 / 16));
    list.push_back(nonfinite("NaN", {{1, not_a_number}}, 1, not_a_number));
    if (type_.has_infinity) {
      list.push_back(nonfinite("infinity", {{1, -infinity}}, 1, -infinity));
      list.push_back(nonfinite("0 * infinity", {}, infinity, not_a_number));
    }
    if (!is_fp8(dtype_)) list.push_back(overflow());
    const int64_t terms = promoted_after_ > 0 ? promoted_after_ : adder_.terms();
    list.push_back({"order of summation", order_of_summation(adder_, bits_, terms), "any"});
    return list;
  }

 private:
  Trait operands() const {
    const int bits = std::min(adder_.operand_bits(0), adder_.operand_bits(1));
    const int owed = std::min(contract_.operand_bits, type_.precision);
    const bool is_narrow = adder_.has_f16_range(0) || adder_.has_f16_range(1);
    const bool may_be_narrow = contract_.operand_range == DType::f16;
    Trait trait{"operand bits", width(bits, is_narrow), width(owed, may_be_narrow),
                bits >= owed && (may_be_narrow || !is_narrow)};
    // Where a lone term passes through the accumulator, that may be what cut it.
    if (bits < type_.precision && bits == bits_)
      return {trait.name, "at least " + trait.measured, trait.stated};
    return trait;
  }

  Trait accumulator() const {
    const bool is_narrow = adder_.accumulates_in_f16_range();
    const bool may_be_narrow = contract_.accumulator_range == DType::f16;
    const std::string stated = width(contract_.accumulator_bits, may_be_narrow);
    if (!accumulator_) {
      const bool is_wide = adder_.remainder({0, 1, 2}, adder_.widest_gap()) == 1;
      return {
          "accumulator bits",
          is_wide ? fmt::format("more than {}", adder_.widest_gap()) : "unknown: sums are wrong",
          stated, is_wide};
    }
    return {"accumulator bits", width(bits_, is_narrow), stated,
            bits_ >= contract_.accumulator_bits && (may_be_narrow || !is_narrow)};
  }

  // Three quarters of the accumulator's last place round up, or are cut off.
  Trait accumulator_rounding() const {
    Trait trait{"accumulator rounding", "hidden",
                contract_.accumulator_may_truncate ? "nearest or truncate" : "nearest"};
    if (!accumulator_) return trait;
    const bool truncates = adder_.remainder(accumulator_->trio, bits_, 1.5) < 1.25;
    trait.measured = truncates ? "truncate" : "nearest";
    trait.agrees = !truncates || contract_.accumulator_may_truncate;
    return trait;
  }

  Trait promotion() const {
    const auto text = [](int64_t terms) { return fmt::format("after {} terms", terms); };
    const int64_t stated = contract_.promoted_after;
    return {"promotion to f32", promoted_after_ > 0 ? text(promoted_after_) : "none",
            stated > 0 ? text(stated) : "any",
            stated == 0 || (promoted_after_ > 0 && promoted_after_ <= stated)};
  }

  Trait store_rounding() const {
    Trait trait{"store rounding", "none: dst holds the accumulator",
                contract_.store_is_faithful ? "either neighbour" : "nearest"};
    if (is_fp8(dtype_) || bits_ < type_.precision + 2) return trait;
    const double step = std::ldexp(1024.0, 1 - type_.precision);
    const auto rounds_up = [&](double steps) {
      return adder_.sum({{0, 1024}, {1, steps * step}}) > 1024;
    };
    trait.measured = !rounds_up(0.75) ? "truncate" : rounds_up(0.5) ? "ties-away" : "nearest";
    trait.agrees = trait.measured == "nearest" || contract_.store_is_faithful;
    return trait;
  }

  Trait subnormal(const char* name, const std::vector<Term>& terms, double factor) const {
    const bool is_kept = adder_.sum(terms, factor) != 0;
    const bool may_flush = contract_.may_flush(dtype_);
    return {name, is_kept ? "kept" : "flushed", may_flush ? "kept or flushed" : "kept",
            is_kept || may_flush};
  }

  Trait nonfinite(const char* name, const std::vector<Term>& terms, double factor,
                  double due) const {
    const auto text = [](double x) { return std::isnan(x) ? "NaN" : fmt::format("{:.6g}", x); };
    const std::string got = text(adder_.sum(terms, factor));
    const bool is_owed = contract_.propagates_nonfinite;
    return {name, got, is_owed ? text(due) : "any", !is_owed || got == text(due)};
  }

  // Past the accumulator's own range, nothing is owed.
  Trait overflow() const {
    Trait trait = nonfinite("overflow", {{1, binade(type_.max)}}, 4, infinity);
    if (4 * binade(type_.max) <= contract_.accumulator_max()) return trait;
    return {trait.name, trait.measured, "any"};
  }

  const Adder& adder_;
  const Contract& contract_;
  DType dtype_;
  const DTypeInfo& type_;
  std::optional<Adder::Accumulator> accumulator_;
  int bits_ = 64;
  int64_t promoted_after_ = 0;
};

}  // namespace

std::vector<Trait> probe_sums(Backend& backend, const Graph& graph) {
  Program program(backend, graph);
  const Node& node = program.graph().nodes.front();
  const Adder adder(program, op_of(node).sum_rig(program.graph(), node).value());
  return Prober(adder, backend.info().contract).traits();
}

}  // namespace ulpgate
