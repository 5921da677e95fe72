#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "harness/diagnose/suspect.hpp"

// Right arithmetic on an input that is read wrongly. Each misreading is applied to the inputs, and
// the kernel's outputs are judged against the reference's for those.
namespace ulpgate {
namespace {

// Each misreading costs an evaluation of the reference, so larger cases get the likeliest only.
constexpr int64_t cheap_elements = 1 << 23;

// `to` starts as a copy of `from`, and its type may differ.
using Misread = std::function<void(const TensorData& from, const View& to)>;

struct Misreading {
  Cause cause;
  std::vector<TensorId> tensors;
  Misread misread;
  std::optional<DType> held_as = {};  // For values that the tensor's own type lacks
  // Whether the same outputs would come of misreading another factor so.
  bool is_ambiguous = false;
};

Misread each_value(const std::function<double(double)>& change) {
  return [change](const TensorData& /*from*/, const View& to) { change_each(to, change); };
}

// The first index along the axis stays, and each other gets its neighbour's elements.
Misread shifted(int64_t axis, bool reads_earlier) {
  return [=](const TensorData& from, const View& to) {
    const int64_t rest = to.dims[axis] - 1;
    copy(from.view().sliced(axis, reads_earlier ? 0 : 1, rest),
         to.sliced(axis, reads_earlier ? 1 : 0, rest));
  };
}

void read_by_columns(const TensorData& from, const View& to) {
  View other = from.view();
  Dims order = memory_order(other.dims, other.strides);
  std::ranges::reverse(order);
  other.strides = dense_layout(other.dims, order).strides;
  copy(other, to);
}

Misread with_nibbles_swapped(const Layout& layout) {
  return [layout](const TensorData& from, const View& to) {
    std::vector<std::byte> codes(layout.span(to.dims));
    for (size_t i = 0; i < codes.size(); ++i)
      codes[i] = from.buffer().data()[i / 2] >> (i % 2 == 0 ? 4 : 0) & std::byte{15};
    copy(View{to.dtype, to.dims, layout.strides, codes.data()}, to);
  };
}

class Catalogue {
 public:
  explicit Catalogue(const Graph& graph) : graph_(graph) {
    const std::vector<TensorId> inputs = graph.of_kind(TensorKind::input);
    std::map<DType, std::vector<TensorId>> by_type;
    for (const TensorId id : inputs) by_type[graph.tensors[id].dtype].push_back(id);
    for (const auto& [dtype, tensors] : by_type) {
      add_of_type(dtype, tensors);
      for (const TensorId id : tensors) {
        if (tensors.size() > 1) add_of_type(dtype, {id});
      }
    }
    for (const TensorId id : inputs) add_stuck_indices(id);
    if (graph.element_total() > cheap_elements) return;
    for (const TensorId id : inputs) {
      if (inputs.size() > 1) add_values(id);
      add_roundings(id);
      add_shifts(id);
    }
  }

  std::vector<Misreading> list;

 private:
  void add(std::string code, std::string_view words, const std::vector<TensorId>& tensors,
           Misread misread, std::optional<DType> held_as = {}, bool is_ambiguous = false) {
    std::vector<std::string> names;
    for (const TensorId id : tensors) names.push_back(graph_.tensors[id].name);
    const std::string subject = join(names, " and ") + (names.size() > 1 ? " are" : " is");
    list.push_back({{std::move(code), fmt::format("{} {}", subject, words)},
                    tensors,
                    std::move(misread),
                    held_as,
                    is_ambiguous});
  }

  void add_of_type(DType dtype, const std::vector<TensorId>& tensors) {
    constexpr std::pair<DType, DType> twins[] = {
        {DType::u8, DType::s8}, {DType::s8, DType::u8},           {DType::u4, DType::s4},
        {DType::s4, DType::u4}, {DType::f8_e4m3, DType::f8_e5m2}, {DType::f8_e5m2, DType::f8_e4m3}};
    for (const auto& [own, twin] : twins) {
      if (own != dtype) continue;
      const auto relabel = [](const TensorData& from, const View& to) {
        copy(View{to.dtype, to.dims, from.view().strides, from.view().data}, to);
      };
      add(info(dtype).is_float ? "wrong-type" : "wrong-signedness",
          fmt::format("read as {}, not {}", to_string(twin), to_string(dtype)), tensors, relabel,
          twin);
    }
    const Layout& layout = graph_.tensors[tensors.front()].layout;
    if (is_packed(dtype) && tensors.size() == 1 && layout.is_plain()) {
      add("nibbles-swapped", "read with the high half of each byte first", tensors,
          with_nibbles_swapped(layout));
    }
    for (const double factor : {2.0, 0.5}) {
      if (!is_byte_float(dtype)) break;
      add("exponent-bias",
          fmt::format("read at {} its value, as if the exponent bias of {} were one {}",
                      factor > 1 ? "twice" : "half", to_string(dtype),
                      factor > 1 ? "less" : "more"),
          tensors, each_value([=](double x) { return factor * x; }), DType::f32);
    }
  }

  void add_stuck_indices(TensorId id) {
    const Dims& dims = graph_.tensors[id].dims;
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
      if (dims[axis] < 2) continue;
      add("index-stuck", fmt::format("always read at index 0 of axis {}", axis), {id},
          [axis](const TensorData& from, const View& to) {
            copy(from.view().sliced(axis, 0, 1).broadcast(to.dims), to);
          });
    }
  }

  void add_values(TensorId id) {
    const bool is_float = info(graph_.tensors[id].dtype).is_float;
    const DType wide = is_float ? DType::f32 : DType::s32;
    for (const double value : {0.0, 1.0}) {
      add("input-ignored", fmt::format("taken as {}", value), {id},
          each_value([=](double) { return value; }), wide);
    }
    add("wrong-sign", "taken with the opposite sign", {id}, each_value(std::negate()), wide, true);
  }

  void add_roundings(TensorId id) {
    const DTypeInfo& type = info(graph_.tensors[id].dtype);
    for (const DType narrow : {DType::bf16, DType::f16}) {
      if (!type.is_float || type.precision <= info(narrow).precision) continue;
      add("narrow-operands", fmt::format("rounded to {}", to_string(narrow)), {id},
          each_value([=](double x) { return round_to(narrow, x); }));
    }
  }

  void add_shifts(TensorId id) {
    const Dims& dims = graph_.tensors[id].dims;
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
      if (dims[axis] < 3) continue;
      add("index-shifted", fmt::format("read one index too early along axis {}", axis), {id},
          shifted(axis, true));
      add("index-shifted", fmt::format("read one index too late along axis {}", axis), {id},
          shifted(axis, false));
    }
    if (std::ranges::count_if(dims, [](int64_t extent) { return extent > 1; }) > 1)
      add("layout-ignored", "read with its axes in the opposite order", {id}, read_by_columns);
  }

  const Graph& graph_;
};

// The graph and the values of a run, with those tensors in another type.
std::pair<Graph, Values> retyped(const Suspect& run, const Misreading& misreading) {
  std::pair other(run.program.graph(), run.values);
  for (const TensorId id : misreading.tensors) {
    Tensor& tensor = other.first.tensors[id];
    tensor.dtype = misreading.held_as.value_or(tensor.dtype);
    other.second[id] = std::make_shared<TensorData>(tensor, run.program.needs());
    copy(run.views[id], other.second[id]->view());
  }
  return other;
}

bool explains(const Misreading& misreading, const Suspect& run) {
  const auto [graph, values] = retyped(run, misreading);
  for (const TensorId id : misreading.tensors)
    misreading.misread(*run.values[id], values[id]->view());
  return run.fits_closely(graph, values);
}

// Any factor of a product could be the one that is off by two. This one is, if the kernel is right
// once it gets the same values in f32.
bool is_cured_by_f32(const Misreading& misreading, const Suspect& suspect) {
  try {
    const auto [graph, values] = retyped(suspect, misreading);
    return suspect.fits_closely(graph, Program(suspect.program.backend(), graph).run(values));
  } catch (const Unsupported&) {
    return false;
  }
}

// Many changes mend a few wrong elements by chance. A misread input spoils random ones too.
bool is_widespread(const Suspect& suspect) {
  for (int64_t draw = 0; draw < suspect.fresh_draws(); ++draw) {
    if (suspect.fresh(draw).evidence.wrong_count() > 0) return true;
  }
  return suspect.evidence.wrong_count() >= 8;
}

}  // namespace

Explanation misread_input(const Suspect& suspect) {
  if (!is_widespread(suspect)) return std::nullopt;
  const auto holds = [&](const Misreading& misreading) {
    if (!explains(misreading, suspect)) return false;
    for (int64_t draw = 0; draw < suspect.fresh_draws(); ++draw) {
      if (!explains(misreading, suspect.fresh(draw))) return false;
    }
    return misreading.cause.code != "exponent-bias" || is_cured_by_f32(misreading, suspect);
  };
  const std::vector<Misreading> list = Catalogue(suspect.graph).list;
  const auto found = std::ranges::find_if(list, holds);
  if (found == list.end()) return std::nullopt;
  const auto is_rival = [&](const Misreading& other) { return other.is_ambiguous && holds(other); };
  if (found->is_ambiguous && std::any_of(found + 1, list.end(), is_rival)) return std::nullopt;
  return Cause{found->cause.code, found->cause.words + ": taken so, the outputs are right"};
}

}  // namespace ulpgate
