// What can be refused before a case runs.
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/naming.hpp"
#include "harness/case.hpp"
#include "harness/files/tensor_file.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/fill/steer.hpp"
#include "harness/memory/tensor_data.hpp"
#include "reference/anatomy.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

bool owns_fill(const Op& op, std::string_view name) {
  return std::ranges::any_of(op.signature().fills,
                             [&](const OwnFill& fill) { return fill.name == name; });
}

void check_fill(const Spec& spec, const Graph& graph, bool may_name_tensors) {
  const GeneralFill* general = find_general_fill(spec.name);
  const auto owns = [&](const Op* op) { return owns_fill(*op, spec.name); };
  if (general == nullptr && std::ranges::none_of(all_ops(), owns)) {
    std::vector<std::string> names;
    for (const FillHelp& fill : list_fills(Anatomy(graph).lead.op)) names.push_back(fill.name);
    throw InputError("unknown fill '{}'; expected one of {}", spec.name, join(names, ", "));
  }
  if (general == nullptr &&
      std::ranges::none_of(graph.nodes, [&](const Node& node) { return owns(&op_of(node)); })) {
    throw Unsupported("the fill {} is made for another op", spec.name);
  }
  if (spec.settings.empty()) return;
  std::vector<std::string> keys;
  if (general != nullptr) keys.assign(general->keys.begin(), general->keys.end());
  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    if (may_name_tensors && spec.name == "constant")
      keys.push_back(lowercase(graph.tensors[id].name));
  }
  naming("fill " + spec.name, [&] {
    for (const auto& [key, value] : spec.settings) {
      if (!std::ranges::contains(keys, key)) {
        throw InputError("unknown setting '{}'; it takes {}", key,
                         keys.empty() ? "none" : join(keys, ", "));
      }
      if (spec.name != steered_fill && !std::isfinite(parse_real(value)) && spec.name != "constant")
        throw InputError("{} must be finite", key);
    }
    general_pattern(spec, DType::f32);
  });
}

void check_input(const Tensor& tensor, const Graph& graph) {
  if (!tensor.file.empty()) {
    check_tensor_file(tensor.file, tensor.dims);
  } else if (!tensor.fill.empty()) {
    const Spec spec = Spec::parse(tensor.fill);
    if (find_general_fill(spec.name) == nullptr || spec.name == steered_fill) {
      throw InputError("input '{}': '{}' is not one of the general fills", tensor.name, spec.name);
    }
    check_fill(spec, graph, false);
  }
  if (!tensor.stored_in) return;
  const Tensor& output = graph.tensors[*tensor.stored_in];
  if (output.kind != TensorKind::output || output.bytes() != tensor.bytes()) {
    throw InputError("input '{}' can only be stored in an output of its own size", tensor.name);
  }
}

void check_requirement(const Requirement& requirement, const Graph& graph) {
  if (requirement.output.empty()) return;
  std::vector<std::string> names;
  for (const TensorId id : graph.of_kind(TensorKind::output))
    names.push_back(lowercase(graph.tensors[id].name));
  if (!std::ranges::contains(names, requirement.output)) {
    throw InputError("--require={}: the case's outputs are {}", requirement.text(),
                     join(names, ", "));
  }
}

}  // namespace

void check_case(const Case& test) {
  Contract contract;
  contract.apply(test.contract);
  check_functions(contract);
  for (const Requirement& requirement : test.required) check_requirement(requirement, test.graph);
  if (is_series(test.fill) && !test.required.empty())
    throw Unsupported("the fill {} tests no property", test.fill.name);
  for (const Tensor& tensor : test.graph.tensors) check_input(tensor, test.graph);
  check_fill(test.fill, test.graph, true);
  if (test.fill.name == steered_fill) check_steering(test.graph, test.fill);
}

// Only the inputs, the outputs and the operands of the head are sure to be held at once.
void check_memory(const Graph& graph) {
  static const double installed =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  double held = 0;
  double largest_inner = 0;
  for (const Tensor& tensor : graph.tensors) {
    const auto bytes = static_cast<double>(tensor.bytes());
    const auto copy = static_cast<double>(TensorData::bytes_beside(tensor));
    if (tensor.kind != TensorKind::inner) held += bytes + copy;
    largest_inner = std::max(largest_inner, tensor.kind == TensorKind::inner ? bytes : 0);
  }
  const bool is_direct = Anatomy(graph).has_direct_limits;
  // A deep graph has each inner tensor in fp64 and in the replay too.
  if (!is_direct) held += 4 * largest_inner;
  for (const Node& node : std::span(graph.nodes).first(is_direct ? Anatomy(graph).head_index : 0)) {
    held += static_cast<double>(graph.dst(node).bytes());
  }
  if (held > installed) {
    throw InputError(
        "the case is too large for memory: its tensors take {:.1f} GiB, and this machine has "
        "{:.1f} GiB",
        held / 0x1p30, installed / 0x1p30);
  }
}

}  // namespace ulpgate
