#include "harness/verdict/zeros.hpp"

#include <algorithm>

#include "harness/fill/catalog.hpp"
#include "harness/fill/paint.hpp"
#include "harness/run/part.hpp"
#include "harness/run/reference_run.hpp"
#include "reference/op.hpp"

// Follows the signs that each tensor can have through the graph. Each node is tried alone, so what
// is rare in the whole graph, such as two equal operands, is not missed.
namespace ulpgate {
namespace {

struct Signs {
  bool may_be_negative = true;
  bool may_be_positive = true;

  bool is_zero() const { return !may_be_negative && !may_be_positive; }
  double confine(double value) const {
    if (is_zero()) return 0;
    return may_be_negative == may_be_positive ? value
                                              : std::copysign(value, may_be_positive ? 1 : -1);
  }
};

std::vector<Pattern> trial_patterns(DType dtype) {
  return {
      Pattern::normal(4), Pattern::integers(-1, 1), Pattern::constant(1), Pattern::constant(-1),
      is_wide_float(dtype) ? general_pattern({"exponents"}, dtype) : Pattern::full_range(dtype)};
}

void note_signs(const View& view, Signs& signs) {
  const View walk = view.in_memory_order();
  StripOf<double> values;
  for (int64_t first = 0; first < walk.count(); first += strip_length) {
    const int64_t count = std::min(strip_length, walk.count() - first);
    walk.read(first, count, values.data());
    for (const double value : std::span(values.data(), count)) {
      signs.may_be_negative |= value < 0;
      signs.may_be_positive |= value > 0;
    }
  }
}

}  // namespace

bool owes_only_zeros(const Graph& graph, const Contract& contract) {
  constexpr int64_t wanted_elements = 256;
  std::vector<Signs> signs(graph.tensors.size());
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Part part(graph, std::span(&index, 1));
    const std::vector<TensorId> outputs = part.graph.of_kind(TensorKind::output);
    std::vector<Signs> seen(part.graph.tensors.size(), {false, false});
    const auto has_both = [&](TensorId id) {
      return seen[id].may_be_negative && seen[id].may_be_positive;
    };
    const auto kinds = std::ssize(trial_patterns(DType::f32));
    const int64_t trials = kinds * ceil_div(wanted_elements, part.graph.result().count());
    for (int64_t trial = 0; trial < trials && !std::ranges::all_of(outputs, has_both); ++trial) {
      Values values(part.graph.tensors.size());
      for (const TensorId id : part.graph.of_kind(TensorKind::input)) {
        const Tensor& tensor = part.graph.tensors[id];
        const bool has_own_fill = !tensor.fill.empty() && tensor.file.empty();
        values[id] = std::make_shared<TensorData>(tensor, tensor.dtype);
        const View& view = values[id]->view();
        paint(has_own_fill ? general_pattern(Spec::parse(tensor.fill), tensor.dtype)
                           : trial_patterns(tensor.dtype)[trial % kinds],
              Random{}.fork(trial).fork(id), trial, view);
        map_values(view, view, [own = signs[part.origins[id]]](double value, int64_t) {
          return own.confine(value);
        });
      }
      values = run_reference(part.graph, contract, values, Floats::as_declared);
      for (const TensorId id : outputs) note_signs(values[id]->view(), seen[id]);
    }
    for (const TensorId id : outputs) signs[part.origins[id]] = seen[id];
  }
  return std::ranges::all_of(graph.of_kind(TensorKind::output),
                             [&](TensorId id) { return signs[id].is_zero(); });
}

}  // namespace ulpgate
