#include <algorithm>
#include <cmath>
#include <vector>

#include "core/float_math.hpp"
#include "reference/coded_fill.hpp"
#include "reference/groups.hpp"
#include "reference/ops/matmul/fills.hpp"
#include "reference/witness.hpp"

namespace ulpgate {
namespace {

using Places = std::vector<std::pair<int64_t, int64_t>>;

constexpr double s32_span = 0x1p31;

struct Operand : CodedInput {
  int64_t depth_axis;

  Operand(const FillPlan& plan, std::string_view role)
      : CodedInput(plan, role), depth_axis(std::ssize(codes().dims) - (role == "src" ? 1 : 2)) {}
};

// One operand's part in a witness.
struct Share {
  const Operand& of;
  double top;   // The largest code that is safe
  double unit;  // The size of the ordinary codes

  Share(const Operand& operand, const Contract& contract)
      : of(operand),
        top(std::min(operand.top(), info(contract.operand_range).max / (2 * operand.gain()))),
        unit(operand.type().is_float
                 ? std::max(operand.type().min_normal, std::min(1.0, binade(top) * 0x1p-22))
                 : 1) {}

  double headroom() const { return std::max(binade(top) / unit, 1.0); }
  Pattern ordinary() const {
    if (of.is_signed()) return Pattern::constant(unit).with_random_sign();
    return {Pattern::Draw::integer, unit, 0, 1, top >= 2 ? 2 : 1};
  }
};

class Planner {
 public:
  explicit Planner(const FillPlan& plan)
      : plan_(plan),
        src_(plan, "src"),
        wei_(plan, "wei"),
        window_(plan),
        depth_(src_.codes().dims.back()),
        terms_(std::max(static_cast<double>(depth_), 1.0)),
        are_integers_(!src_.type().is_float && !wei_.type().is_float) {}

  double run() {
    const std::string_view fill = plan_.fill;
    if (fill == "witness" || fill == "halfway" || fill == "group-scales") return witness();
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
  bool cancels() const { return src_.is_signed() || wei_.is_signed(); }
  double size_of_sums() const {
    return src_.rms() * wei_.rms() * (cancels() ? std::sqrt(terms_) : 0.75 * terms_);
  }

  // A few results of a narrow dst saturate. In a wide one, integers keep their whole range.
  double usual_target() const {
    if (window_.is_narrow) return window_.max / (window_.step >= 0x1p-8 * window_.max ? 2 : 8);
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

  // Whether the sum is owed in s32.
  bool is_exact_sum() const { return are_integers_ && !src_.has_scales() && !wei_.has_scales(); }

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
    for (const Operand* operand : {&src_, &wei_}) {
      if (operand->is_elastic()) operand->aim(1);
      if (!operand->is_elastic()) operand->aim(operand->natural_amplitude() * operand->gain());
    }
    const auto missing = [&] { return product / (src_.rms() * wei_.rms()); };
    if (!src_.is_elastic() && !wei_.is_elastic()) src_.aim(src_.rms() * std::sqrt(missing()));
    const bool src_first = src_.is_elastic() && !wei_.is_elastic();
    for (const Operand* operand : {src_first ? &src_ : &wei_, src_first ? &wei_ : &src_}) {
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
    const double wanted = window_.is_narrow ? std::min(target, window_.max / 2) : target;
    if (src_.is_elastic() || wei_.is_elastic()) aim_operands(wanted / terms_);
    for (const Operand* operand : {&src_, &wei_}) {
      const double size = operand->rms() / operand->gain();
      const auto high = static_cast<int>(std::min(operand->high(), 255.0));
      const int top = are_integers_ ? high : std::clamp(static_cast<int>(2 * size), 1, high);
      operand->set({operand->type().is_float ? Pattern::uniform(size / 2, size * 1.5)
                                             : Pattern::integers(top - top / 4, top)});
    }
    const double size = src_.rms() * wei_.rms() * terms_ * (are_integers_ ? 2 : 1);
    const bool saturates =
        are_integers_ && !info(plan_.graph.dst(plan_.graph.nodes.back()).dtype).is_float;
    const double most = are_integers_ ? target * src_.gain() * wei_.gain() : target;
    set_bias(std::min(size, wanted) / 4);
    // Some results go past s16 and s32 too, where a store may wrap before it saturates.
    if (!info(plan_.graph.dst(plan_.graph.nodes.back()).dtype).is_float && may_scatter()) {
      (wei_.has_free_scales() ? wei_ : src_).scatter_scales(0, 40);
    }
    return thin(size, saturates || !window_.is_narrow ? most : std::min(most, window_.max / 2),
                true);
  }

  // Each vector of `sparse` has one value, of any size that dst can show.
  double single_term(const Operand& sparse, const Operand& other) const {
    const bool is_alone = ends_quantized(plan_.graph) || &plan_.graph.nodes.back() == &plan_.node;
    const bool is_far = is_alone && plan_.fill != "single-bias";
    const double most = std::min(window_.max, is_far || window_.is_narrow ? 0x1p30 : 0x1p16);
    const double reach = sparse.natural_amplitude() * sparse.gain();
    // Enough to meet each exponent, and the ends of the range.
    const int64_t draws = ceil_div(128 * depth_, sparse.codes().count());
    const bool is_rigid = !sparse.is_elastic() && window_.is_narrow;
    other.aim(is_rigid             ? most / reach
              : other.is_elastic() ? 1
                                   : other.natural_amplitude() * other.gain());
    // What zero points may add to the limit follows the largest scale.
    if (is_far && !window_.is_narrow && may_scatter() && !other.has_zero_points())
      other.scatter_scales(-40, 40);
    if (!sparse.type().is_float) {
      sparse.set_scales((window_.is_narrow ? most / 2 : 4) / (sparse.top() * other.rms()));
      sparse.set({.pattern = Pattern::constant(0), .patch = lone_integers(sparse), .draws = draws});
      plan_.set("bias", Pattern::constant(0));
      return std::min(sparse.top() * sparse.gain() * other.rms() / 2, most);
    }
    const double unit = sparse.gain() * other.rms();
    const double held =
        std::min(sparse.top(), info(plan_.contract.operand_range).max / sparse.gain());
    const int floor = std::ilogb(std::max(sparse.type().least, 0x1p-30));
    const int high = std::clamp(std::ilogb(is_far || window_.is_narrow ? most / unit : 4 / unit),
                                floor, std::ilogb(held / 2));
    const int span = is_far || window_.is_narrow ? 40 : 4;
    const int low =
        std::clamp(std::max(std::ilogb(window_.step / unit) - 3, high - span), floor, high);
    const int bits = std::min(sparse.type().precision, plan_.contract.operand_bits);
    Recipe recipe = single_term_recipe({sparse.depth_axis}, depth_, bits, low, high);
    recipe.draws = draws;
    sparse.set(recipe);
    plan_.set("bias", Pattern::constant(0));
    return std::ldexp(unit, high - 1);
  }

  std::function<void(const View&, Random)> lone_integers(const Operand& sparse) const {
    return [depth = depth_, axis = sparse.depth_axis, low = sparse.low(), high = sparse.high()](
               const View& view, Random random) {
      patch_groups(view, {axis}, [&](const View& members, int64_t group, int64_t first) {
        const Random stream = random.fork(group);
        const int64_t turn = stream.below(8, 0);
        const int64_t place = turn < 2 ? turn * (depth - 1) : stream.below(depth, 1);
        // A little beyond both ends, to make them likely.
        const double drawn =
            low - 2 + static_cast<double>(stream.below(std::lround(high - low) + 5, 2));
        members.set(first + place, drawn == 0 ? 1 : std::clamp(drawn, low, high));
      });
    };
  }

  // Small terms whose sum dst can show. `witness` adds large ones that cancel, and under `halfway`
  // the sums are multiples of a half.
  double witness() const {
    for (const Operand* operand : {&src_, &wei_}) {
      operand->set_zero_points(!is_exact_sum());
      operand->set_exact_scales(1, shared_axes(*operand));
    }
    Share a(src_, plan_.contract);
    Share b(wei_, plan_.contract);
    const bool has_ties = plan_.fill == "halfway";
    const double wanted = has_ties ? window_.step / 2 : window_.step;
    const auto step = [&] { return a.unit * b.unit * src_.gain() * wei_.gain(); };
    for (const Operand* operand : {&wei_, &src_}) {
      if (!window_.is_narrow) break;
      operand->set_exact_scales(operand->gain() * std::max(wanted, 0x1p-8) / step(),
                                shared_axes(*operand));
    }
    while (step() < wanted && std::max(a.headroom(), b.headroom()) > 4) {
      (a.headroom() > b.headroom() ? a : b).unit *= 2;
    }
    for (Share* share : {&a, &b}) {
      while (has_ties && window_.is_narrow && step() > wanted &&
             share->unit > share->of.type().least)
        share->unit /= 2;
    }

    // In floats, a zero point may be taken out after the sum, which then holds it twice over.
    const double offsets = offset_of(src_) + offset_of(wei_);
    const double span = is_exact_sum() ? s32_span : std::ldexp(1, plan_.contract.accumulator_bits);
    const double shown = window_.max / (step() * (cancels() ? 3 : 4));
    const double most_terms =
        std::min({span / (16 + 8 * offsets), cancels() ? shown * shown : shown,
                  has_exact_scales() ? infinity : resolved_terms()});
    Recipe of_src{a.ordinary()};
    Recipe of_wei{b.ordinary()};
    // A zero in wei would still leave its zero point in the sum.
    Recipe& thinned = offset_of(wei_) > 0 ? of_src : of_wei;
    thinned.pattern.density = std::clamp(most_terms / terms_, 1 / terms_, 1.0);
    if (!has_exact_scales()) thinned.draws = std::lround(1 / thinned.pattern.density);
    if (plan_.fill == "witness" && depth_ >= 3 && cancels() && has_exact_scales()) {
      if (are_integers_) {
        add_many_pairs(span / 2, a, of_src, b, of_wei);
      } else {
        add_one_pair(span / 4, offsets, a, of_src, b, of_wei);
      }
    }
    src_.set(of_src);
    wei_.set(of_wei);
    Pattern bias = Pattern::integers(-7, 7);
    bias.scale = binade(step());
    plan_.set("bias", bias);
    return step() * std::sqrt(std::min(most_terms, terms_));
  }

  // Large terms cancel only under one scale.
  AxisSet shared_axes(const Operand& operand) const {
    return plan_.fill == "group-scales" ? 0 : 1U << operand.depth_axis;
  }

  double offset_of(const Operand& operand) const {
    return is_exact_sum() ? 0 : 2 * operand.largest_zero_point();
  }

  // How many equal terms leave the limit of an inexact sum below one of them.
  double resolved_terms() const {
    return std::min(std::sqrt(0.3 / plan_.contract.addition_error()),
                    std::ldexp(0.2, plan_.contract.operand_bits));
  }

  // Otherwise the sum is not exact, and large terms would only widen its limit.
  bool has_exact_scales() const {
    return src_.gain() == binade(src_.gain()) && wei_.gain() == binade(wei_.gain());
  }

  // The pair takes as much of the accumulator as the two types reach. Each row of src has it at one
  // of a few pairs of places, and cancelling ordinary terms at the others.
  void add_one_pair(double product, double offsets, const Share& a, Recipe& of_src, const Share& b,
                    Recipe& of_wei) const {
    const double in_wei =
        std::min(b.headroom(),
                 b.of.type().is_float ? product / std::min(a.headroom(), product) : product / 64);
    const double in_src = std::clamp(binade(product / (in_wei + offsets)), 1.0, a.headroom());
    Places places = witness_places(depth_, plan_.random);
    places.resize(std::min(places.size(), static_cast<size_t>(std::max(in_src / 8, 1.0))));
    const double src_sign = src_.is_signed() ? -1 : 1;
    of_src.patch = [=, axis = src_.depth_axis, unit = a.unit](const View& view, Random random) {
      patch_groups(view, {axis}, [&](const View& rows, int64_t row, int64_t first) {
        const int64_t chosen = random.below(std::ssize(places), row);
        for (int64_t i = 0; i < std::ssize(places); ++i) {
          const double size = i == chosen ? in_src * unit : unit;
          rows.set(first + places[i].first, size);
          rows.set(first + places[i].second, src_sign * size);
        }
      });
    };
    of_wei.patch = [=, axis = wei_.depth_axis, size = std::max(in_wei, 1.0) * b.unit,
                    is_signed = wei_.is_signed()](const View& view, Random random) {
      patch_groups(view, {axis}, [&](const View& columns, int64_t column, int64_t first) {
        const double value = is_signed && random.below(2, column) == 0 ? -size : size;
        for (const auto& [plus, minus] : places) {
          columns.set(first + plus, value);
          columns.set(first + minus, -src_sign * value);
        }
      });
    };
  }

  // The first terms are large and of one sign, and the last ones take them away again. Neighbours
  // at the head are apart at the tail, so what saturates on the way does not cancel.
  void add_many_pairs(double budget, const Share& a, Recipe& of_src, const Share& b,
                      Recipe& of_wei) const {
    const double each =
        2 * (a.top + offset_of(src_)) * (b.top + offset_of(wei_)) / (a.unit * b.unit);
    const auto pairs =
        static_cast<int64_t>(std::min({budget / each, std::max(terms_ / 3, 1.0), 256.0}));
    const auto patch = [&](const Share& share, bool negates) {
      return [=, depth = depth_, axis = share.of.depth_axis, unit = share.unit,
              top = static_cast<int64_t>(share.top / share.unit),
              is_signed = share.of.is_signed()](const View& view, Random random) {
        patch_groups(view, {axis}, [&](const View& members, int64_t group, int64_t first) {
          const Random stream = random.fork(group);
          const double size = is_signed && stream.below(2, -1) == 0 ? -unit : unit;
          StripOf<double> head;
          StripOf<double> tail;
          for (int64_t k = 0; k < pairs; ++k) {
            const int64_t drop = stream.bits(k) % (top / 2 + 1);
            head[k] = size * static_cast<double>(top - drop);
            tail[k % 2 == 0 ? k / 2 : (pairs + k) / 2] = negates ? -head[k] : head[k];
          }
          members.write(first, pairs, head.data());
          members.write(first + depth - pairs, pairs, tail.data());
        });
      };
    };
    if (pairs == 0) return;
    of_src.patch = patch(a, !wei_.is_signed());
    of_wei.patch = patch(b, wei_.is_signed());
  }

  const FillPlan& plan_;
  Operand src_;
  Operand wei_;
  Window window_;
  int64_t depth_;
  double terms_;
  bool are_integers_;
};

}  // namespace

double plan_coded_matmul_fill(const FillPlan& plan) { return Planner(plan).run(); }

}  // namespace ulpgate
