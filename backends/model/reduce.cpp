#include <cmath>
#include <vector>

#include "backends/model/extremes.hpp"
#include "backends/model/kernels.hpp"
#include "backends/model/statistics.hpp"
#include "core/error.hpp"

namespace ulpgate::model {
namespace {

template <class Real>
using Reducer = std::function<double(std::span<const Real> row, const Place& place)>;

template <class Real>
Reducer<Real> lp_norm(const Call& call, const std::string& alg) {
  const double p = static_cast<float>(call.attrs.real("p"));
  const Real eps = static_cast<float>(call.attrs.real("eps"));
  const bool takes_root = !alg.starts_with("norm_lp_power_p");
  const bool adds_eps = alg.ends_with("sum");
  const auto power = [p](Real x) {
    return p == 2 ? x * x : static_cast<Real>(std::pow(std::abs(static_cast<double>(x)), p));
  };
  return [=, &call](std::span<const Real> row, const Place& place) {
    const auto total = static_cast<Real>(sum_row(call, row, place, power));
    const double held = adds_eps ? total + eps : larger(total, eps);
    return static_cast<Real>(takes_root ? std::pow(held, 1 / p) : held);
  };
}

template <class Real>
Reducer<Real> reducer(const Call& call) {
  using Values = std::span<const Real>;
  constexpr bool integers = std::is_same_v<Real, double>;
  const auto total = [&call](Values row, const Place& place) {
    return sum_row(call, row, place, [](Real x) { return x; });
  };
  const std::string& alg = call.attrs.text("alg");
  if (alg == "sum") return total;
  if (alg == "mean") {
    return [=, &call](Values row, const Place& place) {
      if constexpr (integers) {
        return total(row, place) / static_cast<double>(row.size());
      } else {
        return mean_of(call, row, place);
      }
    };
  }
  if (alg == "max") return [&call](Values row, const Place&) { return largest_of(call, row); };
  if (alg == "min") {
    return [](Values row, const Place&) {
      Real smallest = INFINITY;
      for (const Real x : row) smallest = smaller(smallest, x);
      return smallest;
    };
  }
  if (alg == "mul") {
    return [format = summation_for(call, integers).accumulator](Values row, const Place&) {
      double product = 1;
      // Integers are all finite, so a zero wins even after the product has overflowed.
      for (const Real x : row) product = integers && x == 0 ? 0 : format.round(product * x);
      return product;
    };
  }
  if (alg.starts_with("norm_lp_")) return lp_norm<Real>(call, alg);
  throw Unsupported("the model has no reduction '{}'", alg);
}

template <class Real>
void reduce_rows(const Call& call) {
  const Rows rows(call.src(), call.attrs.integers("axes"));
  const View dst = call.dst().coalesced();
  const Reducer<Real> reduce_row = reducer<Real>(call);
  call.share(rows.count, rows.length, [&](int64_t first, int64_t end) {
    std::vector<Real> values(rows.length);
    for (int64_t row = first; row < end; ++row) {
      call.load(rows.view, row * rows.length, std::span(values));
      call.store_one(dst, row, reduce_row(values, place_of(row, rows)));
    }
  });
}

}  // namespace

void reduce(const Call& call) {
  if (is_integer(call.src())) {
    reduce_rows<double>(call);
  } else {
    reduce_rows<float>(call);
  }
}

}  // namespace ulpgate::model
