#include "harness/verdict/screen.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harness/verdict/screen.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ulpgate::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, 8>;
using Vector = hn::Vec<Tag>;
using Mask = hn::Mask<Tag>;

HWY_INLINE double total(Vector v) { return hn::GetLane(hn::SumOfLanes(Tag(), v)); }
HWY_INLINE double highest(Vector v) { return hn::GetLane(hn::MaxOfLanes(Tag(), v)); }

// The largest error / unit among the lanes where `counts`, if it beats `so_far`.
HWY_INLINE double raised(double so_far, Mask counts, Vector error, Vector unit) {
  return larger(highest(hn::IfThenElseZero(counts, hn::Div(error, unit))), so_far);
}

// New records are rare, so the divisions wait for one.
HWY_INLINE void raise_records(Figures& f, Mask passes, Vector error, Vector size, Vector gap,
                              Vector limit) {
  const Tag d;
  const Vector just_less = hn::Mul(error, hn::Set(d, 1 - 0x1p-50));
  const auto beats = [&](double record, Vector unit)
                         HWY_ATTR { return hn::Gt(just_less, hn::Mul(hn::Set(d, record), unit)); };
  const Mask new_rel = hn::And(hn::Gt(size, hn::Zero(d)), beats(f.max_rel, size));
  const Mask new_ulp = beats(f.max_ulp, gap);
  const Mask new_ratio = hn::And(passes, beats(f.max_ratio, limit));
  if (HWY_LIKELY(hn::AllFalse(d, hn::Or(hn::Or(new_rel, new_ulp), new_ratio)))) return;
  f.max_rel = raised(f.max_rel, new_rel, error, size);
  f.max_ulp = raised(f.max_ulp, new_ulp, error, gap);
  f.max_ratio = raised(f.max_ratio, new_ratio, error, limit);
}

// Where `best` lies past the range, and `got` at that end of it.
HWY_INLINE Mask saturates(const Grid& grid, Vector best, Vector got) {
  const Vector end = hn::Min(hn::Max(best, hn::Set(Tag(), grid.lowest)), hn::Set(Tag(), grid.max));
  return hn::And(hn::Or(hn::Gt(best, end), hn::Lt(best, end)), hn::Eq(got, end));
}

// Every type holds 1, so the exact rule passes over the other lanes.
HWY_INLINE void list_suspects(Mask suspect, int64_t place, Vector want, Vector bound, Vector got,
                              Screened& out) {
  const Tag d;
  const Vector one = hn::Set(d, 1.0);
  const int64_t at = out.suspects;
  hn::StoreU(hn::Add(hn::Iota(d, 0), hn::Set(d, static_cast<double>(place))), d, &out.place[at]);
  hn::StoreU(hn::IfThenElse(suspect, want, one), d, &out.want[at]);
  hn::StoreU(hn::IfThenElseZero(suspect, bound), d, &out.bound[at]);
  hn::StoreU(hn::IfThenElse(suspect, got, one), d, &out.got[at]);
  out.suspects = at + static_cast<int64_t>(hn::Lanes(d));
}

void screen_strip(const ScreenRule& rule, Estimates estimates, const double* got_values,
                  int64_t count, Figures& figures, Screened& out) {
  const Tag d;
  const hn::RebindToSigned<Tag> di;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const ScreenRule r = rule;
  Figures f = figures;
  const Vector zero = hn::Zero(d);
  const Vector infinite = hn::Set(d, infinity);  // Also the mask of the exponent
  Vector want_sum = zero, got_sum = zero, best_sum = zero, max_abs = zero;
  Vector want_want = zero, got_got = zero, best_best = zero, want_got = zero, want_best = zero;
  out.suspects = 0;
  for (int64_t i = 0; i < count; i += lanes) {
    const auto valid = hn::FirstN(d, count - i);
    const Vector want = hn::LoadU(d, estimates.value + i);
    const Vector bound = hn::LoadU(d, estimates.bound + i);
    const Vector got = hn::LoadU(d, got_values + i);
    const Vector size = hn::Abs(want);

    // As Grid does it.
    const Vector power = hn::Max(hn::And(want, infinite), hn::Set(d, r.grid.min_binade));
    const Vector gap =
        hn::Mul(hn::Min(power, hn::Set(d, r.grid.max_binade)), hn::Set(d, r.grid.step));
    const Vector shift = hn::Mul(gap, hn::Set(d, rounding_shift));
    const Vector best = hn::Sub(hn::Add(want, shift), shift);

    const auto in_range =
        hn::And(hn::Ge(best, hn::Set(d, r.grid.lowest)), hn::Le(best, hn::Set(d, r.grid.max)));
    const auto regular = hn::And(hn::And(valid, in_range), hn::Lt(hn::Abs(got), infinite));
    const Vector error = hn::IfThenElseZero(regular, hn::Abs(hn::Sub(got, want)));
    const Vector limit = hn::MulAdd(gap, hn::Set(d, r.store_gaps), bound);
    const auto exact = hn::Eq(got, best);
    // In a lower binade the store rounds by less, and the exact rule knows by how much.
    const Vector sure = hn::IfThenElse(hn::Lt(hn::Abs(got), power), bound, limit);
    auto passes = hn::And(regular, hn::Or(exact, hn::Lt(error, sure)));
    if (r.signed_zeros) {
      const auto signs_differ = hn::Lt(hn::BitCast(di, hn::Xor(got, want)), hn::Zero(di));
      passes = hn::AndNot(hn::RebindMask(d, signs_differ), passes);
    }
    const auto rejects_zero = hn::Gt(size, hn::Add(limit, hn::Set(d, r.flushed)));
    f.regular += static_cast<int64_t>(hn::CountTrue(d, regular));
    f.open += static_cast<int64_t>(hn::CountTrue(d, hn::And(valid, hn::Eq(bound, infinite))));
    f.inexact += static_cast<int64_t>(hn::CountTrue(d, hn::AndNot(exact, regular)));
    f.constrained += static_cast<int64_t>(hn::CountTrue(d, hn::And(regular, rejects_zero)));
    const Vector close = hn::MulAdd(hn::Abs(best), hn::Set(d, r.rtol), hn::Set(d, r.atol));
    const auto far = hn::Gt(hn::Abs(hn::Sub(got, best)), close);
    f.not_close += static_cast<int64_t>(hn::CountTrue(d, hn::And(regular, far)));

    const Vector w = hn::IfThenElseZero(regular, hn::Sub(want, hn::Set(d, f.want_pivot)));
    const Vector g = hn::IfThenElseZero(regular, hn::Sub(got, hn::Set(d, f.got_pivot)));
    const Vector b = hn::IfThenElseZero(regular, hn::Sub(best, hn::Set(d, f.best_pivot)));
    want_sum = hn::Add(want_sum, w);
    got_sum = hn::Add(got_sum, g);
    best_sum = hn::Add(best_sum, b);
    want_want = hn::MulAdd(w, w, want_want);
    got_got = hn::MulAdd(g, g, got_got);
    best_best = hn::MulAdd(b, b, best_best);
    want_got = hn::MulAdd(w, g, want_got);
    want_best = hn::MulAdd(w, b, want_best);
    max_abs = hn::Max(max_abs, error);
    hn::StoreU(hn::Sub(hn::BitCast(di, error), hn::BitCast(di, gap)), di, &out.excess[i]);

    auto suspect = hn::AndNot(passes, valid);
    if (r.may_saturate && !hn::AllFalse(d, suspect)) {
      const Mask saturated = hn::And(suspect, saturates(r.grid, best, got));
      const Mask counts = hn::And(hn::And(saturated, rejects_zero), hn::Ne(got, zero));
      f.constrained += static_cast<int64_t>(hn::CountTrue(d, counts));
      suspect = hn::AndNot(saturated, suspect);
    }
    if (HWY_UNLIKELY(!hn::AllFalse(d, suspect))) list_suspects(suspect, i, want, bound, got, out);
    raise_records(f, passes, error, size, gap, limit);
  }
  f.want += total(want_sum);
  f.got += total(got_sum);
  f.best += total(best_sum);
  f.want_want += total(want_want);
  f.got_got += total(got_got);
  f.best_best += total(best_best);
  f.want_got += total(want_got);
  f.want_best += total(want_best);
  f.max_abs = larger(f.max_abs, highest(max_abs));
  figures = f;
}

}  // namespace ulpgate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpgate {

HWY_EXPORT(screen_strip);

void screen(const ScreenRule& rule, Estimates want, const double* got, int64_t count,
            Figures& figures, Screened& screened) {
  HWY_DYNAMIC_DISPATCH(screen_strip)(rule, want, got, count, figures, screened);
}

}  // namespace ulpgate
#endif
