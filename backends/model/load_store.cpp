#include <algorithm>
#include <array>
#include <cmath>

#include "backends/model/call.hpp"

// Views move doubles, which hold every value of every type. The model rounds before it hands a
// value over, so the view's own rounding has nothing left to do.
namespace ulpgate::model {
namespace {

using Piece = std::array<double, piece_size>;

bool flushes(const Call& call, DType dtype) {
  const Flush flush = call.arithmetic.flush;
  if (is_fp8(dtype)) return call.has("fp8-subnormals-flushed");
  if (flush == Flush::none || !info(dtype).is_float || is_byte_float(dtype)) return false;
  return flush == Flush::all || (flush == Flush::f16) == (dtype == DType::f16);
}

void flush_subnormals(DType dtype, std::span<double> values) {
  const double min_normal = Format::of(dtype).min_normal;
  for (double& value : values) {
    if (std::abs(value) < min_normal) value = std::copysign(0.0, value);
  }
}

// What a wrong exponent bias makes of a stored value.
double misread_factor(const Call& call, DType dtype) {
  if (dtype == DType::f8_e4m3 && call.has("e4m3-read-with-bias-8")) return 0.5;
  return dtype == DType::e8m0 && call.has("e8m0-off-by-one") ? 2 : 1;
}

// `values` are rounded, and infinite where they overflowed.
void hold_in_range(const Call& call, DType dtype, std::span<double> values) {
  const DTypeInfo& type = info(dtype);
  const bool overflows = is_fp8(dtype) ? call.arithmetic.fp8_overflows : type.has_infinity;
  const double most = dtype == DType::f8_e4m3 && call.has("e4m3-ends-at-240") ? 240 : type.max;
  if (!overflows || call.has("store-saturates")) {
    for (double& value : values) value = std::clamp(value, -most, most);
  } else if (!type.has_infinity) {
    for (double& value : values) value = std::isinf(value) ? NAN : value;
  }
}

void round_to_floats(const Call& call, DType dtype, std::span<double> values) {
  if (call.has("store-rounds-twice") && dtype != DType::f32) {
    Format::with_bits(info(dtype).precision + 3).round(values);
  }
  Format::of(dtype, call.arithmetic.store).round(values);
  if (flushes(call, dtype) || call.has("f16-results-flushed")) flush_subnormals(dtype, values);
  hold_in_range(call, dtype, values);
  if (call.has("nan-stored-as-inf")) {
    for (double& value : values) value = std::isnan(value) ? HUGE_VAL : value;
  }
  if (call.has("negative-zero-lost")) {
    for (double& value : values) value += 0.0;
  }
}

void round_to_integers(const Call& call, DType dtype, std::span<double> values) {
  const DTypeInfo& type = info(dtype);
  const double period = type.max - type.lowest + 1;
  for (double& value : values) {
    value = round_to_integer(value, call.arithmetic.store);
    if (call.has("integer-store-wraps"))
      value -= period * std::floor((value - type.lowest) / period);
    value = std::isnan(value) ? 0 : std::clamp(value, type.lowest, type.max);
  }
}

void leak_old_contents(const Call& call, const View& view, int64_t first,
                       std::span<double> values) {
  const bool adds = call.has("adds-to-dst");
  if (!adds && !call.has("dst-times-zero")) return;
  Piece old;
  view.read(first, std::ssize(values), old.data());
  for (size_t i = 0; i < values.size(); ++i) values[i] += (adds ? 1 : 0) * old[i];
}

// How many of the `total` elements of an output get written.
int64_t written_count(const Call& call, int64_t total) {
  if (call.has("last-element-unwritten")) return total - 1;
  if (call.has("tail-unwritten")) return total - total % 8;
  if (call.has("count-wraps")) return total % 65536;
  return total;
}

void store_piece(const Call& call, const View& view, int64_t first, std::span<double> values) {
  leak_old_contents(call, view, first, values);
  if (view.dtype == DType::boolean) {
    for (double& value : values) value = value != 0 ? 1 : 0;
  } else if (is_integer(view)) {
    round_to_integers(call, view.dtype, values);
  } else {
    round_to_floats(call, view.dtype, values);
  }
  const int64_t count = std::min(std::ssize(values), written_count(call, view.count()) - first);
  if (count > 0) view.write(first, count, values.data());
}

}  // namespace

template <class Real>
void Call::load(const View& view, int64_t first, std::span<Real> values) const {
  Piece piece;
  const double factor = misread_factor(*this, view.dtype);
  for (int64_t done = 0; done < std::ssize(values); done += piece_size) {
    const int64_t count = std::min(piece_size, std::ssize(values) - done);
    view.read(first + done, count, piece.data());
    if (flushes(*this, view.dtype)) flush_subnormals(view.dtype, std::span(piece).first(count));
    for (int64_t i = 0; i < count; ++i) values[done + i] = static_cast<Real>(factor * piece[i]);
  }
}

std::vector<float> Call::load_all(const View& view) const {
  std::vector<float> values(view.count());
  load(view, 0, std::span(values));
  return values;
}

template <class Real>
void Call::store(const View& view, int64_t first, std::span<Real> values) const {
  Piece piece;
  for (int64_t done = 0; done < std::ssize(values); done += piece_size) {
    const int64_t count = std::min(piece_size, std::ssize(values) - done);
    std::copy_n(values.begin() + done, count, piece.begin());
    store_piece(*this, view, first + done, std::span(piece).first(count));
  }
}

template void Call::load(const View&, int64_t, std::span<float>) const;
template void Call::load(const View&, int64_t, std::span<double>) const;
template void Call::store(const View&, int64_t, std::span<float>) const;
template void Call::store(const View&, int64_t, std::span<double>) const;

}  // namespace ulpgate::model
