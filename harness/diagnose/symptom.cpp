#include "harness/diagnose/symptom.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/float_math.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

std::string share_of(const OutputResult& output) {
  return fmt::format("{} of {} elements of {}", output.wrong, output.count, output.name);
}

Cause symptom_of_noise(const OutputResult& output) {
  return {"drift", fmt::format("the error of {}{} is {:.3g} times what the contract's roundings "
                               "come to, where {:.3g} is allowed",
                               output.name, output.where, *output.noise_ratio, output.noise_limit)};
}

Cause symptom_from_worst(const OutputResult& output, bool is_exact) {
  if (output.wrong == 0 || output.is_held_to_noise) return symptom_of_noise(output);
  const WrongElement& worst = output.worst.front();
  if (is_exact) return {"not-copied", share_of(output) + " hold other bits than their source"};
  if (is_finite(worst.got) && is_finite(worst.want)) {
    return {"beyond-limit", share_of(output) + " are beyond their limit"};
  }
  return {"nonfinite", fmt::format("{} are wrong, the worst {:.9g} where {:.9g} is due",
                                   share_of(output), worst.got, worst.want)};
}

}  // namespace

Cause symptom_of_output(const Graph& graph, const Values& values, const OutputResult& output) {
  const View& got = values[graph.find(output.name).value()]->view();
  const Dims strides = row_major_strides(got.dims);
  const bool is_exact = std::ranges::all_of(
      graph.nodes, [&](const Node& node) { return op_of(node).is_exact(graph, node); });
  const bool is_unwritten =
      output.wrong > 0 && std::ranges::all_of(output.worst, [&](const WrongElement& element) {
        return is_poison(got, std::inner_product(strides.begin(), strides.end(),
                                                 element.index.begin(), int64_t{0}));
      });
  if (is_unwritten && info(got.dtype).is_float) {
    return {"poison", share_of(output) +
                          " are wrong, and the worst hold poison: they were never written, or come "
                          "from old contents or padding"};
  }
  return symptom_from_worst(output, is_exact);
}

Cause symptom_of_node(const Graph& graph, const Node& node, const OutputResult& output) {
  Cause symptom = symptom_from_worst(output, op_of(node).is_exact(graph, node));
  symptom.words = fmt::format("node {} fails on its own: {}", node.name, symptom.words);
  return symptom;
}

}  // namespace ulpgate
