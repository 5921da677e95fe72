#include "harness/fill/paint.hpp"

#include <bit>
#include <cmath>

#include "core/byte_float.hpp"
#include "core/layout.hpp"
#include "core/parallel.hpp"
#include "core/runs.hpp"
#include "core/simd/bits.hpp"
#include "core/simd/convert.hpp"
#include "core/simd/loop.hpp"

namespace ulpgate {
namespace {

using Draw = Pattern::Draw;
using Counters = StripOf<uint32_t>;

// The row-major index of each element among the axes in a set, walked in another order.
class IndexWalk {
 public:
  IndexWalk(const Dims& dims, AxisSet axes, const Dims& order) {
    Dims counted = dims;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if ((axes >> axis & 1) == 0) counted[axis] = 1;
    }
    indices_ = View{DType::u8, counted, row_major_strides(counted)}
                   .broadcast(dims)
                   .permuted(order)
                   .coalesced();
  }

  // The upper half of an index is folded in, so that a kernel that wraps at 2^32 reads other
  // values.
  void read(int64_t first, int64_t count, Counters& counters) const {
    const int64_t step = indices_.strides.back();
    run_widest([&] {
      for_each_run(indices_.dims, indices_.strides, first, count,
                   [&](int64_t index, int64_t length, int64_t done) {
                     uint32_t* out = &counters[done];
                     if ((index + length * step) >> 32 == 0) {
                       return independent_loop(length, [=](int64_t i) {
                         out[i] = static_cast<uint32_t>(index) +
                                  static_cast<uint32_t>(i) * static_cast<uint32_t>(step);
                       });
                     }
                     for (int64_t i = 0; i < length; ++i, index += step) {
                       out[i] = static_cast<uint32_t>(index + (index >> 32) * 0x632be5ab);
                     }
                   });
    });
  }

 private:
  View indices_;
};

float unit_interval(uint32_t bits) {
  return static_cast<float>(static_cast<int32_t>(bits >> 8)) * 0x1p-24F;
}

// From 0 to count - 1, for a count of at most 2^16.
int32_t one_of(uint32_t bits, int count) {
  return static_cast<int32_t>(((bits >> 16) * count) >> 16);
}

// Four uniform draws make a bell with light tails, and a cubic term restores the kurtosis.
float bell(uint32_t a, uint32_t b) {
  const auto sum = static_cast<int32_t>((a >> 16) + (a & 0xffff) + (b >> 16) + (b & 0xffff));
  const float z = (static_cast<float>(sum) - 131070.0F) * (1.7320508F / 65536);
  return z * (0.9625F + 0.0125F * z * z);
}

// Half of the values use all of `bits`, and the rest a random number of them. The last is set.
float scatter(const Pattern& pattern, int32_t level, uint32_t a, uint32_t b) {
  const int32_t exponent = pattern.low + level;
  const int32_t length = (a & 1) != 0 ? pattern.bits : 1 + one_of(a << 16, pattern.bits);
  const uint32_t last = 1U << (24 - length);
  const uint32_t fraction = ((b | last) & (0 - last)) & 0x7fffff;
  return std::bit_cast<float>(static_cast<uint32_t>(exponent + 127) << 23 | fraction);
}

// Later passes add the lowest digit, so that neighbours differ in every pass.
void draw_index(const Pattern& pattern, DType dtype, Random random, const Counters& counters,
                int64_t count, float* out) {
  const auto base = static_cast<double>(index_base(dtype));
  const double weight = pattern.low == 0 ? INFINITY : std::pow(base, pattern.low);
  const auto rotation = static_cast<double>(random.below(index_base(dtype), 0));
  const bool is_f16 = dtype == DType::f16;
  // The 16-bit types take consecutive normal values.
  const bool by_bits = info(dtype).bytes == 2;
  const uint32_t first_bits = is_f16 ? 113U << 23 : 16U << 23;
  const int32_t least = dtype == DType::boolean ? 0 : 1;
  simd_for(count, [=, &counters](int64_t i) {
    const double index = counters[i];
    const double total = index + std::floor(index / weight) + rotation;
    const auto digit = static_cast<int32_t>(total - std::floor(total / base) * base);
    const uint32_t bits = first_bits + (static_cast<uint32_t>(digit) << (is_f16 ? 13 : 16));
    out[i] = by_bits ? std::bit_cast<float>(bits) : static_cast<float>(digit + least);
  });
  if (!is_byte_float(dtype)) return;
  // The smallest floats take consecutive codes, and e8m0 those about 1.
  simd_for(count,
           [out, codes = ByteFloat(dtype), first = dtype == DType::e8m0 ? 63 : 0](int64_t i) {
             out[i] = static_cast<float>(codes.decode(first + static_cast<int32_t>(out[i])));
           });
}

// The values whose bits are the low ones of code(i).
template <class Code>
void decode(DType dtype, int64_t count, const Code& code, double* out) {
  with_bits_type(info(dtype).bytes, [&]<class Bits>(Bits) {
    StripOf<Bits> codes;
    simd_for(count, [&codes, code](int64_t i) { codes[i] = static_cast<Bits>(code(i)); });
    load_elements(dtype, reinterpret_cast<const std::byte*>(codes.data()), count, out);
  });
}

// Sends an eighth of the elements to an end of the range, and an eighth of the runs of eight: the
// sums that saturate need several large terms side by side.
void favour_ends(double low, double high, Random random, const Counters& counters, int64_t count,
                 double* out) {
  simd_for(count, [=, &counters, single = random.fork(4), run = random.fork(5)](int64_t i) {
    const uint32_t of_run = run.bits(counters[i] >> 3) >> 28;
    const uint32_t of_single = single.bits(counters[i]) >> 28;
    const uint32_t lot = of_run < 2 ? of_run : of_single;
    const double value = smaller(larger(out[i], low), high);
    out[i] = lot == 0 ? low : (lot == 1 ? high : value);
  });
}

class Painter {
 public:
  Painter(const Pattern& pattern, Random random, int64_t draw, const View& view)
      : pattern_(pattern),
        random_(random),
        drawn_(draw * view.count()),
        order_(memory_order(view.dims, view.strides)),
        target_(view.permuted(order_).coalesced()),
        elements_(view.dims, ~pattern.shared, order_),
        groups_(view.dims, pattern.varied_by & ~pattern.shared, order_) {}

  void paint(int64_t first, int64_t count) const {
    Counters counters;
    elements_.read(first, count, counters);
    if (pattern_.draw >= Draw::every_value) return paint_as<double>(first, count, counters);
    paint_as<float>(first, count, counters);
  }

 private:
  template <class Real>
  void paint_as(int64_t first, int64_t count, const Counters& counters) const {
    StripOf<Real> values;
    Real* const out = values.data();
    draw(counters, count, out);
    if (pattern_.varied_by != 0) vary(first, count, out);
    if (pattern_.draw < Draw::scattered || pattern_.draw == Draw::full_range ||
        pattern_.scale != 1) {
      simd_for(count, [out, scale = static_cast<Real>(pattern_.scale),
                       offset = static_cast<Real>(pattern_.offset)](int64_t i) {
        out[i] = out[i] * scale + offset;
      });
    }
    if (pattern_.random_sign || pattern_.density < 1) {
      const auto kept = static_cast<uint32_t>(std::ceil(pattern_.density * 0x1p31));
      simd_for(count, [=, &counters, stream = random_.fork(2),
                       signs = pattern_.random_sign ? 1U : 0U](int64_t i) {
        const uint32_t bits = stream.bits(counters[i]);
        const Real value = (bits & signs) != 0 ? -out[i] : out[i];
        out[i] = bits >> 1 < kept ? value : 0;
      });
    }
    target_.write(first, count, out);
  }

  // The draws over a whole type, whose values f32 may not hold.
  void draw(const Counters& counters, int64_t count, double* out) const {
    const auto random_bits = [&counters, a = random_.fork(0)](int64_t i) {
      return a.bits(counters[i]);
    };
    if (pattern_.draw == Draw::full_range) {
      const double low = pattern_.low;
      simd_for(count, [=, step = (pattern_.high - low + 1) * 0x1p-32](int64_t i) {
        out[i] = low + std::floor(random_bits(i) * step);
      });
      return favour_ends(low, pattern_.high, random_, counters, count, out);
    }
    const DType dtype = target_.dtype;
    if (pattern_.draw == Draw::any_finite) {
      decode(dtype, count, random_bits, out);
      return favour_ends(info(dtype).lowest, info(dtype).max, random_, counters, count, out);
    }
    // An odd multiplier visits every pattern, and mixes large and small values in a vector.
    const auto in_turn = [&counters, drawn = static_cast<uint32_t>(drawn_)](int64_t i) {
      return (drawn + counters[i]) * 40503;
    };
    decode(info(dtype).bytes > 2 ? DType::bf16 : dtype, count, in_turn, out);
  }

  void draw(const Counters& counters, int64_t count, float* out) const {
    const auto each = [&](auto of) {
      simd_for(count, [=, &counters, a = random_.fork(0), b = random_.fork(1)](int64_t i) {
        out[i] = of(a.bits(counters[i]), b.bits(counters[i]));
      });
    };
    switch (pattern_.draw) {
      case Draw::zero:
        // Adding -0 keeps the sign of an offset of either zero.
        return each([](uint32_t, uint32_t) { return -0.0F; });
      case Draw::uniform:
        return each([](uint32_t a, uint32_t) { return unit_interval(a); });
      case Draw::normal:
        return each([](uint32_t a, uint32_t b) { return bell(a, b); });
      case Draw::integer:
        return each(
            [low = pattern_.low, levels = pattern_.high - pattern_.low + 1](uint32_t a, uint32_t) {
              return static_cast<float>(low + one_of(a, levels));
            });
      case Draw::scattered:
        return each([pattern = pattern_](uint32_t a, uint32_t b) {
          return scatter(pattern, one_of(a, pattern.high - pattern.low + 1), a, b);
        });
      case Draw::swept:
        return sweep(counters, count, out);
      default:
        return draw_index(pattern_, target_.dtype, random_, counters, count, out);
    }
  }

  // A prime step mixes large and small values in a vector.
  void sweep(const Counters& counters, int64_t count, float* out) const {
    const double levels = pattern_.high - pattern_.low + 1;
    simd_for(count, [=, &counters, pattern = pattern_, drawn = static_cast<double>(drawn_),
                     a = random_.fork(0), b = random_.fork(1)](int64_t i) {
      const double step = (drawn + counters[i]) * 97;
      const double turn = step - std::floor(step / (2 * levels)) * 2 * levels;
      const auto level = static_cast<int32_t>(turn < levels ? turn : turn - levels);
      const float size = scatter(pattern, level, a.bits(counters[i]), b.bits(counters[i]));
      out[i] = turn < levels ? size : -size;
    });
  }

  template <class Real>
  void vary(int64_t first, int64_t count, Real* out) const {
    Counters groups;
    groups_.read(first, count, groups);
    simd_for(count, [=, &groups, stream = random_.fork(3),
                     reach = static_cast<float>(pattern_.varied_mean)](int64_t i) {
      const uint32_t bits = stream.bits(groups[i]);
      out[i] = out[i] * (0.5F + unit_interval(bits << 16)) + (2 * unit_interval(bits) - 1) * reach;
    });
  }

  const Pattern& pattern_;
  Random random_;
  int64_t drawn_;
  Dims order_;
  View target_;
  IndexWalk elements_;
  IndexWalk groups_;
};

}  // namespace

void paint(const Pattern& pattern, Random random, int64_t draw, const View& view) {
  if (view.count() == 0) return;
  const Painter painter(pattern, random, draw, view);
  parallel_pieces(view.count(), strip_length,
                  [&](int64_t first, int64_t count) { painter.paint(first, count); });
}

}  // namespace ulpgate
