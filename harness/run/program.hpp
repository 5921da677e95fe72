#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/run/backend.hpp"
#include "harness/run/part.hpp"

namespace ulpgate {

// How much of a graph a backend runs at once, from the least to the most.
enum class Uptake : uint8_t { nothing, op_by_op, whole };

// A backend that had accepted a graph declined a run of it.
struct Refusal {
  std::string reason;
  Uptake left;  // What it still ran
};

// A graph on a backend: whole where the backend can run it so, and otherwise op by op.
class Program {
 public:
  // Throws Unsupported if it can be run in neither way.
  Program(Backend& backend, Graph graph);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const Graph& graph() const { return graph_; }
  // With its inputs in the layouts that the backend asked for.
  const Graph& graph_as_run() const { return whole_ ? whole_->graph() : graph_; }
  Backend& backend() const { return backend_; }
  MemoryNeeds needs() const { return backend_.info().memory; }
  bool runs_on_demand() const { return backend_.info().runs_on_demand; }
  bool runs_whole() const { return runs_whole_; }
  // The latest, apart from those of single nodes in a graph that runs whole.
  const std::optional<Refusal>& refusal() const { return refusal_; }
  std::string implementation() const;
  std::string asked_layouts() const;
  // The results that the backend does not compute, in rising order. With any, it does not run;
  // without_outputs() gives the graph that does.
  std::vector<TensorId> omitted_outputs() const;

  // Returns `inputs` with the outputs added.
  Values run(const Values& inputs);
  // The same, but nothing unless it runs whole.
  std::optional<Values> run_whole(const Values& inputs);

  const Part& part_of(size_t node) { return step(node).part; }
  // Runs one node on the tensors in `values`, and adds its results there. Returns the values of its
  // part. Throws Unsupported if the backend cannot run it alone.
  Values run_node(size_t node, Values& values);
  void release_after(size_t node, Values& values) const;

 private:
  struct Step {
    Part part;
    std::unique_ptr<Kernel> plan;
  };

  // What the plans say of themselves, each answer once.
  std::vector<std::string> gather(const std::string& (Kernel::*word)() const) const;
  Step& step(size_t node);
  Kernel& plan_of(size_t node);

  Backend& backend_;
  Graph graph_;
  std::vector<std::vector<size_t>> consumers_;
  std::unique_ptr<Kernel> whole_;
  std::vector<std::unique_ptr<Step>> steps_;
  bool runs_whole_ = false;
  std::optional<Refusal> refusal_;
};

// `ids` are in rising order, and none is a node's dst. One that a node reads stays, as an inner
// tensor.
Graph without_outputs(Graph graph, std::span<const TensorId> ids);

}  // namespace ulpgate
