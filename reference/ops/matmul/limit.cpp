#include "reference/ops/matmul/limit.hpp"

#include "reference/coding.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

// mean|x|^2 / mean(x^2) is 1 for constant, 0.75 for uniform and 0.64 for normal values.
constexpr double least_evenness = 0.4;

// A tensor core cuts each term to 24 bits of the largest, and ranks the products by their exponents
// alone. So a subnormal factor counts as its `nominal` size, the least normal value.
inline double overrated_product(double a_largest, double a_nominal, double b_largest,
                                double b_nominal) {
  return larger(a_nominal * larger(b_largest, b_nominal), b_nominal * a_largest);
}

// The error of a sum that would be exact on `grain` but for its start. Each partial sum lies
// between two multiples of the grain that the accumulator holds, and no rounding takes it past
// either.
inline double start_stray(double start, double grain) {
  const double shift = grain * rounding_shift;
  return grain - std::abs(((start + shift) - shift) - start);
}

}  // namespace

MatmulTerms::MatmulTerms(const Context& context, const Node& node, bool sum_has_a_start)
    : has_addends(sum_has_a_start || node.input("bias")) {
  const Graph& graph = context.graph;
  const auto is_float = [&](TensorId id) { return info(graph.tensors[id].dtype).is_float; };
  are_integers = !is_float(*node.input("src")) && !is_float(*node.input("wei"));
  has_float_codes = is_float(coding_of(graph, node, "src").codes) ||
                    is_float(coding_of(graph, node, "wei").codes);
  const auto side_of = [&](std::string_view role) {
    Side side{context.doubt_of(*node.input(role)), context.contract.operand_range};
    side.is_computed = context.purpose == Purpose::replay && is_computed(graph, node, role);
    const bool is_edge = context.views[*node.input(role)].dtype != graph.input(node, role).dtype;
    if (is_edge && graph.input(node, role).dtype == DType::f16) {
      side.range = DType::f16;
      side.is_rounded_to_range = side.is_computed;
    }
    const Coding coding = coding_of(graph, node, role);
    if (coding.scale && graph.tensors[*coding.scale].kind == TensorKind::input &&
        !coding_of(graph, node, role == "src" ? "wei" : "src").scale) {
      const DTypeInfo& type = info(graph.tensors[coding.codes].dtype);
      side.code_gain = larger(1 / extremes_of(context.views[*coding.scale]).least, 1);
      side.largest_code = type.max - type.lowest;
    }
    return side;
  };
  a = side_of("src");
  b = side_of("wei");
  const auto scale = dst_scale_of(graph);
  if (!scale || !node.input("bias") || graph.tensors[*scale].kind != TensorKind::input) return;
  const View& scales = context.views[*scale];
  for (int64_t i = 0; i < scales.count() && folding == 0; ++i) {
    if (std::abs(scales.get(i)) != binade(scales.get(i))) folding = 4 * f32_unit;
  }
}

MatmulLimit::MatmulLimit(const Context& context, const MatmulTerms& terms, const Vectors& a,
                         const Vectors& b, Tile& tile)
    : contract_(context.contract),
      terms_(terms),
      rule_(context),
      is_measuring_(context.purpose == Purpose::judge),
      depth_(static_cast<double>(a.depth)),
      columns_(b.count),
      tile_(tile) {
  find_traits(tile.rows, a, terms.a, of_rows_);
  find_traits(tile.columns, b, terms.b, of_columns_);
  if (is_measuring_ && !terms.are_integers && needs_magnitudes(a.count)) tile.measure_magnitudes();
}

void MatmulLimit::find_traits(const ColumnSummaries& summaries, const Vectors& vectors,
                              const MatmulTerms::Side& side, Traits& traits) const {
  const bool is_f16_range = side.range == DType::f16 && !side.is_rounded_to_range;
  const bool may_cut = contract_.operand_bits < 24 && !terms_.are_integers;
  const double flushed = contract_.may_flush(vectors.dtype) ? info(vectors.dtype).min_normal : 0;
  const double finest = is_f16_range ? 0x1p-24 : flushed;
  const double cut = std::ldexp(2, -contract_.operand_bits);
  const double max = info(side.range).max;
  const double min_normal = larger(info(vectors.dtype).min_normal, info(side.range).min_normal);
  const double nominal = rule_.addition > rule_.unit ? min_normal : 0;
  for (int64_t i = 0; i < vectors.count; ++i) {
    const Summary s = summaries[i];
    traits.norm[i] = std::sqrt(s.squares);
    traits.is_uneven[i] = s.magnitude * s.magnitude < least_evenness * depth_ * s.squares ? 1 : 0;
    traits.nominal[i] = s.grain < nominal ? nominal : 0;
    traits.is_peaked[i] = s.is_peaked() ? 1 : 0;
    traits.sorting[i] = larger(s.reach / std::sqrt(s.squares + s.sum * s.sum) / 2, 1);
    // A value that was rounded as it was decoded may have had any number of bits.
    const bool is_long = side.doubt.relative > 0 || s.precision() > contract_.operand_bits;
    traits.cut[i] = (may_cut && is_long ? cut : 0) + side.doubt.relative;
    traits.loss[i] = side.doubt.absolute + (s.largest > max    ? infinity
                                            : s.grain < finest ? finest
                                                               : 0);
  }
}

// Each row is tried against the worst of all columns, so no element that needs them is missed.
bool MatmulLimit::needs_magnitudes(int64_t rows) const {
  Summary worst;
  bool any_uneven = false;
  bool any_cut = false;
  for (int64_t j = 0; j < columns_; ++j) {
    const Summary s = tile_.columns[j];
    worst.magnitude = larger(worst.magnitude, s.magnitude);
    worst.largest = larger(worst.largest, s.largest);
    worst.nonzero = larger(worst.nonzero, s.nonzero);
    worst.grain = smaller(worst.grain, s.grain);
    any_uneven |= of_columns_.is_uneven[j] != 0;
    any_cut |= of_columns_.cut[j] != 0;
  }
  for (int64_t i = 0; i < rows; ++i) {
    const Summary s = tile_.rows[i];
    const double most = smaller(s.magnitude * worst.largest, s.largest * worst.magnitude);
    const bool is_exact =
        rule_.is_exact(most, s.grain * worst.grain) && !any_cut && of_rows_.cut[i] == 0;
    const bool is_uneven = any_uneven || of_rows_.is_uneven[i] != 0;
    if (is_uneven && !is_exact && smaller(s.nonzero, worst.nonzero) > 1) return true;
  }
  return false;
}

void MatmulLimit::estimate_row(int64_t row, const double* bias, const double* start,
                               StripJoiner::Room out) const {
  if (terms_.are_integers) return estimate_integers(row, bias, start, out);
  if (terms_.has_addends || terms_.a.doubt.offset + terms_.b.doubt.offset > 0 ||
      terms_.a.code_gain * terms_.b.code_gain > 1)
    return estimate_floats<true>(row, bias, start, out);
  estimate_floats<false>(row, bias, start, out);
}

template <bool has_extras>
void MatmulLimit::estimate_floats(int64_t row, const double* bias, const double* start,
                                  StripJoiner::Room out) const {
  const auto estimate =
      [bias, start, out, &b = tile_.columns, &of_b = of_columns_, rule = rule_, a = tile_.rows[row],
       norm = of_rows_.norm[row], is_uneven = of_rows_.is_uneven[row], a_cut = of_rows_.cut[row],
       a_loss = of_rows_.loss[row], sums = tile_.sums(row), measured = tile_.magnitudes(row),
       loose = is_measuring_ ? 0.0 : 2.0, is_peaked = of_rows_.is_peaked[row],
       sorting = of_rows_.sorting[row], a_nominal = of_rows_.nominal[row],
       a_late = terms_.a.is_computed ? 1.0 : 0.0, b_late = terms_.b.is_computed ? 1.0 : 0.0,
       per_root_depth = 1 / std::sqrt(depth_), a_doubt = terms_.a.doubt, b_doubt = terms_.b.doubt,
       depth = depth_, folding = terms_.folding, adds_offsets = terms_.has_float_codes ? 1.0 : 0.0,
       code_gain = terms_.a.code_gain * terms_.b.code_gain, a_code = terms_.a.largest_code,
       b_code = terms_.b.largest_code, a_terms = terms_.a.doubt.offset > 0 ? depth_ : 0,
       b_terms = terms_.b.doubt.offset > 0 ? depth_ : 0](int64_t j) {
        const double sum = sums[j];
        const double of_magnitudes = measured[j];
        const bool is_plain = is_finite(sum);
        const double b_nonzero = b.nonzero[j];
        const double products = smaller(a.nonzero, b_nonzero);
        const double cut = a_cut + of_b.cut[j] + a_cut * of_b.cut[j];

        const double peak_bound = smaller(a.magnitude * b.largest[j], a.largest * b.magnitude[j]);
        double grain = a.grain * b.grain[j];
        double magnitude = smaller(peak_bound, norm * of_b.norm[j]);
        const bool is_settled = rule.is_exact(peak_bound, grain) & (cut == 0);
        const bool is_measured = (is_uneven + of_b.is_uneven[j] > loose) & !is_settled;
        magnitude = (is_measured & (products > 1)) ? of_magnitudes : magnitude;
        // A lone product is its own magnitude.
        const bool is_lone = (products <= 1) & is_plain;
        magnitude = is_lone ? std::abs(sum) : magnitude;
        grain = is_lone ? grain_of(sum) : grain;

        // The terms' 2-norm follows from the vectors' own, unless both are uneven.
        const double of_even = norm * of_b.norm[j] * per_root_depth;
        const double of_uneven = smaller(norm * b.largest[j], a.largest * of_b.norm[j]);
        const double spread = is_uneven * of_b.is_uneven[j] > 0 ? of_uneven : of_even;
        const double shuffled = std::sqrt(spread * spread + sum * sum);
        const double wander = smaller(shuffled * larger(sorting, of_b.sorting[j]), magnitude);
        double terms = products;
        double reach = magnitude;    // Of any partial sum
        double rounded = magnitude;  // What the additions' errors are in proportion to
        double converted = 0;        // The error that remains where the sum is exact
        double offsets = 0;
        double start_size = 0;
        double unscaled = larger(a_late * b.magnitude[j], b_late * a.magnitude);  // Reach, unscaled
        double value = sum;
        if constexpr (has_extras) {
          const double of_codes = smaller(a.magnitude * b_code, a_code * b.magnitude[j]);
          unscaled = larger(unscaled, smaller(of_codes, magnitude * code_gain));
          const double bias_size = is_finite(bias[j]) ? std::abs(bias[j]) : 0;
          start_size = is_finite(start[j]) ? std::abs(start[j]) : 0;
          // An offset that stays in one operand meets every value of the other, going in and out.
          offsets = 2 * (b_doubt.offset * a.magnitude + a_doubt.offset * b.magnitude[j]) +
                    4 * depth * a_doubt.offset * b_doubt.offset;
          const double met = smaller(larger(a.nonzero, a_terms), larger(b_nonzero, b_terms));
          terms = (offsets * adds_offsets > 0 ? met + 2 : products) + (bias_size > 0 ? 1 : 0) +
                  (start_size > 0 ? 1 : 0);
          const double offset_grain =
              smaller(a.grain, a_doubt.offset_grain) * smaller(b.grain[j], b_doubt.offset_grain);
          grain = smaller(grain, offsets > 0 ? offset_grain : infinity);
          grain = smaller(grain, grain_of(bias_size));
          reach += bias_size + start_size + offsets;
          rounded = magnitude + bias_size + start_size + adds_offsets * offsets;
          converted = (bias_size > 0 ? folding : 0) * (std::abs(is_plain ? sum : 0) + bias_size);
          value += bias[j];
        }

        const double aligned =
            terms > 1 ? overrated_product(a.largest, a_nominal, b.largest[j], of_b.nominal[j]) : 0;
        rounded += aligned;
        const double span = larger(reach, 2 * aligned);
        const bool is_on_grain = has_extras & rule.is_exact(span, grain) & (cut == 0);
        const double stray = is_on_grain ? start_stray(start_size, grain) + converted : infinity;
        if constexpr (has_extras) grain = smaller(grain, grain_of(start_size));

        const bool is_exact = rule.is_exact(span, grain) & (cut == 0);
        const double rest = 4 * f32_unit * offsets + rule.underflow_bound(terms, grain);
        const double rounding = smaller(stray, rule.relative(terms) * rounded + rest);
        const double lost = a_loss * b.magnitude[j] + of_b.loss[j] * a.magnitude;
        const double bound = (is_exact ? converted : rounding + cut * magnitude) +
                             (lost < infinity ? lost : infinity);
        // A flushed operand turns an infinite product into NaN, and so does an offset taken out.
        const bool may_turn_nan =
            !is_plain & (a_loss + of_b.loss[j] + a_doubt.offset + b_doubt.offset > 0);
        // Where few values recur, their cuts lean one way and meet the other operand's mean.
        const double means =
            (std::abs(a.sum) * b.magnitude[j] + std::abs(b.sum[j]) * a.magnitude) * per_root_depth;
        // A start is in every partial sum, and is a peak as far as it outweighs the products.
        const double whole = magnitude + start_size;
        const double peak = has_extras ? start_size * smaller(start_size / whole, 1) : 0;
        out.noise[j] =
            rule.noise(terms, wander + start_size, whole, is_peaked + of_b.is_peaked[j] > 0) +
            rule.relative(terms) * (rounded - whole + peak) / 2 + rest + lost + converted +
            cut * (wander / 2 + means * per_root_depth / 4);
        out.value[j] = value;
        out.bound[j] = settle_nonfinite(
            value, may_turn_nan ? infinity : rule.unless_overflow(bound, larger(unscaled, reach)));
      };
  simd_for(columns_, estimate);
}

// The sum is exact unless it may leave s32. It may be converted to f32 before the bias is added,
// and so may the bias and the old value.
void MatmulLimit::estimate_integers(int64_t row, const double* bias, const double* start,
                                    StripJoiner::Room out) const {
  simd_for(columns_, [=, &b = tile_.columns, &of_b = of_columns_, a = tile_.rows[row],
                      norm = of_rows_.norm[row], sums = tile_.sums(row),
                      folding = terms_.folding](int64_t j) {
    const double peak_bound = smaller(a.magnitude * b.largest[j], a.largest * b.magnitude[j]);
    const double value = sums[j] + bias[j];
    const double folded = folding * (std::abs(sums[j]) + std::abs(bias[j]));
    const double converted =
        bias[j] == 0 ? 0 : f32_rounding(sums[j]) + f32_rounding(bias[j]) + folded;
    const double reordered = start[j] == 0 ? 0 : f32_rounding(sums[j] + start[j]);
    out.value[j] = value;
    const bool fits = SumRule::fits_s32(smaller(peak_bound, norm * of_b.norm[j]));
    const double bound = is_finite(value + start[j]) ? converted + reordered : 0;
    out.bound[j] = settle_nonfinite(value, fits ? bound : infinity);
    out.noise[j] = bound;
  });
}

}  // namespace ulpgate
