#include <algorithm>
#include <cmath>

#include "core/float_math.hpp"
#include "reference/groups.hpp"
#include "reference/ops/matmul/coded_product.hpp"
#include "reference/ops/matmul/fills.hpp"
#include "reference/witness.hpp"

namespace ulpgate {
namespace {

class Planner : CodedProduct {
 public:
  explicit Planner(const FillPlan& plan) : CodedProduct(plan) {}

  double run() {
    const std::string_view fill = plan_.fill;
    if (fill == "witness" || wants_ties(fill) || fill == "group-scales")
      return plan_coded_witness(plan_);
    if (fill == "absorbed") return plan_coded_absorbed(plan_);
    if (fill == "single-src") return single_term(src_, wei_);
    if (fill == "single-wei") return single_term(wei_, src_);
    if (fill == "single-bias") {
      const double size = single_term(src_, wei_);
      set_bias(2 * size);
      return size;
    }
    if (fill == "one-signed") return one_signed();
    if (plan_.target > 0) return dense(plan_.target);
    if (fill == "in-range" || fill == "specials") return dense(usual_target());
    return size_of_sums();
  }

 private:
  double size_of_sums() const {
    return src_.rms() * wei_.rms() * (cancels() ? std::sqrt(terms_) : 0.75 * terms_);
  }

  // A few results of a narrow dst saturate. In a wide one, integers keep their whole range.
  double usual_target() const {
    if (window_.is_small) return window_.max / (window_.step >= 0x1p-8 * window_.max ? 2 : 8);
    return is_exact_sum() ? s32_span / 16 : std::max(4.0, std::min(size_of_sums(), 0x1p20));
  }

  // Whether scales may be far from 1, since no dequantized value passes through f16.
  bool may_scatter() const {
    const auto is_f16 = [&](std::string_view role) {
      return plan_.graph.input(plan_.node, role).dtype == DType::f16;
    };
    return !is_f16("src") && !is_f16("wei") && plan_.contract.operand_range != DType::f16 &&
           plan_.contract.accumulator_range != DType::f16;
  }

  void set_bias(double size) const {
    Recipe* bias = plan_.free("bias");
    if (bias == nullptr) return;
    const DTypeInfo& type = info(plan_.graph.input(plan_.node, "bias").dtype);
    *bias = {Pattern::normal(std::clamp(size, 2 * type.min_normal, std::min(type.max / 2, 0x1p22))),
             bias->patch, false, 1, bias->draws};
  }

  // Drops terms of wei until sums of this size come down to the target.
  double thin(double size, double target, bool adds_up) const {
    Recipe* wei = wei_.recipe();
    if (wei == nullptr || size <= 2 * target) return size;
    const double ratio = target / size;
    wei->pattern.density = std::clamp(adds_up ? ratio : ratio * ratio, 1 / terms_, 1.0);
    return target;
  }

  // An elastic operand takes up what it can. Two that are not share the loss of range.
  void aim_operands(double product) const {
    for (const CodedFactor* operand : {&src_, &wei_}) {
      if (operand->is_elastic()) operand->aim(1);
      if (!operand->is_elastic()) operand->aim(operand->natural_amplitude() * operand->gain());
    }
    const auto missing = [&] { return product / (src_.rms() * wei_.rms()); };
    if (!src_.is_elastic() && !wei_.is_elastic()) src_.aim(src_.rms() * std::sqrt(missing()));
    const bool src_first = src_.is_elastic() && !wei_.is_elastic();
    for (const CodedFactor* operand : {src_first ? &src_ : &wei_, src_first ? &wei_ : &src_}) {
      if (missing() < 0.5 || missing() > 2) operand->aim(operand->rms() * missing());
    }
  }

  double dense(double wanted) const {
    const double room = is_exact_sum() ? s32_span : plan_.contract.accumulator_max();
    const double target = std::min(wanted, room / (cancels() ? 8 * std::sqrt(terms_) : 4));
    aim_operands(target / (cancels() ? std::sqrt(terms_) : 0.75 * terms_));
    const double size = thin(size_of_sums(), target, !cancels());
    set_bias(size / 4);
    return size;
  }

  // Partial sums grow as fast as they can. Integers stay at the end of their range, where a narrow
  // intermediate saturates first, and so may their results.
  double one_signed() const {
    const double target = are_integers_ ? std::min(s32_span / 4, plan_.contract.accumulator_max())
                                        : std::min(usual_target(), 0x1p12);
    const double wanted = window_.is_small ? std::min(target, window_.max / 2) : target;
    if (src_.is_elastic() || wei_.is_elastic()) aim_operands(wanted / terms_);
    for (const CodedFactor* operand : {&src_, &wei_}) {
      const double size = operand->rms() / operand->gain();
      const auto high = static_cast<int>(std::min(operand->high(), 255.0));
      const int top = are_integers_ ? high : std::clamp(static_cast<int>(2 * size), 1, high);
      operand->set({operand->type().is_float ? Pattern::uniform(size / 2, size * 1.5)
                                             : Pattern::integers(top - top / 4, top)});
    }
    const double size = src_.rms() * wei_.rms() * terms_ * (are_integers_ ? 2 : 1);
    const bool saturates = are_integers_ && !info(plan_.graph.result().dtype).is_float;
    const double most = are_integers_ ? target * src_.gain() * wei_.gain() : target;
    set_bias(std::min(size, wanted) / 4);
    // Some results go past s16 and s32 too, where a store may wrap before it saturates.
    if (!info(plan_.graph.result().dtype).is_float && may_scatter()) {
      (wei_.has_free_scales() ? wei_ : src_).scatter_scales(0, 40);
    }
    return thin(size, saturates || !window_.is_small ? most : std::min(most, window_.max / 2),
                true);
  }

  // Each vector of `sparse` has one value, of any size that dst can show.
  double single_term(const CodedFactor& sparse, const CodedFactor& other) const {
    const bool is_alone = ends_quantized(plan_.graph) || &plan_.graph.nodes.back() == &plan_.node;
    const bool is_far = is_alone && plan_.fill != "single-bias";
    const double most = std::min(window_.max, is_far || window_.is_small ? 0x1p30 : 0x1p16);
    const double reach = sparse.natural_amplitude() * sparse.gain();
    // Enough to meet each exponent, and the ends of the range.
    const int64_t draws = ceil_div(128 * depth_, sparse.codes().count());
    const bool is_rigid = !sparse.is_elastic() && window_.is_small;
    other.aim(is_rigid             ? most / reach
              : other.is_elastic() ? 1
                                   : other.natural_amplitude() * other.gain());
    // What zero points may add to the limit follows the largest scale.
    if (is_far && !window_.is_small && may_scatter() && !other.has_zero_points())
      other.scatter_scales(-40, 40);
    if (!sparse.type().is_float) {
      sparse.set_scales((window_.is_small ? most / 2 : 4) / (sparse.top() * other.rms()));
      sparse.set({.pattern = Pattern::constant(0), .patch = lone_integers(sparse), .draws = draws});
      plan_.set("bias", Pattern::constant(0));
      return std::min(sparse.top() * sparse.gain() * other.rms() / 2, most);
    }
    const double unit = sparse.gain() * other.rms();
    const double held =
        std::min(sparse.top(), info(plan_.contract.operand_range).max / sparse.gain());
    const int floor = std::ilogb(std::max(sparse.type().least, 0x1p-30));
    const int high = std::clamp(std::ilogb(is_far || window_.is_small ? most / unit : 4 / unit),
                                floor, std::ilogb(held / 2));
    const int span = is_far || window_.is_small ? 40 : 4;
    const int low =
        std::clamp(std::max(std::ilogb(window_.step / unit) - 3, high - span), floor, high);
    const int bits = std::min(sparse.type().precision, plan_.contract.operand_bits);
    Recipe recipe = single_term_recipe({sparse.depth_axis}, depth_, bits, low, high);
    recipe.draws = draws;
    sparse.set(recipe);
    plan_.set("bias", Pattern::constant(0));
    return std::ldexp(unit, high - 1);
  }

  std::function<void(const View&, Random)> lone_integers(const CodedFactor& sparse) const {
    return [depth = depth_, axis = sparse.depth_axis, low = sparse.low(), high = sparse.high()](
               const View& view, Random random) {
      patch_groups(view, {axis}, [&](const View& members, int64_t group, int64_t first) {
        const Random stream = random.fork(group);
        const int64_t place = lone_place(depth, 8, stream);
        // A little beyond both ends, to make them likely.
        const double drawn =
            low - 2 + static_cast<double>(stream.below(std::lround(high - low) + 5, 2));
        members.set(first + place, drawn == 0 ? 1 : std::clamp(drawn, low, high));
      });
    };
  }
};

}  // namespace

double plan_coded_matmul_fill(const FillPlan& plan) { return Planner(plan).run(); }

}  // namespace ulpgate
