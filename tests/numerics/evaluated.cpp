#include "tests/numerics/evaluated.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>

#include "harness/fill/fill.hpp"
#include "reference/empty.hpp"
#include "reference/graph_builder.hpp"
#include "reference/op.hpp"

namespace ulpgate::test {
namespace {

class Recorder : public Sink {
 public:
  Recorder(const Dims& dims, std::vector<double>& values, std::vector<double>& bounds)
      : values_(view_on(dims, values)), bounds_(view_on(dims, bounds)) {}

  void open(const Dims& order) override {
    values_ = values_.permuted(order);
    bounds_ = bounds_.permuted(order);
  }
  void take(int64_t first, int64_t count, Estimates estimates) override {
    values_.write(first, count, estimates.value);
    bounds_.write(first, count, estimates.bound);
  }

 private:
  static View view_on(const Dims& dims, std::vector<double>& memory) {
    memory.assign(element_count(dims), -12345);
    return {DType::f64, dims, row_major_strides(dims), reinterpret_cast<std::byte*>(memory.data())};
  }

  View values_;
  View bounds_;
};

}  // namespace

Graph one_op(const std::string& op, const Attrs& attrs, const std::vector<Input>& inputs,
             const std::vector<std::string>& outputs) {
  GraphBuilder builder;
  NodeRequest request{op, op, attrs};
  for (const Input& input : inputs) {
    request.inputs.push_back(
        {input.role, builder.add_input(input.role, input.dtype, input.dims, input.tag)});
  }
  for (const std::string& role : outputs) request.outputs.push_back({role, role});
  builder.add_node(request);
  return std::move(builder).finish();
}

Evaluated::Evaluated(const Graph& graph, const std::string& fill, const Contract& contract) {
  const Case test{graph, Spec::parse(fill)};
  const Inputs inputs = fill_inputs(test, contract, 0, test.graph);
  const std::vector<View> views = views_of(inputs.values);
  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    std::vector<double>& stored = values[graph.tensors[id].name];
    stored.resize(views[id].count());
    views[id].read(0, views[id].count(), stored.data());
  }
  const Node& node = graph.nodes.front();
  std::deque<Recorder> recorders;
  std::vector<Sink*> sinks;
  for (const Port& port : node.outputs) {
    sinks.push_back(&recorders.emplace_back(graph.tensors[port.tensor].dims, values[port.role],
                                            bounds[port.role]));
  }
  evaluate_node({graph, contract, views}, node, sinks);
}

bool same_bits(const std::vector<double>& a, const std::vector<double>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](double x, double y) {
    return std::bit_cast<uint64_t>(x) == std::bit_cast<uint64_t>(y) ||
           (std::isnan(x) && std::isnan(y));
  });
}

void on_every_target(const std::function<void(const char*)>& body) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    body(hwy::TargetName(target));
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace ulpgate::test
