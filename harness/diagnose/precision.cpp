#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"
#include "harness/diagnose/adder.hpp"
#include "harness/diagnose/suspect.hpp"
#include "reference/axis_trace.hpp"
#include "reference/pointwise.hpp"

// Too few bits: in an accumulator, in operands, or in a function.
namespace ulpgate {
namespace {

// A measurement takes some twenty runs, so a large case gets fewer sums of the same length.
Graph with_fewer_sums(const Graph& graph, const SumRig& rig) {
  if (graph.element_total() < 1 << 16) return graph;
  const SumRig::Operand& terms = rig.operands.front();
  return cropped_graph(graph, 8, [&](const AxisTrace& trace) {
    const TensorId id = graph.nodes.back().input(terms.role).value();
    return std::ranges::contains(terms.axes, trace.axes[id]);
  });
}

Explanation narrow_accumulator(const Suspect& suspect, const Adder& adder) {
  Contract contract = suspect.terms.contract;
  const int stated = contract.accumulator_bits;
  // Scaling each term, or exp and a division, blur the last bits.
  const int blurred = suspect.rig->is_positive ? 4 : suspect.rig->is_exact ? 0 : 2;
  const auto measured = adder.accumulator_below(stated - blurred);
  if (!measured) return std::nullopt;
  contract.accumulator_bits = measured->bits;
  const bool overflows = adder.accumulates_in_f16_range();
  if (overflows) contract.accumulator_range = DType::f16;
  if (!suspect.fits(contract)) return std::nullopt;
  return Cause{"narrow-accumulator",
               fmt::format("the accumulator holds about {} bits{}; the contract says {}: in a "
                           "further run, x + x/2^{} lost its second term",
                           measured->bits, overflows ? " and overflows as f16 does" : "", stated,
                           measured->bits)};
}

Explanation narrow_operands(const Suspect& suspect, const Adder& adder) {
  const Contract& stated = suspect.terms.contract;
  Contract contract = stated;
  int held = stated.operand_bits;
  std::vector<std::string> faults;
  for (size_t operand = 0; operand < adder.operands(); ++operand) {
    const std::string_view role = adder.operand_role(operand);
    const int owed = std::min(stated.operand_bits, info(adder.operand_type(operand)).precision);
    const int bits = adder.operand_bits(operand);
    if (bits < 2) return std::nullopt;
    held = std::min(held, bits);
    if (bits < owed) {
      contract.operand_bits = std::min(contract.operand_bits, bits);
      faults.push_back(fmt::format("{} keeps {} bits of {}", role, bits, owed));
    }
    if (stated.operand_range != DType::f16 && adder.has_f16_range(operand)) {
      contract.operand_range = DType::f16;
      faults.push_back(fmt::format("{} overflows as f16 does", role));
    }
  }
  if (!adder.keeps_products(held) && 2 * held <= stated.accumulator_bits) {
    contract.accumulator_bits = held;
    if (!suspect.fits(contract)) return std::nullopt;
    return Cause{"narrow-intermediate",
                 fmt::format("each product is rounded before it is added: in a further run, that "
                             "of two {}-bit values lost its last bit",
                             held)};
  }
  if (faults.empty() || !suspect.fits(contract)) return std::nullopt;
  return Cause{"narrow-operands", "the operands are cut: in further runs, " + join(faults, ", ")};
}

}  // namespace

Explanation narrow_arithmetic(const Suspect& suspect) {
  if (!suspect.rig || suspect.rig->result.empty()) return std::nullopt;
  Graph graph = with_fewer_sums(suspect.program.graph(), *suspect.rig);
  // Only a wide result shows a small term, or the last bits of a sum in which nothing cancels.
  if (suspect.rig->is_positive || !is_wide_float(graph.dst(suspect.node).dtype)) {
    graph.tensors[suspect.node.dst()].dtype = DType::f32;
    for (Tensor& tensor : graph.tensors) tensor.stored_in.reset();
  }
  std::optional<Program> other;
  if (graph != suspect.program.graph()) other.emplace(suspect.program.backend(), graph);
  const Adder adder(other ? *other : suspect.program, *suspect.rig);
  if (Explanation found = narrow_accumulator(suspect, adder)) return found;
  if (adder.operands() < 2 || !is_wide_float(adder.operand_type(0)) ||
      !is_wide_float(adder.operand_type(1)))
    return std::nullopt;
  return narrow_operands(suspect, adder);
}

Explanation missing_promotion(const Suspect& suspect) {
  Contract contract = suspect.terms.contract;
  const int64_t stated = std::exchange(contract.promoted_after, 0);
  if (!suspect.rig || suspect.rig->result.empty() || suspect.rig->is_positive || stated == 0 ||
      suspect.rig->terms <= 2 * stated || !suspect.fits(contract))
    return std::nullopt;
  const Adder adder(suspect.program, *suspect.rig);
  const auto measured = adder.accumulator_below(23);
  if (!measured || adder.is_promoted_before(stated, measured->bits)) return std::nullopt;
  return Cause{
      "unpromoted",
      fmt::format("the accumulator of about {} bits is not added into f32 after {} terms, "
                  "as the contract says: in a further run, a small term {} was lost beside "
                  "a large term 0",
                  measured->bits, stated, stated)};
}

Explanation long_chain(const Suspect& suspect) {
  Contract contract = suspect.terms.contract;
  if (!suspect.rig || suspect.rig->result.empty() || suspect.rig->is_positive) return std::nullopt;
  const int64_t n = suspect.rig->terms;
  const int64_t stated = std::exchange(contract.longest_chain, n);
  if (n <= stated || !suspect.fits(contract)) return std::nullopt;
  // In a chain, terms too small to change a large one are lost one by one. A tree adds them first.
  const Adder adder(suspect.program, *suspect.rig);
  if (adder.widest_gap() < contract.accumulator_bits + 2) return std::nullopt;
  // A kernel that loses a lone term too has no chain to blame.
  if (adder.sum({{0, 0x1p14}}) == 0) return std::nullopt;
  const double small = std::ldexp(0x1p14, -contract.accumulator_bits - 1);
  std::vector<Term> terms;
  for (int64_t k = 0; k < n; ++k) terms.push_back({k, small});
  terms.front().value = 0x1p14;
  terms.back().value = -0x1p14;
  const double lost = static_cast<double>(n) - adder.sum(terms) / small;
  if (!(lost > static_cast<double>(stated))) return std::nullopt;
  return Cause{"long-chain",
               fmt::format("a sum longer than the contract's chain drifts: in a further run, about "
                           "{:.0f} terms were added one after another; the contract says {}",
                           lost, stated)};
}

Explanation inaccurate_function(const Suspect& suspect) {
  if (suspect.graph.nodes.size() > 1 || !is_pointwise(suspect.node) ||
      !info(suspect.graph.dst(suspect.node).dtype).is_float ||
      op_of(suspect.node).is_exact(suspect.graph, suspect.node))
    return std::nullopt;
  const Grid grid(suspect.graph.dst(suspect.node).dtype);
  double relative = 0;
  double absolute = 0;
  double largest = 0;
  for (const Sample& sample : suspect.evidence.wrong()) {
    const double error = std::abs(sample.got - sample.want);
    // An error of one step may be the store's.
    if (!is_finite(error) ||
        (grid.step > 0x1p-23 && error < grid.gap(sample.want) && sample.got != 0))
      return std::nullopt;
    relative = larger(relative, error / larger(std::abs(sample.want), grid.min_binade));
    absolute = larger(absolute, error);
    largest = larger(largest, std::abs(sample.want));
  }
  if (absolute <= 0x1p-22 && absolute >= 0x1p-28 && largest < 0.5 && relative > 0x1p-15) {
    return Cause{"cancellation", fmt::format("results near 0 are off by up to {:.2g}, as in a "
                                             "difference of values near 1",
                                             absolute)};
  }
  if (relative > 0x1p-9) return std::nullopt;
  return Cause{"inaccurate-function",
               fmt::format("the function is good to about {:.0f} bits", -std::log2(relative))};
}

}  // namespace ulpgate
