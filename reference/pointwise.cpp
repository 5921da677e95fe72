#include "reference/pointwise.hpp"

#include <algorithm>
#include <array>

#include "core/float_math.hpp"
#include "core/parallel.hpp"

namespace ulpgate {
namespace {

// A fused kernel may round to an edge's type or keep more bits, so the rounding joins the bound.
// Nothing is owed for a value that the type may turn into another.
void cross_edge(DType dtype, const Contract& contract, Estimates in, int64_t count,
                EstimateStrip& out) {
  const Grid grid(dtype);
  // Rounding to nearest through a wider type may cost a little over half a gap.
  const double twice = dtype == DType::f32 ? 0 : is_fp8(dtype) ? 0x1p-8 : 0x1p-12;
  const double gaps = contract.store_is_faithful || dtype == DType::e8m0 ? 1 : 0.5 + twice;
  const double flushed = contract.may_flush(dtype) ? f32_min_normal : 0;
  const bool keeps_nan = info(dtype).has_nan;
  const bool keeps_infinity = info(dtype).has_infinity &&
                              (!is_fp8(dtype) || contract.fp8_overflow == Fp8Overflow::nonfinite);
  simd_for(count, [=, &out](int64_t i) {
    const double value = in.value[i];
    const double bound = in.bound[i];
    const double reach = std::abs(value) + bound;
    const bool fits = (bound == 0) & (grid.round(value) == value);
    double widened = fits ? 0 : bound + gaps * grid.gap(reach);
    widened += std::abs(value) - bound < flushed ? smaller(reach, flushed) : 0;
    const bool leaves_range = (value + bound > grid.max) | (value - bound < grid.lowest);
    out.value[i] = value;
    const bool is_lost = std::isnan(value) ? !keeps_nan : !keeps_infinity;
    out.bound[i] =
        is_finite(value) ? (leaves_range ? infinity : widened) : (is_lost ? infinity : bound);
  });
}

// Where an operand is not pinned down, or is a NaN that the kernel need not keep, nor is the
// result.
void inherit_doubt(Estimates operand, bool nonfinite_is_free, int64_t count, EstimateStrip& out) {
  simd_for(count, [=, &out](int64_t i) {
    const bool is_pinned = is_finite(operand.bound[i]);
    const bool is_free = !is_pinned || (nonfinite_is_free && !is_finite(operand.value[i]));
    out.bound[i] = is_free ? infinity : out.bound[i];
  });
}

// Where a result is smooth, its bound is at most as many times its noise as the source's was. If it
// is far more, a jump or a pole lies within the source's bound, and only that bound can be trusted.
void allow_for_jumps(Estimates source, const double* bound, int64_t count, EstimateStrip& noise) {
  simd_for(count, [=, &noise](int64_t i) {
    const bool is_smooth = bound[i] * source.noise[i] <= 2 * noise.bound[i] * source.bound[i];
    noise.bound[i] = is_smooth ? noise.bound[i] : bound[i];
  });
}

void bound_stored(bool may_flush, int64_t count, EstimateStrip& out) {
  simd_for(count, [&out, flushed = may_flush ? f32_min_normal : 0](int64_t i) {
    const double size = std::abs(out.value[i]);
    out.bound[i] = size < flushed ? size : 0;
  });
}

}  // namespace

View stretched_in_order(const View& view, const Dims& dims, const Dims& order) {
  Dims full_rank = view.dims;
  full_rank.insert(full_rank.begin(), dims.size() - view.dims.size(), 1);
  return view.broadcast(full_rank).permuted(order).stretched(permute(dims, order)).coalesced();
}

void load_estimates(const View& view, bool may_flush, int64_t first, int64_t count,
                    EstimateStrip& out) {
  view.read(first, count, out.value.data());
  bound_stored(may_flush, count, out);
}

void load_estimates(const Walk& walk, bool may_flush, int64_t first, int64_t count,
                    EstimateStrip& out) {
  walk.read(first, count, out.value.data());
  bound_stored(may_flush, count, out);
}

TensorType PointwiseOp::infer(const Graph& graph, const Node& node,
                              std::string_view /*role*/) const {
  Dims dims;
  for (const Port& port : node.inputs) dims = broadcast_dims(dims, graph.tensors[port.tensor].dims);
  return {graph.input(node, "src").dtype, dims};
}

void PointwiseOp::evaluate(const Context& context, const Node& node,
                           std::span<Sink* const> sinks) const {
  const std::array<const Node*, 1> alone{&node};
  Epilogue epilogue(context, std::nullopt, alone);
  epilogue.tap(node.dst(), sinks.front());
  epilogue.run();
}

Epilogue::Epilogue(const Context& context, std::optional<TensorId> source,
                   std::span<const Node* const> nodes)
    : context_(context), dims_(context.graph.dst(*nodes.back()).dims) {
  if (source) slots_.push_back({*source});
  for (const Node* node : nodes) {
    const auto& op = dynamic_cast<const PointwiseOp&>(op_of(*node));
    Slot result{node->dst(), op.formula(context, *node)};
    for (const Port& port : node->inputs) {
      const size_t operand = slot_of(port.tensor);
      if (operand == slots_.size()) {
        slots_.push_back({.tensor = port.tensor, .loaded = Walk(context.views[port.tensor])});
      }
      slots_[operand].is_read = true;
      slots_[operand].may_flush |=
          !op.is_exact(context.graph, *node) &&
          context.contract.may_flush(context.graph.tensors[port.tensor].dtype);
      result.operands.push_back(operand);
    }
    slots_.push_back(std::move(result));
  }
}

size_t Epilogue::slot_of(TensorId tensor) const {
  const auto holds = [&](const Slot& slot) { return slot.tensor == tensor; };
  return std::find_if(slots_.begin(), slots_.end(), holds) - slots_.begin();
}

void Epilogue::tap(TensorId tensor, Sink* sink) { slots_.at(slot_of(tensor)).tap = sink; }

void Epilogue::run() {
  const Tensor& dst = context_.graph.tensors[slots_.back().tensor];
  open(memory_order(dst.dims, dst.layout.strides));
  parallel_pieces(dst.count(), strip_length,
                  [&](int64_t first, int64_t count) { take(first, count, {}); });
}

void Epilogue::open(const Dims& order) {
  for (Slot& slot : slots_) {
    if (slot.loaded) {
      slot.loaded.emplace(stretched_in_order(context_.views[slot.tensor], dims_, order));
    }
    if (slot.tap != nullptr) slot.tap->open(order);
  }
}

Estimates Epilogue::compute(size_t index, int64_t count, Estimates source,
                            std::vector<EstimateStrip>& strips) const {
  const Slot& slot = slots_[index];
  if (!slot.formula) return source;
  EstimateStrip& out = strips[index];
  std::array<Estimates, PointwiseOp::max_operands> in{};
  for (size_t i = 0; i < slot.operands.size(); ++i) in.at(i) = strips[slot.operands[i]].estimates();
  slot.formula(std::span(in).first(slot.operands.size()), count, out);
  const bool nonfinite_is_free = !context_.contract.propagates_nonfinite;
  for (const size_t operand : slot.operands) {
    if (slots_[operand].loaded && !nonfinite_is_free) continue;
    inherit_doubt(strips[operand].estimates(), nonfinite_is_free, count, out);
  }
  return out.estimates();
}

// The source's noise goes through the same formulas as its bound, in strips of its own.
void Epilogue::take(int64_t first, int64_t count, Estimates estimates) {
  // A pointwise op may feed an epilogue, so those with and without a source keep their own strips.
  thread_local std::array<std::vector<EstimateStrip>, 3> scratch;
  std::vector<EstimateStrip>& strips = scratch.at(estimates.value == nullptr ? 0 : 1);
  std::vector<EstimateStrip>& noisy = scratch.back();
  const bool has_noise = estimates.noise != nullptr;
  if (strips.size() < slots_.size()) strips.resize(slots_.size());
  if (has_noise && noisy.size() < slots_.size()) noisy.resize(slots_.size());
  for (size_t index = 0; index < slots_.size(); ++index) {
    const Slot& slot = slots_[index];
    if (slot.loaded) {
      load_estimates(*slot.loaded, slot.may_flush, first, count, strips[index]);
      if (!has_noise) continue;
      std::copy_n(strips[index].value.data(), count, noisy[index].value.data());
      std::copy_n(strips[index].bound.data(), count, noisy[index].bound.data());
      continue;
    }
    Estimates result = compute(index, count, estimates, strips);
    if (has_noise)
      result.noise = compute(index, count, {estimates.value, estimates.noise}, noisy).bound;
    if (has_noise && slot.formula) allow_for_jumps(estimates, result.bound, count, noisy[index]);
    if (slot.tap != nullptr) slot.tap->take(first, count, result);
    if (!slot.is_read) continue;
    const DType dtype = context_.graph.tensors[slot.tensor].dtype;
    if (has_noise)
      cross_edge(dtype, context_.contract, {result.value, result.noise}, count, noisy[index]);
    cross_edge(dtype, context_.contract, result, count, strips[index]);
  }
}

}  // namespace ulpgate
