#include <fmt/core.h>

#include <algorithm>

#include "harness/diagnose/suspect.hpp"

// Right arithmetic on the wrong elements.
namespace ulpgate {
namespace {

// The elements of all inputs are numbered in a row from 1, and each run carries one digit of that
// number. The base is the most that their types can hold.
class Tracer {
 public:
  explicit Tracer(const Suspect& suspect) : suspect_(suspect) {
    const OutputEvidence& output = suspect.evidence.first_wrong();
    numbers_.resize(output.wrong.size());
    int64_t total = 0;
    for (const Port& port : suspect.node.inputs) total += suspect.views[port.tensor].count();
    for (const View& view : suspect.views)
      base_ = std::min(base_, int64_t{1} << info(view.dtype).precision);
    for (int64_t weight = 1; weight <= total; weight *= base_) {
      const Values run = suspect.program.run(digits(weight));
      for (size_t i = 0; i < numbers_.size(); ++i)
        numbers_[i] += run[output.tensor]->view().get(output.wrong[i].index) * weight;
    }
  }

  // The input and the index that a wrong sample came from; nothing for padding.
  std::optional<std::pair<TensorId, int64_t>> source(size_t sample) const {
    double index = numbers_[sample] - 1;
    for (const Port& port : suspect_.node.inputs) {
      const auto count = static_cast<double>(suspect_.views[port.tensor].count());
      if (index >= 0 && index < count) return std::pair(port.tensor, static_cast<int64_t>(index));
      index -= count;
    }
    return std::nullopt;
  }

 private:
  Values digits(int64_t weight) const {
    Values values = suspect_.values;
    int64_t number = 1;
    for (const Port& port : suspect_.node.inputs) {
      const Tensor& tensor = suspect_.graph.tensors[port.tensor];
      std::vector<std::byte> bytes(tensor.count());
      for (std::byte& digit : bytes) digit = static_cast<std::byte>(number++ / weight % base_);
      values[port.tensor] = suspect_.copy_of(
          port.tensor, {DType::u8, tensor.dims, row_major_strides(tensor.dims), bytes.data()});
    }
    return values;
  }

  const Suspect& suspect_;
  int64_t base_ = 128;
  std::vector<double> numbers_;
};

std::string element_name(const Tensor& tensor, int64_t index) {
  return fmt::format("{}[{}]", tensor.name, join(coordinates_of(index, tensor.dims), ","));
}

// Whether the wrong elements start where an offset of some width would wrap, and fit that.
bool fits_wrapped(const Suspect& run, TensorId id, int64_t period) {
  const View& view = run.views[id];
  Values values = run.values;
  values[id] = run.copy_of(id, view);
  std::byte* data = values[id]->view().data;
  const int64_t size = info(view.dtype).bytes;
  for (int64_t at = period; at < view.count(); at += period)
    std::copy_n(data, std::min(period, view.count() - at) * size, data + at * size);
  return run.fits(values);
}

Explanation wrapped_offsets_into(const Suspect& suspect, TensorId id) {
  const View& view = suspect.views[id];
  // An offset in bytes wraps after fewer elements.
  for (const int bits : {32, 31, 30, 29, 16, 15}) {
    const int64_t period = int64_t{1} << bits;
    if (view.count() <= period || !suspect.values[id]->is_viewed_as_stored()) continue;
    if (!fits_wrapped(suspect, id, period)) continue;
    // On a sparse fill, any fault that gives zeros fits.
    if (suspect.has_fresh_run() && !fits_wrapped(suspect.fresh(0), id, period)) continue;
    return Cause{"offset-wraps",
                 fmt::format("offsets into {} wrap at 2^{} elements: the outputs are right for "
                             "the elements that such offsets reach",
                             suspect.graph.tensors[id].name, bits)};
  }
  return std::nullopt;
}

std::shared_ptr<TensorData> taken_as_row_major(const Suspect& suspect, TensorId id) {
  const Tensor& tensor = suspect.graph.tensors[id];
  const Publication as_read(tensor.kind == TensorKind::input ? Values{suspect.values[id]}
                                                             : Values());
  return suspect.copy_of(id, {tensor.dtype, tensor.dims, row_major_strides(tensor.dims),
                              suspect.values[id]->buffer().data()});
}

}  // namespace

Explanation ignored_layout(const Suspect& suspect) {
  for (TensorId id = 0; id < suspect.values.size(); ++id) {
    const Tensor& tensor = suspect.graph.tensors[id];
    if (tensor.kind == TensorKind::inner || is_packed(tensor.dtype) ||
        tensor.layout == row_major(tensor.dims))
      continue;
    Values values = suspect.values;
    values[id] = taken_as_row_major(suspect, id);
    if (!suspect.fits_closely(suspect.graph, values)) continue;
    const Explanation example = misplaced_elements(suspect);
    return Cause{"layout-ignored",
                 fmt::format("{} is {} as dense and row-major, whatever its layout: {}",
                             tensor.name, tensor.kind == TensorKind::input ? "read" : "written",
                             example ? example->words : "taken so, the outputs are right")};
  }
  return std::nullopt;
}

Explanation misplaced_elements(const Suspect& suspect) {
  const OutputEvidence& output = suspect.evidence.first_wrong();
  const Tensor& dst = suspect.graph.tensors[output.tensor];
  if (!op_of(suspect.node).is_exact(suspect.graph, suspect.node) || suspect.node.inputs.empty() ||
      suspect.graph.nodes.size() > 1 || dst.dtype == DType::e8m0)
    return std::nullopt;
  const Tracer tracer(suspect);
  std::optional<std::pair<int64_t, std::string>> first;
  for (size_t i = 0; i < output.wrong.size(); ++i) {
    const Sample& sample = output.wrong[i];
    const auto source = tracer.source(i);
    if (!source && (sample.got == 0 || is_poison(suspect.views[output.tensor], sample.index)))
      continue;
    if (!source) return std::nullopt;
    const double held = suspect.views[source->first].get(source->second);
    if (!is_same(held, sample.got) || is_same(held, sample.want)) return std::nullopt;
    if (!first || sample.index < first->first)
      first = {sample.index, element_name(suspect.graph.tensors[source->first], source->second)};
  }
  if (!first) return std::nullopt;
  return Cause{"misplaced",
               fmt::format("{} holds {}", element_name(dst, first->first), first->second)};
}

Explanation wrapped_offsets(const Suspect& suspect) {
  for (const TensorId id : suspect.graph.of_kind(TensorKind::input)) {
    if (Explanation found = wrapped_offsets_into(suspect, id)) return found;
  }
  return std::nullopt;
}

}  // namespace ulpgate
