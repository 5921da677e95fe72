#include "harness/diagnose/evidence.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "harness/judge/direct.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

// Keeps the samples whose indices hash lowest, so that threads change nothing.
class Lottery {
 public:
  explicit Lottery(size_t size) : size_(size) {}

  void offer(const Sample& sample) {
    const uint32_t ticket = Random{0}.bits(static_cast<uint32_t>(sample.index));
    if (kept_.size() == size_ && ticket >= kept_.rbegin()->first) return;
    kept_.emplace(ticket, sample);
    if (kept_.size() > size_) kept_.erase(std::prev(kept_.end()));
  }

  std::vector<Sample> samples() const {
    std::vector<Sample> list;
    for (const auto& [ticket, sample] : kept_) list.push_back(sample);
    return list;
  }

 private:
  size_t size_;
  std::map<uint32_t, Sample> kept_;
};

class Sampler : public Sink {
 public:
  Sampler(OutputEvidence output, View got, bool exactly, size_t samples)
      : output_(std::move(output)),
        got_(std::move(got)),
        exactly_(exactly),
        wrong_(samples),
        right_(samples) {}

  void open(const Dims& order) override {
    order_ = order;
    walk_ = got_.permuted(order).coalesced();
    output_.low = got_.dims;
    output_.high.assign(order.size(), 0);
  }

  void take(int64_t first, int64_t count, Estimates estimates) override {
    StripOf<double> got;
    walk_.read(first, count, got.data());
    const std::scoped_lock lock(mutex_);
    for (int64_t i = 0; i < count; ++i) {
      const Sample sample{first + i, got[i], estimates.value[i], exactly_ ? 0 : estimates.bound[i]};
      if (sample.bound == infinity) continue;
      const bool is_near = sample.got != 0 && std::abs(sample.got - sample.want) <= sample.bound;
      if (is_near || output_.rule.accepts(sample.want, sample.bound, sample.got)) {
        right_.offer(sample);
      } else {
        note_wrong(sample);
      }
    }
  }

  OutputEvidence finish() {
    output_.wrong = in_row_major(wrong_.samples());
    output_.right = in_row_major(right_.samples());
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

  void note_wrong(const Sample& sample) {
    ++output_.wrong_count;
    wrong_.offer(sample);
    locate(sample.index, [&](int64_t axis, int64_t at) {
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
  Lottery wrong_, right_;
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
  const Node& node = graph.nodes[head_of(graph)];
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
  evaluate_directly(graph, terms.contract, terms.fill, values,
                    [&](TensorId id) { return sinks.at(id); });
  Evidence evidence;
  for (Sampler& sampler : samplers) evidence.outputs.push_back(sampler.finish());
  std::erase_if(evidence.outputs, [&](const OutputEvidence& output) {
    return exact && !exact->empty() && lowercase(graph.tensors[output.tensor].name) != *exact;
  });
  return evidence;
}

}  // namespace ulpgate
