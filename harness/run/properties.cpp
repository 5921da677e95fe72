#include "harness/run/properties.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"
#include "harness/verdict/difference.hpp"
#include "reference/axis_trace.hpp"
#include "reference/empty.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

// A difference in 1% of rows escapes this many with a chance of 0.99^700, less than 1 in 1,000.
constexpr int64_t telling_rows = 700;
// In elements read and written: a fraction of a second.
constexpr int64_t affordable_cost = int64_t{1} << 26;

int64_t cost_of_run(const Graph& graph) {
  constexpr int64_t cost_of_call = 1 << 14;
  return graph.element_total() + cost_of_call * std::ssize(graph.nodes);
}

// Both ends, where the edge kernels are, and one index from each of `telling_rows` equal stretches.
// Its place there is random, since a fixed step could miss a fault that has a period.
Dims sample_of(int64_t extent, Random random) {
  Dims indices{0, extent - 1};
  for (int64_t stretch = 0; stretch < telling_rows; ++stretch) {
    const int64_t first = extent * stretch / telling_rows;
    const int64_t end = extent * (stretch + 1) / telling_rows;
    indices.push_back(first + random.below(end - first, stretch));
  }
  return indices;
}

std::string axis_name(int64_t axis, size_t rank) {
  const int64_t from_end = static_cast<int64_t>(rank) - axis;
  return from_end == 1 ? "columns" : from_end == 2 ? "rows" : fmt::format("axis-{} slices", axis);
}

// Each check gives the words for what is wrong, or none if the property holds.
class Checks {
 public:
  Checks(const Case& test, Program& program, const Inputs& inputs, const Observation& seen)
      : test_(test),
        program_(program),
        graph_(program.graph()),
        inputs_(inputs),
        seen_(seen),
        result_(graph_.nodes.back().dst()) {}

  std::string exact(const std::string& name) const {
    std::vector<std::string> faults;
    for (const OutputResult& output : seen_.outputs) {
      if (output.inexact == 0 || !(name.empty() || lowercase(output.name) == name)) continue;
      // The correctly rounded value is up to half a step from the true one.
      faults.push_back(fmt::format("{} is not bit-exact: {} of {} elements, at most {:.3g} ULP",
                                   output.name, output.inexact, output.count,
                                   std::ceil(output.max_ulp - 0.5)));
    }
    return join(faults, "; ");
  }

  // With `probe`, inputs that do not repeat along an axis are made to.
  std::string position_invariant(bool probe) const {
    std::vector<std::string> faults;
    const Dims& dims = graph_.tensors[result_].dims;
    if (probe) require_traceable(std::ssize(dims), Property::position_invariant);
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
      const auto trace = dims[axis] > 1 ? trace_axis(graph_, axis) : std::nullopt;
      if (!trace || !(probe || repeats(*trace))) continue;
      const Values values = repeats(*trace)
                                ? seen_.values
                                : program_.run(repeated_slice(graph_, *trace, inputs_.values, 0));
      for (const TensorId id : outputs_along(*trace)) {
        const View& got = values[id]->view();
        const int64_t along = trace->axes[id];
        const Difference difference(got, got.sliced(along, 0, 1).broadcast(got.dims), along);
        if (difference.count == 0) continue;
        faults.push_back(fmt::format("{} {}{} differ from the first ({:.9g} against {:.9g})",
                                     axis_name(axis, dims.size()), difference.ranges(),
                                     of_output(id), difference.left, difference.right));
      }
    }
    return faults.empty() ? "" : "equal inputs gave unequal outputs: " + join(faults, "; ");
  }

  // Slices along each axis before the last one, computed alone.
  std::string batch_invariant() const {
    const Dims& dims = graph_.tensors[result_].dims;
    const int64_t batch_axes = std::max<int64_t>(std::ssize(dims) - 1, 1);
    require_traceable(batch_axes, Property::batch_invariant);
    const Values whole = seen_.op_by_op ? program_.run(inputs_.values) : seen_.values;
    std::string fault;
    for (int64_t axis = 0; axis < batch_axes && fault.empty(); ++axis) {
      const auto trace = dims[axis] > 1 ? trace_axis(graph_, axis) : std::nullopt;
      if (trace && !trace->is_combined) fault = batch_invariant_along(*trace, whole);
    }
    return fault;
  }

  std::string same_as(Program& other, std::string_view how) const {
    const Values first = seen_.op_by_op ? program_.run(inputs_.values) : seen_.values;
    const Values second = other.run(inputs_.values);
    for (const TensorId id : graph_.of_kind(TensorKind::output)) {
      const Difference difference(first[id]->view(), second[id]->view());
      if (difference.count == 0) continue;
      return fmt::format(
          "{}, {} of {} elements of {} differ, first at [{}] ({:.9g} against {:.9g})", how,
          difference.count, graph_.tensors[id].count(), graph_.tensors[id].name,
          join(difference.first, ","), difference.left, difference.right);
    }
    return "";
  }

  std::string deterministic() const {
    if (!program_.runs_on_demand())
      throw Untestable("deterministic needs further runs on the same inputs");
    std::string fault;
    for (int run = 0; run < 3 && fault.empty(); ++run) fault = same_as(program_, "in another run");
    return fault;
  }

 private:
  std::string batch_invariant_along(const AxisTrace& trace, const Values& whole) const {
    const Tensor& result = graph_.tensors[result_];
    const int64_t extent = result.dims[trace.axes[result_]];
    Program alone(program_.backend(), sliced_graph(graph_, trace));
    // In an export each slice is a run of its own, for someone to carry to the hardware.
    if (!program_.runs_on_demand())
      return compare_slices(alone, trace, {0, extent - 1}, inputs_.values, whole);

    const int64_t slice_cost = cost_of_run(alone.graph());
    const Dims slices = extent <= std::max(telling_rows, affordable_cost / slice_cost)
                            ? all_axes(extent)
                            : sample_of(extent, Random{test_.seed}.fork("slices"));
    std::string fault = compare_slices(alone, trace, slices, inputs_.values, whole);
    if (!inputs_.is_random) return fault;

    // A small batch has too few rows to show a rare difference.
    const int64_t rows = result.count() / (result.dims.size() > 1 ? result.dims.back() : 1);
    const int64_t draw_cost = cost_of_run(graph_) + std::ssize(slices) * slice_cost;
    const int64_t draws = std::min(ceil_div(telling_rows, rows), affordable_cost / draw_cost);
    for (int64_t draw = 1; draw < draws && fault.empty(); ++draw) {
      const Values inputs = further_inputs(draw);
      fault = compare_slices(alone, trace, slices, inputs, program_.run(inputs));
      if (!fault.empty()) fault += ", on further inputs of this fill";
    }
    return fault;
  }

  std::string compare_slices(Program& alone, const AxisTrace& trace, const Dims& slices,
                             const Values& inputs, const Values& whole) const {
    const std::vector<TensorId> outputs = outputs_along(trace);
    for (const int64_t index : slices) {
      const Values values = alone.run(repeated_slice(alone.graph(), trace, inputs, index));
      for (const TensorId id : outputs) {
        const View& slice = values[id]->view();
        const Difference difference(slice, whole[id]->view().sliced(trace.axes[id], index, 1));
        if (difference.count == 0) continue;
        return fmt::format(
            "index {} of axis {}, alone and in the batch: {} of {} elements{} differ ({:.9g} "
            "against {:.9g})",
            index, trace.axes[result_], difference.count, slice.count(), of_output(id),
            difference.left, difference.right);
      }
    }
    return "";
  }

  Values further_inputs(int64_t draw) const {
    Case other = test_;
    other.seed = Random{test_.seed}.fork("batch").fork(draw).key;
    Contract contract = program_.backend().info().contract;
    contract.apply(test_.contract);
    return fill_inputs(other, contract, 0, program_.graph_as_run(), program_.needs()).values;
  }

  // A required property must not hold merely because there is no way to test it.
  void require_traceable(int64_t axes, Property property) const {
    // A result that is owed every bit has every property.
    const auto is_exact = [&](const Node& node) { return op_of(node).is_exact(graph_, node); };
    if (std::ranges::all_of(graph_.nodes, is_exact)) return;
    bool has_choice = false;
    for (int64_t axis = 0; axis < axes; ++axis) {
      if (graph_.tensors[result_].dims[axis] == 1) continue;
      if (trace_axis(graph_, axis)) return;
      has_choice = true;
    }
    if (has_choice)
      throw Untestable("{} cannot be tested: no axis runs through the whole graph",
                       to_string(property));
  }

  std::vector<TensorId> outputs_along(const AxisTrace& trace) const {
    std::vector<TensorId> ids = graph_.of_kind(TensorKind::output);
    std::erase_if(ids, [&](TensorId id) { return trace.axes[id] == no_axis; });
    return ids;
  }

  std::string of_output(TensorId id) const {
    return id == result_ ? "" : " of " + graph_.tensors[id].name;
  }

  bool repeats(const AxisTrace& trace) const {
    return std::ranges::all_of(graph_.of_kind(TensorKind::input), [&](TensorId id) {
      return trace.axes[id] == no_axis || (inputs_.repeats[id] >> trace.axes[id] & 1) != 0;
    });
  }

  // Inputs for `graph` that hold slice `index` of `inputs`, all along the traced axis.
  Values repeated_slice(const Graph& graph, const AxisTrace& trace, const Values& inputs,
                        int64_t index) const {
    Values values = inputs;
    for (const TensorId id : graph.of_kind(TensorKind::input)) {
      if (trace.axes[id] == no_axis) continue;
      const View slice = inputs[id]->view().sliced(trace.axes[id], index, 1);
      values[id] = std::make_shared<TensorData>(graph.tensors[id], program_.needs());
      copy(slice.broadcast(graph.tensors[id].dims), values[id]->view());
    }
    return values;
  }

  const Case& test_;
  Program& program_;
  const Graph& graph_;
  const Inputs& inputs_;
  const Observation& seen_;
  TensorId result_;
};

// The outputs whose correct rounding this fill is made to show.
std::vector<std::string> outputs_on_show(const Case& test) {
  std::vector<std::string> names;
  const Node& node = test.graph.nodes.front();
  for (const Port& port : node.outputs) {
    const Op& op = op_of(node);
    if (op.can_be_exact(port.role, test.fill.name) && !op.can_be_exact(port.role, "")) {
      names.push_back(lowercase(test.graph.tensors[port.tensor].name));
    }
  }
  return names;
}

}  // namespace

std::vector<PropertyResult> check_properties(const Case& test, Program& program,
                                             const Inputs& inputs, const Observation& seen,
                                             const OtherThreads& other_threads) {
  if (has_empty_tensor(test.graph)) {
    if (test.required.empty()) return {};
    throw Unsupported("a case with an empty tensor tests no property");
  }
  const Checks checks(test, program, inputs, seen);
  const auto check = [&](const Requirement& requirement, bool is_required) {
    switch (requirement.property) {
      case Property::exact:
        return checks.exact(requirement.output);
      case Property::position_invariant:
        return checks.position_invariant(is_required);
      case Property::batch_invariant:
        return checks.batch_invariant();
      case Property::deterministic:
        return checks.deterministic();
      case Property::thread_invariant:
        break;
    }
    Program other(other_threads(), program.graph());
    return checks.same_as(other, "with another number of threads");
  };

  std::vector<PropertyResult> results;
  std::optional<std::string> hindrance;
  for (const Requirement& requirement : test.required) {
    try {
      const std::string fault = check(requirement, true);
      results.push_back({requirement.text(), fault.empty(), fault});
    } catch (const Untestable& reason) {
      hindrance = reason.what();
    } catch (const Unsupported& reason) {
      hindrance = fmt::format("{} needs a further run, which the backend declines: {}",
                              requirement.text(), reason.what());
    }
  }
  // What is shown to be broken stands, whatever else could not be tested.
  if (hindrance && std::ranges::all_of(results, &PropertyResult::holds))
    throw Untestable("{}", *hindrance);
  std::vector<Requirement> on_show;
  if (std::ranges::any_of(inputs.repeats, std::identity()))
    on_show.push_back({Property::position_invariant});
  for (const std::string& name : outputs_on_show(test)) on_show.push_back({Property::exact, name});
  for (const Requirement& requirement : on_show) {
    if (std::ranges::contains(test.required, requirement)) continue;
    const std::string fault = check(requirement, false);
    if (!fault.empty()) results.push_back({requirement.text(), false, fault});
  }
  return results;
}

}  // namespace ulpgate
