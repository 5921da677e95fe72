#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>

#include "backends/model/extremes.hpp"
#include "backends/model/kernels.hpp"
#include "core/error.hpp"

// Operands come as doubles, so that integers stay exact. One operation on two f32 values, done in
// f64 and rounded to f32, gives the bits of the f32 operation.
namespace ulpgate::model {
namespace {

// dst = formula(one element of each role), with the inputs stretched to the shape of dst. A missing
// scale is 1, and any other missing input 0.
template <size_t arity, class Formula>
void combine(const Call& call, const std::array<const char*, arity>& roles, Formula formula) {
  std::array<std::optional<View>, arity> inputs;
  for (size_t i = 0; i < arity; ++i) {
    if (const View* input = call.input(roles[i])) inputs[i] = input->stretched(call.dst().dims);
  }
  const View dst = call.dst().coalesced();
  call.for_each_piece(dst.count(), [&](int64_t first, int64_t end) {
    const int64_t count = end - first;
    std::array<std::array<double, piece_size>, arity> pieces;
    for (size_t i = 0; i < arity; ++i) {
      const std::span<double> values = std::span(pieces[i]).first(count);
      if (inputs[i]) {
        call.load(*inputs[i], first, values);
      } else {
        std::ranges::fill(values, std::string_view(roles[i]) == "scale" ? 1 : 0);
      }
    }
    std::apply(
        [&](const auto&... piece) {
          for (int64_t i = 0; i < count; ++i) pieces[0][i] = formula(piece[i]...);
        },
        pieces);
    call.store(dst, first, std::span(pieces[0]).first(count));
  });
}

double to_f32(double value) { return static_cast<float>(value); }

}  // namespace

void binary(const Call& call) {
  const bool integers = is_integer(call.src()) && is_integer(call.inputs.at("src1"));
  const bool converts = call.has("s32-operands-in-f32");
  const auto run = [&](auto operation) {
    combine<2>(call, {"src", "src1"}, [=](double a, double b) {
      const double result = converts ? operation(to_f32(a), to_f32(b)) : operation(a, b);
      return integers ? result : to_f32(result);
    });
  };
  const auto divide = [&](double a, double b) {
    return integers ? a / b : call.divide(static_cast<float>(a), static_cast<float>(b));
  };
  const std::string& alg = call.attrs.text("alg");
  if (alg == "max" && call.has("max-drops-nan"))
    return run([](double a, double b) { return std::fmax(a, b); });
  if (alg == "ge" && call.has("ge-as-not-less"))
    return run([](double a, double b) { return !(a < b); });
  if (alg == "add") return run(std::plus{});
  if (alg == "sub") return run(std::minus{});
  if (alg == "mul") return run(std::multiplies{});
  if (alg == "div") return run(divide);
  if (alg == "max") return run([](double a, double b) { return larger(a, b); });
  if (alg == "min") return run([](double a, double b) { return smaller(a, b); });
  if (alg == "prelu") return run([](double a, double b) { return a > 0 ? a : a * b; });
  if (alg == "ge") return run(std::greater_equal{});
  if (alg == "gt") return run(std::greater{});
  if (alg == "le") return run(std::less_equal{});
  if (alg == "lt") return run(std::less{});
  if (alg == "eq") return run(std::equal_to{});
  if (alg == "ne") return run(std::not_equal_to{});
  throw Unsupported("the model has no binary op '{}'", alg);
}

void select(const Call& call) {
  const bool blends = call.has("select-by-arithmetic");
  combine<3>(call, {"cond", "src", "src1"}, [=](double condition, double a, double b) {
    if (blends) return condition != 0 ? a + 0 * b : 0 * a + b;
    return condition != 0 ? a : b;
  });
}

void accumulate(const Call& call) {
  const double scale = to_f32(call.attrs.real("scale"));
  const double zero_point = call.attrs.real("zero_point");
  combine<2>(call, {"src", "old"}, [=](double value, double old) {
    return to_f32(value + to_f32(scale * to_f32(old - zero_point)));
  });
}

void quantize(const Call& call) {
  const bool has_scale = call.input("scale") != nullptr;
  const bool is_whole = !has_scale && is_integer(call.src());
  const bool shifts = call.input("zero_point") != nullptr;
  const bool rounds_first = call.arithmetic.rounds_before_shift && is_integer(call.dst());
  combine<3>(call, {"src", "scale", "zero_point"}, [&](double x, double scale, double zero_point) {
    if (is_whole) return x + zero_point;
    if (has_scale) x = call.divide(static_cast<float>(x), static_cast<float>(scale));
    if (rounds_first) return std::nearbyint(x) + zero_point;
    return shifts ? to_f32(x + zero_point) : x;
  });
}

void dequantize(const Call& call) {
  const bool has_scale = call.input("scale") != nullptr;
  combine<3>(call, {"src", "scale", "zero_point"}, [=](double x, double scale, double zero_point) {
    return has_scale ? to_f32(to_f32(x - zero_point) * scale) : x - zero_point;
  });
}

}  // namespace ulpgate::model
