#include "harness/diagnose/diagnose.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "harness/diagnose/adder.hpp"
#include "harness/diagnose/fusion.hpp"
#include "harness/diagnose/miniature.hpp"
#include "harness/run/offline.hpp"
#include "harness/verdict/direct.hpp"
#include "reference/anatomy.hpp"

namespace ulpgate {
namespace {

using Inquiry = Explanation (*)(const Suspect&);

// First come those that need the backend as the failure left it. Then what is proven by a
// measurement or predicts each element, and last what only makes the failure go away.
constexpr Inquiry inquiries[] = {
    varies_by_run,     in_place,          ignored_input,       old_contents, ignored_layout,
    narrow_arithmetic, missing_promotion, flushed_subnormals,  known_fault,  misplaced_elements,
    wrapped_offsets,   misread_input,     stray_miscount,      long_chain,   huge_inputs,
    special_inputs,    constant_error,    inaccurate_function,
};

// Most searches copy the inputs many times, so these alone are made on tensors of gigabytes.
constexpr int64_t huge_elements = 1 << 28;
constexpr Inquiry frugal_inquiries[] = {wrapped_offsets, old_contents, known_fault};

// A further run that the backend refuses or fails tells nothing.
Explanation unless_refused(const std::function<Explanation()>& inquire) {
  try {
    return inquire();
  } catch (const Unsupported&) {
    return std::nullopt;
  } catch (const KernelError&) {
    return std::nullopt;
  } catch (const Untestable&) {
    return std::nullopt;
  } catch (const NotExported&) {
    return std::nullopt;
  } catch (const InputError&) {
    // A changed graph need not be a valid one.
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  }
}

// Any other exception is a bug in the search. It ends the search and is told beside the failure,
// which it must not replace.
Explanation telling_own_errors(const std::function<Explanation()>& search,
                               const std::string& code = "") {
  try {
    return unless_refused(search);
  } catch (const std::exception& error) {
    return Cause{code, fmt::format("the search for the cause ended in ulpgate's own error: {}",
                                   error.what())};
  }
}

// Where the wrong elements lie, if that is a small part of the tensor or they are many.
std::string region_of(const Suspect& suspect) {
  const OutputEvidence& output = suspect.evidence.first_wrong();
  const Tensor& tensor = suspect.graph.tensors[output.tensor];
  std::vector<std::string> ranges;
  int64_t volume = 1;
  for (size_t axis = 0; axis < tensor.dims.size(); ++axis) {
    const int64_t extent = output.high[axis] - output.low[axis] + 1;
    volume *= extent;
    ranges.push_back(extent == 1 ? std::to_string(output.low[axis])
                     : extent == tensor.dims[axis]
                         ? ":"
                         : fmt::format("{}-{}", output.low[axis], output.high[axis]));
  }
  if (2 * volume > tensor.count() || 2 * output.wrong_count < volume) return "";
  return fmt::format("; only {}[{}] is wrong", tensor.name, join(ranges, ","));
}

// Where the elements of a corner are wrong says nothing of the whole.
enum class Extent : uint8_t { whole, corner };

Explanation diagnose_kernel(Program& program, const Terms& terms, const Values& run,
                            Extent extent) {
  const Suspect suspect(program, terms, run);
  if (suspect.evidence.wrong_count() == 0) return std::nullopt;
  const std::string region = extent == Extent::whole ? region_of(suspect) : "";
  std::span<const Inquiry> chosen = inquiries;
  if (suspect.graph.element_total() > huge_elements) chosen = frugal_inquiries;
  for (const auto inquire : chosen) {
    Explanation found = unless_refused([&] { return inquire(suspect); });
    if (found) return Cause{found->code, found->words + region};
  }
  return Cause{"", "the cause is unknown" + region};
}

Explanation find_cause(Program& program, const Terms& terms, const Values& run, Extent extent) {
  const Graph& graph = program.graph();
  const bool is_deep = !Anatomy(graph).has_direct_limits;
  for (const auto inquire : {narrow_inner_tensor, cut_operands, usual_slip}) {
    if (graph.element_total() > huge_elements) break;
    Explanation found = unless_refused([&] { return inquire(program, terms.contract, run); });
    if (found) return found;
    // The other two have sharper counterparts where there are direct limits.
    if (!is_deep) break;
  }
  return is_deep ? std::nullopt : diagnose_kernel(program, terms, run, extent);
}

// Terms that cancel in pairs leave just what the order of the sum has rounded away.
Explanation order_of_sum(Program& program, const Requirement& broken,
                         const OtherThreads& other_threads) {
  const Graph& graph = program.graph();
  const std::optional<SumRig> rig = op_of(graph.nodes.front()).sum_rig(graph, graph.nodes.front());
  if (!rig || rig->is_positive || rig->terms < 4) return std::nullopt;
  const Adder adder(program, *rig);
  const int64_t n = rig->terms;
  for (uint64_t attempt = 0; attempt < 4; ++attempt) {
    std::vector<Term> terms;
    for (int64_t k = 0; k < n / 2; ++k) {
      const Random random = Random{attempt}.fork(k);
      const double size = std::ldexp(static_cast<double>(1 << 23 | random.bits(0) >> 9),
                                     static_cast<int>(-10 - random.below(28, 1)));
      terms.insert(terms.end(), {{k, size}, {attempt % 2 == 0 ? n - 1 - k : n - n / 2 + k, -size}});
    }
    const Inputs inputs{adder.inputs(terms), std::vector<AxisSet>(graph.tensors.size())};
    const Case test{.graph = graph, .required = {broken}};
    const Observation seen{.values = program.run(inputs.values)};
    if (check_properties(test, program, inputs, seen, other_threads).front().holds) continue;
    return Cause{"summation-order",
                 "they add in another order: they also differ on exact terms that cancel, where "
                 "only the additions round"};
  }
  return std::nullopt;
}

Explanation search_outputs(Program& program, const Terms& terms, const Values& run,
                           const OutputResult* wrong) {
  if (wrong != nullptr && wrong->wrong > 0 && Anatomy(program.graph()).has_direct_limits) {
    const auto search = [&](Program& small, const Values& small_run) {
      return find_cause(small, terms, small_run, Extent::corner);
    };
    Explanation found =
        unless_refused([&] { return search_miniature(program, terms, run, *wrong, search); });
    if (found) return found;
  }
  return find_cause(program, terms, run, Extent::whole);
}

}  // namespace

Explanation diagnose(Program& program, const Terms& terms, const Values& run,
                     const OutputResult* wrong) {
  return telling_own_errors([&] { return search_outputs(program, terms, run, wrong); });
}

Explanation diagnose_part(Program& program, const Terms& terms, std::span<const size_t> nodes,
                          const Values& all, const OutputResult* wrong) {
  return telling_own_errors([&] {
    const Part part(program.graph(), nodes);
    Program alone(program.backend(), part.graph);
    return search_outputs(alone, terms, alone.run(part.inputs_from(all)), wrong);
  });
}

Explanation diagnose_property(Program& program, const Terms& terms, const Values& run,
                              const Requirement& broken, const OtherThreads& other_threads) {
  if (program.graph().nodes.size() > 1) return std::nullopt;
  const auto search = [&]() -> Explanation {
    if (broken.property != Property::exact) return order_of_sum(program, broken, other_threads);
    const Suspect suspect(program, terms, run, broken.output);
    return suspect.evidence.wrong_count() > 0 ? known_fault(suspect) : std::nullopt;
  };
  return telling_own_errors(search, fmt::format("not-{}", to_string(broken.property)));
}

}  // namespace ulpgate
