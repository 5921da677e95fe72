#include "harness/diagnose/evidence.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <mutex>

#include "harness/verdict/direct.hpp"
#include "reference/anatomy.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

// Keeps the samples whose indices hash lowest, so that threads change nothing.
class Lottery {
 public:
  explicit Lottery(size_t size) : size_(size) {}

  void offer(const Sample& sample) {
    const uint32_t ticket = Random{0}.bits(static_cast<uint32_t>(sample.index));
    if (ticket > bar_) return;
    kept_.emplace(ticket, sample);
    if (kept_.size() > size_) kept_.erase(std::prev(kept_.end()));
    if (kept_.size() == size_) bar_ = kept_.rbegin()->first;
  }

  std::vector<Sample> samples() const {
    std::vector<Sample> list;
    for (const auto& [ticket, sample] : kept_) list.push_back(sample);
    return list;
  }

 private:
  size_t size_;
  uint32_t bar_ = UINT32_MAX;  // No higher ticket can win
  std::map<uint32_t, Sample> kept_;
};

class Sampler : public Sink {
 public:
  Sampler(OutputEvidence output, View got, bool exactly, size_t samples)
      : output_(std::move(output)),
        got_(std::move(got)),
        exactly_(exactly),
        lotteries_{Lottery(samples), Lottery(samples)} {}

  void open(const Dims& order) override {
    order_ = order;
    walk_ = got_.permuted(order).coalesced();
    output_.low = got_.dims;
    output_.high.assign(order.size(), 0);
  }

  void take(int64_t first, int64_t count, Estimates estimates) override {
    StripOf<double> got;
    walk_.read(first, count, got.data());
    static constexpr StripOf<double> zeros{};
    if (exactly_) estimates.bound = zeros.data();
    StripOf<int64_t> is_right;
    output_.rule.accept_each(estimates, got.data(), count, is_right);
    const std::scoped_lock lock(mutex_);
    for (int64_t i = 0; i < count; ++i) {
      if (estimates.bound[i] == infinity) continue;
      lotteries_[is_right[i]].offer({first + i, got[i], estimates.value[i], estimates.bound[i]});
    }
    output_.wrong_count += std::count(is_right.begin(), is_right.begin() + count, 0);
    // Within a row of the walk, the first and the last wrong element span the others.
    const int64_t row = got_.dims[order_.back()];
    for (int64_t begin = 0, end = 0; begin < count; begin = end) {
      end = std::min(count, begin + row - (first + begin) % row);
      int64_t last = end - 1;
      while (begin <= last && is_right[begin] != 0) ++begin;
      while (begin <= last && is_right[last] != 0) --last;
      if (begin > last) continue;
      widen_box(first + begin);
      widen_box(first + last);
    }
  }

  OutputEvidence finish() {
    output_.wrong = in_row_major(lotteries_[0].samples());
    output_.right = in_row_major(lotteries_[1].samples());
    return output_;
  }

 private:
  // Calls visit(axis, coordinate) for an index of the walk.
  template <class Visit>
  void locate(int64_t index, const Visit& visit) const {
    for (auto axis = order_.rbegin(); axis != order_.rend(); ++axis) {
      visit(*axis, index % got_.dims[*axis]);
      index /= got_.dims[*axis];
    }
  }

  void widen_box(int64_t index) {
    locate(index, [&](int64_t axis, int64_t at) {
      output_.low[axis] = std::min(output_.low[axis], at);
      output_.high[axis] = std::max(output_.high[axis], at);
    });
  }

  std::vector<Sample> in_row_major(std::vector<Sample> samples) const {
    const Dims strides = row_major_strides(got_.dims);
    for (Sample& sample : samples) {
      locate(std::exchange(sample.index, 0),
             [&](int64_t axis, int64_t at) { sample.index += at * strides[axis]; });
    }
    return samples;
  }

  OutputEvidence output_;
  View got_;
  bool exactly_;
  std::array<Lottery, 2> lotteries_;  // Of the wrong elements, and of the right
  Dims order_;
  View walk_;
  std::mutex mutex_;
};

}  // namespace

int64_t Evidence::wrong_count() const {
  int64_t count = 0;
  for (const OutputEvidence& output : outputs) count += output.wrong_count;
  return count;
}

const OutputEvidence& Evidence::first_wrong() const {
  return *std::ranges::find_if(outputs, [](const auto& output) { return output.wrong_count > 0; });
}

std::vector<Sample> Evidence::wrong() const {
  std::vector<Sample> all;
  for (const OutputEvidence& output : outputs)
    all.insert(all.end(), output.wrong.begin(), output.wrong.end());
  return all;
}

Evidence gather_evidence(const Graph& graph, const Terms& terms, Values& values,
                         const std::optional<std::string>& exact) {
  const Node& node = Anatomy(graph).head;
  const Op& op = op_of(node);
  // A hypothesis reads a whole sum for each sample.
  const std::optional<SumRig> rig = op.sum_rig(graph, node);
  const size_t samples = std::clamp<int64_t>((1 << 18) / (rig ? rig->terms + 1 : 1), 4, 40);

  std::deque<Sampler> samplers;
  std::map<TensorId, Sink*> sinks;
  for (auto writer = graph.nodes.rbegin(); writer != graph.nodes.rend(); ++writer) {
    for (const auto& [role, id] : writer->outputs) {
      if (graph.tensors[id].kind != TensorKind::output) continue;
      const bool every_bit = &*writer == &node && op.is_exact(graph, node);
      const StoreRule rule(terms.contract, graph.tensors[id].dtype, every_bit);
      sinks[id] = &samplers.emplace_back(OutputEvidence{role, id, rule}, values[id]->view(),
                                         exact.has_value(), samples);
    }
  }
  evaluate_directly(graph, terms, values, [&](TensorId id) { return sinks.at(id); });
  Evidence evidence;
  for (Sampler& sampler : samplers) evidence.outputs.push_back(sampler.finish());
  std::erase_if(evidence.outputs, [&](const OutputEvidence& output) {
    return exact && !exact->empty() && lowercase(graph.tensors[output.tensor].name) != *exact;
  });
  return evidence;
}

}  // namespace ulpgate
