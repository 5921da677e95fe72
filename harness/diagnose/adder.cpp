#include "harness/diagnose/adder.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/float_math.hpp"
#include "reference/coding.hpp"

namespace ulpgate {

int64_t first_where(int64_t low, int64_t high, const std::function<bool(int64_t)>& holds) {
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (holds(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

Adder::Adder(Program& program, SumRig rig, int64_t focus)
    : program_(program), node_(program.graph().nodes.back()), rig_(std::move(rig)), focus_(focus) {
  const auto reach = [&](size_t operand) {
    const DTypeInfo& type = info(operand_type(operand));
    return std::min(-type.lowest, 0x1p15);
  };
  if (operands() > 1 && reach(1) > reach(0)) std::swap(rig_.operands[0], rig_.operands[1]);
}

DType Adder::operand_type(size_t operand) const {
  const Graph& graph = program_.graph();
  return graph.tensors[coding_of(graph, node_, operand_role(operand)).codes].dtype;
}

// One e4m3 value spans too few binades, so two factors share each term's exponent.
bool Adder::splits_terms() const {
  return operands() > 1 && operand_type(0) == DType::f8_e4m3 && operand_type(1) == DType::f8_e4m3;
}

Values Adder::inputs(const std::vector<Term>& terms, double factor, size_t operand) const {
  std::vector<std::vector<float>> lines(operands());
  lines[operand].assign(rig_.terms, static_cast<float>(rig_.input_of_term(0)));
  if (operands() > 1) lines[1 - operand].assign(rig_.terms, static_cast<float>(factor));
  for (const auto& [place, value] : terms) {
    const bool is_split =
        splits_terms() && is_finite(value) && round_to(operand_type(), value) != value;
    const int shift = is_split ? std::ilogb(value) - std::clamp(std::ilogb(value), -6, 7) : 0;
    lines[operand][place] = static_cast<float>(rig_.input_of_term(std::ldexp(value, -shift)));
    if (is_split) lines[1 - operand][place] = static_cast<float>(std::ldexp(factor, shift));
  }

  const Graph& graph = program_.graph();
  Values values(graph.tensors.size());
  const auto set = [&](TensorId id, const Dims& dims, float* line) {
    const Tensor& tensor = graph.tensors[id];
    if (tensor.kind != TensorKind::input) throw Unsupported("{} is no input", tensor.name);
    const View source{DType::f32, dims, row_major_strides(dims),
                      reinterpret_cast<std::byte*>(line)};
    values[id] = std::make_shared<TensorData>(tensor, program_.needs());
    copy(source.broadcast(tensor.dims), values[id]->view());
  };
  float zero = 0;
  float one = 1;
  for (size_t i = 0; i < operands(); ++i) {
    const Coding coding = coding_of(graph, node_, operand_role(i));
    const Dims& whole = graph.tensors[coding.codes].dims;
    Dims dims(whole.size(), 1);
    for (const int64_t axis : rig_.operands[i].axes) dims[axis] = whole[axis];
    set(coding.codes, dims, lines[i].data());
    if (coding.scale) set(*coding.scale, {}, &one);
  }
  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    if (!values[id]) set(id, {}, &zero);
  }
  return values;
}

double Adder::sum(const std::vector<Term>& terms, double factor, size_t operand) const {
  const Values values = program_.run(inputs(terms, factor, operand));
  return rig_.sum_of_result(values[node_.output(rig_.result).value()]->view().get(focus_));
}

// Terms stay among f16's normal values for as long as they can.
std::pair<int, int> Adder::exponents() const {
  if (splits_terms()) return {15, -12};
  const DTypeInfo& type = info(operand_type());
  return {std::min(15, std::ilogb(type.max)), std::max(-14, std::ilogb(type.min_normal))};
}

double Adder::small_term(int gap) const {
  const auto [top, bottom] = exponents();
  return std::ldexp(1.0, std::max(top - gap, bottom));
}

int Adder::widest_gap() const {
  const auto [top, bottom] = exponents();
  return info(operand_type()).max < 0x1p64 || has_f16_range(0) ? top - bottom : 60;
}

double Adder::remainder(Trio trio, int gap, double units) const {
  if (rig_.is_positive)
    return std::ldexp(sum({{0, 1}, {trio.small, std::ldexp(units, -gap)}}) - 1, gap);
  const double small = small_term(gap);
  const double large = std::ldexp(small, gap);
  return sum({{trio.large, large}, {trio.small, units * small}, {trio.cancelling, -large}}) / small;
}

bool Adder::keeps_small(Trio trio, int gap) const {
  return std::abs(remainder(trio, gap) - 1) < 0.4;
}

// Whatever the order, two of three terms meet first, so one turn of a trio adds the small term to a
// large one. A trio with a far member also crosses from one partial sum to another.
std::vector<Adder::Trio> Adder::trios() const {
  if (terms() < 3) return {};
  if (rig_.is_positive) return {{0, 1, 0}};
  std::vector<Trio> list{{0, 1, 2}, {1, 2, 0}, {2, 0, 1}};
  if (terms() > 4) list.insert(list.end(), {{0, 1, terms() - 2}, {terms() - 2, terms() - 3, 0}});
  return list;
}

std::optional<Adder::Accumulator> Adder::accumulator_below(int enough) const {
  if (!rig_.is_positive) enough = std::min(enough, widest_gap() + 1);
  std::optional<Accumulator> least;
  for (const Trio trio : trios()) {
    const int gap = (least ? least->bits : enough) - 1;
    if (keeps_small(trio, gap)) continue;
    const auto bits =
        static_cast<int>(first_where(1, gap, [&](int64_t at) { return !keeps_small(trio, at); }));
    // The term must have been rounded away, not miscounted, flushed or badly divided.
    const bool is_sound =
        rig_.is_positive
            ? std::abs(sum({{0, 1}, {1, 1}, {2, 1}}) / 3 - 1) < std::ldexp(1.0, -bits - 4)
            : std::abs(sum({{trio.small, small_term(bits)}}) / small_term(bits) - 1) < 0.25;
    if (bits < 2 || !is_sound) return std::nullopt;
    least = {bits, trio};
  }
  return least;
}

bool Adder::is_promoted_before(int64_t place, int bits) const {
  return keeps_small({0, place, terms() - 1}, std::min(bits + 2, 23));
}

bool Adder::accumulates_in_f16_range() const {
  constexpr double large = 0x1.8p15;
  return !rig_.is_positive && std::ranges::any_of(trios(), [&](Trio trio) {
    return !is_finite(sum({{trio.large, large}, {trio.small, large}, {trio.cancelling, -large}}));
  });
}

int Adder::operand_bits(size_t operand) const {
  const int stored = info(operand_type(operand)).precision;
  // The larger part cancels at once in one of the two orders, even in a narrow accumulator.
  const auto loses = [&](int64_t gap) {
    const double small = std::ldexp(1024.0, static_cast<int>(-gap));
    return sum({{0, -1024}, {1, 1024 + small}}, 1, operand) != small &&
           sum({{1, -1024}, {0, 1024 + small}}, 1, operand) != small;
  };
  if (terms() < 2 || !loses(stored - 1)) return stored;
  return static_cast<int>(first_where(0, stored - 1, loses));
}

bool Adder::has_f16_range(size_t operand) const {
  return operands() > 1 && info(operand_type(operand)).max > 0x1p64 &&
         std::isinf(sum({{0, 0x1p17}}, 0x1p-8, operand));
}

bool Adder::keeps_products(int bits) const {
  const double last = std::ldexp(1.0, 1 - bits);
  return terms() < 2 || sum({{0, -1024}, {1, 1024 * (1 + last)}}, 1 + last) != 1024 * last;
}

}  // namespace ulpgate
