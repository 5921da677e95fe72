#include "harness/verdict/chain.hpp"

#include <algorithm>
#include <atomic>
#include <deque>

#include "core/parallel.hpp"
#include "harness/verdict/keeper.hpp"
#include "harness/verdict/legal_errors.hpp"
#include "harness/verdict/strip_parts.hpp"
#include "reference/empty.hpp"

namespace ulpgate {
namespace {

// Stores estimates with their noise, and finds whether they are certain.
class NoiseKeeper : public Keeper {
 public:
  NoiseKeeper(const View& values, View noise, DType dtype)
      : Keeper(values), noise_(std::move(noise)), dtype_(dtype) {}

  void open(const Dims& order) override {
    Keeper::open(order);
    noise_ = noise_.permuted(order).coalesced();
  }

  void take(int64_t first, int64_t count, Estimates estimates) override {
    Keeper::take(first, count, estimates);
    StripOf<double> noise;
    find_noise(dtype_, estimates, count, noise.data());
    noise_.write(first, count, noise.data());
    if (!is_certain) return;
    const Grid grid(dtype_ == DType::boolean ? DType::u8 : dtype_);
    int64_t doubtful = 0;
    run_widest([&, keeps_infinity = info(dtype_).has_infinity && !is_fp8(dtype_)] {
      int64_t found = 0;
      for (int64_t i = 0; i < count; ++i) {
        const double value = estimates.value[i];
        const bool fits =
            (grid.round(value) == value) & (value >= grid.lowest) & (value <= grid.max);
        const bool is_held = fits | (keeps_infinity & (std::abs(value) == infinity));
        found += (is_held & (noise[i] == 0) & (estimates.bound[i] == 0)) ? 0 : 1;
      }
      doubtful = found;
    });
    if (doubtful > 0) is_certain = false;
  }

  std::atomic<bool> is_certain = true;

 private:
  View noise_;
  DType dtype_;
};

// The chain saturates such a tensor but does not round it, as a fused kernel need not either.
bool is_quantized(DType dtype) {
  return is_fp8(dtype) || (dtype != DType::boolean && !info(dtype).has_infinity);
}

double finite_peak(const View& walk) {
  const auto add = [&](double peak, int64_t first, int64_t count) {
    StripOf<double> x;
    walk.read(first, count, x.data());
    for (int64_t i = 0; i < count; ++i) peak = larger(peak, is_finite(x[i]) ? std::abs(x[i]) : 0);
    return peak;
  };
  return std::ranges::fold_left(gather_by_strips<double>(walk.count(), add), 0.0, larger);
}

// Past this, an fp8 value may become NaN. Earlier nodes' errors scale with the whole tensor, so the
// further that overshoots the range, the less of the range is safe. An e5m2 edge before it errs by
// about 5% of the RMS, and the peak is about four times the RMS: a sixteenth is five such errors.
double fp8_open_from(const View& walk, const Contract& contract, DType dtype) {
  const double end = fp8_end(contract, dtype);
  return end - larger(finite_peak(walk) - end, 0) / 16;
}

void saturate(const View& view, const Contract& contract, DType dtype) {
  const DTypeInfo& type = info(dtype);
  const View walk = view.in_memory_order();
  const double open_from = is_fp8(dtype) ? fp8_open_from(walk, contract, dtype) : infinity;
  parallel_pieces(walk.count(), strip_length, [&](int64_t first, int64_t count) {
    StripOf<double> x;
    walk.read(first, count, x.data());
    simd_for(count, [&x, open_from, low = type.lowest, high = type.max,
                     is_open_outside = type.has_nan && !is_fp8(dtype)](int64_t i) {
      const double held = x[i] < low ? low : x[i] > high ? high : x[i];
      const bool is_open = (std::abs(x[i]) > open_from) | (is_open_outside & (held != x[i]));
      x[i] = is_open ? not_a_number : held;
    });
    walk.write(first, count, x.data());
  });
}

}  // namespace

void Track::set(TensorId id, const std::shared_ptr<TensorData>& data) {
  values[id] = data;
  views[id] = data->view();
}

const View& Track::make(const Graph& graph, TensorId id, DType dtype) {
  set(id, std::make_shared<TensorData>(graph.tensors[id], dtype));
  return views[id];
}

Fp64Chain::Fp64Chain(const Graph& graph, const Contract& contract, const Values& inputs)
    : graph_(graph),
      contract_(contract),
      consumers_(consumers_of(graph)),
      track_(inputs),
      is_certain_(inputs.size()),
      certain_(inputs.size()),
      recalled_values_(inputs.size()),
      recalled_noise_(inputs.size()) {
  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    is_certain_[id] = true;
    certain_[id] = inputs[id];
  }
}

void Fp64Chain::advance() {
  if (next_ > 0) release_before(next_);
  const Node& node = graph_.nodes[next_++];
  const auto is_given = [&](const Port& port) { return is_certain_[port.tensor]; };
  const bool is_recalled =
      !op_of(node).traits().reads_values || std::ranges::all_of(node.inputs, is_given);
  std::deque<Keeper> keepers;
  std::deque<NoiseKeeper> noise_keepers;
  std::vector<Sink*> sinks;
  for (const auto& [role, id] : node.outputs) {
    const Tensor& tensor = graph_.tensors[id];
    const View& view =
        track_.make(graph_, id, tensor.dtype == DType::boolean ? tensor.dtype : DType::f64);
    if (!is_recalled) {
      sinks.push_back(&keepers.emplace_back(view));
      continue;
    }
    recalled_values_[id] = track_.values[id];
    recalled_noise_[id] = std::make_shared<TensorData>(tensor, DType::f32);
    sinks.push_back(&noise_keepers.emplace_back(view, recalled_noise_[id]->view(), tensor.dtype));
  }
  evaluate_node({graph_, contract_, track_.views, Purpose::replay}, node, sinks);

  const auto found_certain = [](const NoiseKeeper& keeper) { return keeper.is_certain.load(); };
  if (is_recalled && std::ranges::all_of(noise_keepers, found_certain)) {
    for (const auto& [role, id] : node.outputs) {
      const auto wide = std::exchange(recalled_values_[id], nullptr);
      recalled_noise_[id] = nullptr;
      copy(wide->view(), track_.make(graph_, id, graph_.tensors[id].dtype));
      is_certain_[id] = true;
      certain_[id] = track_.values[id];
    }
  } else if (const DType dtype = graph_.dst(node).dtype; is_quantized(dtype)) {
    saturate(track_.views[node.dst()], contract_, dtype);
  }
}

void Fp64Chain::release_before(size_t index) {
  release_after(graph_, consumers_, index - 1, track_.values);
  const auto is_done_with = [&](size_t reader) { return is_certain(graph_.nodes[reader]); };
  for (const auto& [role, id] : graph_.nodes[index - 1].inputs) {
    if (!track_.values[id] && std::ranges::all_of(consumers_[id], is_done_with))
      certain_[id] = nullptr;
  }
}

bool Fp64Chain::recall(const Node& node, std::span<Sink* const> sinks) const {
  if (!recalled_values_[node.dst()]) return false;
  for (size_t i = 0; i < sinks.size(); ++i) {
    const View& values = recalled_values_[node.outputs[i].tensor]->view();
    const View value_walk = values.in_memory_order();
    const View noise_walk = recalled_noise_[node.outputs[i].tensor]->view().in_memory_order();
    sinks[i]->open(memory_order(values.dims, values.strides));
    parallel_pieces(values.count(), strip_length, [&](int64_t first, int64_t count) {
      EstimateStrip strip;
      value_walk.read(first, count, strip.value.data());
      noise_walk.read(first, count, strip.bound.data());
      sinks[i]->take(
          first, count,
          {.value = strip.value.data(), .bound = strip.bound.data(), .noise = strip.bound.data()});
    });
  }
  return true;
}

}  // namespace ulpgate
