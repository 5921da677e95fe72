#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "backends/model/kernels.hpp"
#include "backends/model/matmul.hpp"
#include "backends/model/storage.hpp"

// A matmul that takes quantized operands as they are stored. Along K it multiplies one group at a
// time, takes the zero points out of that sum, and only then applies the scales.
namespace ulpgate::model {
namespace {

// src or wei, with what dequantizes it.
struct Operand {
  Operand(const Call& call, const std::string& role)
      : codes(call.inputs.at(role)),
        scale(call.input(role + "_scale")),
        zero_point(call.input(role + "_zero_point")),
        from_end(role == "src" ? 1 : 2) {}

  int64_t depth_of(const View& view) const {
    return std::ssize(view.dims) < from_end ? 1 : view.dims.end()[-from_end];
  }

  // The most terms in a row that share a scale and a zero point.
  int64_t group() const {
    int64_t terms = depth_of(codes);
    for (const View* view : {scale, zero_point}) {
      if (view != nullptr) terms = std::gcd(terms, depth_of(codes) / depth_of(*view));
    }
    return terms;
  }

  View terms(int64_t first, int64_t count) const {
    return codes.sliced(std::ssize(codes.dims) - from_end, first, count);
  }

  // For each element of a product with these dims, the scale or zero point of term k.
  std::optional<View> at_term(const View* view, int64_t k, const Dims& dims) const {
    if (view == nullptr) return std::nullopt;
    if (depth_of(*view) == 1) return view->stretched(dims);
    const int64_t index = k / (depth_of(codes) / depth_of(*view));
    return view->sliced(std::ssize(view->dims) - from_end, index, 1).stretched(dims);
  }

  View codes;
  const View* scale;
  const View* zero_point;
  int64_t from_end;  // Where K lies
};

class ScaledMatmul {
 public:
  explicit ScaledMatmul(const Call& call)
      : call_(call),
        dims_(call.dst().dims),
        src_(call, "src"),
        wei_(call, "wei"),
        are_integers_(is_integer(src_.codes) && is_integer(wei_.codes)),
        is_whole_(are_integers_ && src_.scale == nullptr && wei_.scale == nullptr),
        format_(is_whole_ ? Format::of(DType::f64) : Format{}),
        totals_(call.dst().count()) {
    const Compensation wanted = call.arithmetic.compensation;
    if (wanted == Compensation::all || (wanted == Compensation::integers && are_integers_)) return;
    subtract_zero_point(src_);
    subtract_zero_point(wei_);
  }

  void run() {
    const int64_t depth = src_.codes.dims.back();
    const int64_t group = depth == 0 ? 1 : std::gcd(src_.group(), wei_.group());
    for (int64_t first = 0; first < depth; first += group) add_group(first, group);
    const TakeSums add_bias = bias_adder(call_, format_);
    const View dst = call_.dst().coalesced();
    call_.for_each_piece(dst.count(), [&](int64_t first, int64_t end) {
      const std::span<double> values = std::span(totals_).subspan(first, end - first);
      if (!call_.has("bias-before-scale")) add_bias(first, values);
      call_.store(dst, first, values);
    });
  }

 private:
  using Piece = std::array<double, piece_size>;

  void subtract_zero_point(Operand& operand) {
    if (operand.zero_point == nullptr) return;
    const Dims& dims = operand.codes.dims;
    const DType dtype = is_integer(operand.codes) ? DType::s32 : DType::f32;
    const View shifted = held_.emplace_back(Storage::allocate(dtype, dims, row_major(dims))).view();
    const Arithmetic exact;
    dequantize({.arithmetic = exact,
                .inputs = {{"src", operand.codes}, {"zero_point", *operand.zero_point}},
                .outputs = {{"dst", shifted}},
                .threads = call_.threads});
    operand.codes = shifted;
    operand.zero_point = nullptr;
  }

  // For each element of dst, the sum of these terms of one operand, if `other` has a zero point.
  std::optional<View> sums_of(const Operand& operand, const Operand& other, int64_t first,
                              int64_t count) {
    if (other.zero_point == nullptr) return std::nullopt;
    if (call_.has("zero-point-lost-in-tail")) count -= count % 8;
    const View terms = operand.terms(first, count);
    int8_t one = 1;
    View ones{DType::s8, {count, 1}, {0, 0}, reinterpret_cast<std::byte*>(&one)};
    if (&operand == &wei_) ones = ones.permuted({1, 0});
    Dims dims = terms.dims;
    dims.end()[-operand.from_end] = 1;
    const View sums =
        held_.emplace_back(Storage::allocate(DType::f64, dims, row_major(dims))).view();
    multiply(call_, &operand == &wei_ ? ones : terms, &operand == &wei_ ? terms : ones, dims,
             [&](int64_t at, std::span<double> values) {
               sums.write(at, std::ssize(values), values.data());
             });
    return sums.stretched(dims_);
  }

  void add_group(int64_t first, int64_t count) {
    const std::optional<View> src_sums = sums_of(src_, wei_, first, count);
    const std::optional<View> wei_sums = sums_of(wei_, src_, first, count);
    const std::optional<View> src_zero = src_.at_term(src_.zero_point, first, dims_);
    const std::optional<View> wei_zero = wei_.at_term(wei_.zero_point, first, dims_);
    const std::optional<View> src_scale = src_.at_term(src_.scale, first, dims_);
    const std::optional<View> wei_scale = wei_.at_term(wei_.scale, first, dims_);
    const auto compensated =
        static_cast<double>(call_.has("zero-point-lost-in-tail") ? count - count % 8 : count);
    const Format inner = are_integers_ ? Format::of(DType::f64) : Format{};
    const TakeSums add_bias = bias_adder(call_, format_);

    const auto take = [&](int64_t at, std::span<double> sums) {
      const auto loaded = [&](const std::optional<View>& view, double otherwise) {
        Piece piece;
        std::fill_n(piece.begin(), sums.size(), otherwise);
        if (view) call_.load(*view, at, std::span(piece).first(sums.size()));
        return piece;
      };
      if (src_zero || wei_zero) {
        const Piece a = loaded(src_sums, 0), a_zero = loaded(src_zero, 0);
        const Piece b = loaded(wei_sums, 0), b_zero = loaded(wei_zero, 0);
        for (size_t i = 0; i < sums.size(); ++i) {
          const double excess = a_zero[i] * (b[i] - compensated * b_zero[i]) + b_zero[i] * a[i];
          sums[i] = inner.round(sums[i] - inner.round(excess));
        }
      }
      if (call_.has("bias-before-scale") && first == 0) add_bias(at, sums);
      const Piece a_scale = loaded(src_scale, 1), b_scale = loaded(wei_scale, 1);
      for (size_t i = 0; i < sums.size() && !is_whole_; ++i) {
        sums[i] = static_cast<float>(sums[i]) * static_cast<float>(a_scale[i] * b_scale[i]);
      }
      format_.add(std::span(totals_).subspan(at, sums.size()), sums.data());
    };
    multiply(call_, src_.terms(first, count), wei_.terms(first, count), dims_, take);
  }

  const Call& call_;
  const Dims& dims_;
  Operand src_, wei_;
  const bool are_integers_;
  const bool is_whole_;  // Whether the result is an integer
  const Format format_;  // Of the totals
  std::vector<double> totals_;
  std::vector<Storage> held_;
};

}  // namespace

void scaled_matmul(const Call& call) { ScaledMatmul(call).run(); }

}  // namespace ulpgate::model
