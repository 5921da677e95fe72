#include "harness/judge/replay.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "harness/judge/keeper.hpp"
#include "harness/judge/tally.hpp"

namespace ulpgate {
namespace {

// Reads views of one shape side by side, in the memory order of the first.
template <size_t n>
class Abreast {
 public:
  explicit Abreast(const std::array<View, n>& views)
      : order(memory_order(views[0].dims, views[0].strides)) {
    for (size_t i = 0; i < n; ++i) walks_[i] = views[i].permuted(order).coalesced();
  }

  std::array<StripOf<double>, n> read(int64_t first, int64_t count) const {
    std::array<StripOf<double>, n> strips;
    for (size_t i = 0; i < n; ++i) walks_[i].read(first, count, strips[i].data());
    return strips;
  }

  Dims order;

 private:
  std::array<View, n> walks_;
};

// The chain saturates such a tensor but does not round it, as a fused kernel need not either. So
// the replay's distance includes the rounding, and does not hang on a few ties.
bool is_quantized(DType dtype) {
  return is_fp8(dtype) || (dtype != DType::boolean && !info(dtype).has_infinity);
}

DType chained_type(const Tensor& tensor) {
  return tensor.dtype == DType::boolean ? tensor.dtype : DType::f64;
}

DType replayed_type(const Tensor& tensor, bool is_fused) {
  if (!info(tensor.dtype).has_nan) return tensor.dtype == DType::s32 ? DType::f64 : DType::f32;
  return is_fused && tensor.kind == TensorKind::inner ? DType::f32 : tensor.dtype;
}

double finite_peak(const View& walk) {
  std::vector<double> peaks(ceil_div(walk.count(), elements_per_task) + 1);
  parallel_pieces(walk.count(), strip_length, [&](int64_t first, int64_t count) {
    StripOf<double> x;
    walk.read(first, count, x.data());
    double peak = peaks[first / elements_per_task];
    for (int64_t i = 0; i < count; ++i) peak = larger(peak, is_finite(x[i]) ? std::abs(x[i]) : 0);
    peaks[first / elements_per_task] = peak;
  });
  return std::ranges::max(peaks);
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

void Drift::merge(const Drift& other) {
  samples += other.samples;
  open += other.open;
  signal += other.signal;
  error += other.error;
  replay_error += other.replay_error;
  signal_peak = larger(signal_peak, other.signal_peak);
  replay_peak = larger(replay_peak, other.replay_peak);
}

double Drift::relative_error() const { return signal > 0 ? std::sqrt(error / signal) : 0; }
double Drift::relative_replay_error() const {
  return signal > 0 ? std::sqrt(replay_error / signal) : 0;
}
double Drift::ratio() const { return error > 0 ? std::sqrt(error / replay_error) / allowed : 0; }

Replay::Replay(const Graph& graph, const Contract& contract, const Values& inputs, int64_t draw,
               Manner manner)
    : graph_(graph),
      contract_(contract),
      marking_(contract),
      manner_(manner),
      random_(Random{}.fork(draw)),
      consumers_(consumers_of(graph)),
      chain_{inputs, views_of(inputs)},
      replay_(chain_) {
  marking_.functions_keep_nan = false;
}

template <class TypeOf>
void Replay::make_room(Track& track, const Node& node, const TypeOf& type_of) const {
  for (const Port& port : node.outputs) {
    const Tensor& tensor = graph_.tensors[port.tensor];
    track.values[port.tensor] = std::make_shared<TensorData>(tensor, type_of(tensor));
    track.views[port.tensor] = track.values[port.tensor]->view();
  }
}

void Replay::advance() {
  const Node& node = graph_.nodes[next_];
  make_room(chain_, node, chained_type);
  evaluate_into_views({graph_, contract_, chain_.views, ErrorModel::typical}, node);
  if (const DType dtype = graph_.dst(node).dtype; is_quantized(dtype))
    saturate(chain_.views[node.dst()], contract_, dtype);
  release_after(graph_, consumers_, next_, chain_.values);

  make_room(replay_, node,
            [&](const Tensor& tensor) { return replayed_type(tensor, manner_.is_fused); });
  evaluate_with_legal_errors({graph_, marking_, replay_.views, ErrorModel::typical}, node,
                             random_.fork(next_), manner_.lean);
  release_after(graph_, consumers_, next_, replay_.values);
  ++next_;
}

Drift Replay::drift(TensorId id, const View& got) const {
  const Abreast<3> tensors({chain_.views[id], replay_.views[id], got});
  // One part per task, merged in order, so that the threads change no digit.
  std::vector<Drift> parts(ceil_div(got.count(), elements_per_task));
  parallel_pieces(got.count(), strip_length, [&](int64_t first, int64_t count) {
    const auto strips = tensors.read(first, count);
    Drift part = parts[first / elements_per_task];
    for (int64_t i = 0; i < count; ++i) {
      const double want = strips[0][i];
      const double replay_error = strips[1][i] - want;
      const double error = strips[2][i] - want;
      part.open += is_finite(replay_error) ? 0 : 1;
      if (!is_finite(error + replay_error)) continue;
      part.merge({1, 0, want * want, error * error, replay_error * replay_error, std::abs(want),
                  std::abs(replay_error)});
    }
    parts[first / elements_per_task] = part;
  });
  Drift total;
  for (const Drift& part : parts) total.merge(part);
  return total;
}

OutputResult Replay::judge(TensorId id, const View& got, const Drift& drift) const {
  const Tensor& tensor = graph_.tensors[id];
  // The kernel's own NaNs must not take samples from the yardstick.
  const Drift own = drift.samples == tensor.count() ? drift : this->drift(id, replay_.views[id]);
  double bound = Drift::allowed_peak * own.replay_peak;
  if (own.samples < Drift::least_samples && own.replay_peak > 0)
    bound = larger(bound, own.signal_peak / 2);
  if (tensor.dtype != DType::s32 && tensor.dtype != DType::boolean)
    bound = larger(bound, 2 * Grid(tensor.dtype).gap(own.signal_peak));

  const Abreast<2> tensors({chain_.views[id], replay_.views[id]});
  Tally tally(tensor, got, StoreRule(contract_, tensor.dtype, false));
  tally.open(tensors.order);
  parallel_pieces(got.count(), strip_length, [&](int64_t first, int64_t count) {
    auto strips = tensors.read(first, count);
    simd_for(count, [&strips, bound](int64_t i) {
      const double want = strips[0][i];
      const double replayed = strips[1][i];
      strips[1][i] = is_finite(want + replayed) ? bound : want == replayed ? 0 : infinity;
    });
    tally.take(first, count, {strips[0].data(), strips[1].data()});
  });
  OutputResult result = tally.result();
  // Zeros fail by their RMS even where no single element is sure to show it.
  if (own.samples >= Drift::least_samples && own.rejects_zeros())
    result.constrained = std::max(result.constrained, own.samples);
  return result;
}

}  // namespace ulpgate
