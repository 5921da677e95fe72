#include "cli/selftest/problems.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "backends/model/zoo_problems.hpp"
#include "cli/search/random_problems.hpp"
#include "cli/selftest/fused_shapes.hpp"
#include "core/text.hpp"

namespace ulpgate {
namespace {

template <class Entry, size_t size>
const Entry& named(const Entry (&entries)[size], std::string_view name) {  // NOLINT(*-c-arrays)
  const Entry* entry = std::ranges::find(entries, name, &Entry::name);
  if (entry == std::end(entries)) throw std::logic_error(fmt::format("the zoo has no {}", name));
  return *entry;
}

// A graph costs several times what one op does, so fewer are drawn.
constexpr int64_t ops_per_graph = 6;

std::vector<Words> random_graphs(const model::Specimen& kernel, int64_t count) {
  const Words names = split(kernel.families, ' ');
  const Words types = split(split_option(std::string(kernel.options)).value, ',');
  std::vector<Words> problems;
  for (int64_t index = 0; index < count; ++index) {
    const Random random = Random{0}.fork(kernel.name).fork(index);
    const model::Family& family = named(model::families, names[random.below(std::ssize(names), 0)]);
    problems.push_back(split_words(
        fmt::format("{} --dt={} --seed={} --in-shapes={} --case={}", family.options,
                    types[random.below(std::ssize(types), 1)], index + 1,
                    random_shapes(family.graph_file, random.fork("shapes")), family.graph_file)));
  }
  return problems;
}

}  // namespace

std::string backend_of(const model::Specimen& specimen) {
  Words pieces{"model"};
  if (specimen.settings == model::planted) {
    pieces.push_back(fmt::format("fault={}", specimen.name));
  } else if (!specimen.settings.empty()) {
    pieces.emplace_back(specimen.settings);
  }
  // A race must show on a machine with one core too.
  if (specimen.kind == model::Kind::dependence) pieces.emplace_back("threads=2");
  return join(pieces, ":");
}

bool runs_only_when_named(const model::Specimen& specimen) {
  if (!specimen.is_faulty() && !specimen.is_fused()) return false;
  return std::ranges::any_of(split(specimen.families, ' '), [](const std::string& name) {
    return named(model::families, name).is_costly;
  });
}

std::vector<Words> fault_problems(const model::Specimen& fault, int64_t seeds) {
  std::vector<Words> problems;
  for (const std::string& name : split(fault.families, ' ')) {
    const model::Family& family = named(model::families, name);
    for (size_t i = 0; i < family.sizes.size() && (i == 0 || !family.sizes[i].empty()); ++i) {
      problems.push_back(split_words(fmt::format(
          "{} {} --seed=1..{} {} {}{}", family.options, fault.options, seeds, family.sizes[i],
          family.graph_file.empty() ? "" : "--case=", family.graph_file)));
    }
  }
  return problems;
}

std::vector<Words> fixed_problems(const model::Specimen& kernel, int64_t seeds) {
  const bool is_control = kernel.settings.empty() || kernel.settings == model::with_fused_kernels;
  if (!is_control) return kernel.is_fused() ? fault_problems(kernel, seeds) : std::vector<Words>();
  std::set<Words> distinct;
  for (model::Specimen fault : model::zoo) {
    if (!fault.is_faulty() || fault.kind == model::Kind::process ||
        fault.is_fused() != kernel.is_fused() || runs_only_when_named(fault))
      continue;
    // The fused faults' options are lists of types, and the control's list covers them all.
    if (fault.is_fused()) fault.options = kernel.options;
    for (Words& problem : fault_problems(fault, seeds)) distinct.insert(std::move(problem));
  }
  return {distinct.begin(), distinct.end()};
}

std::vector<Words> random_problems(const model::Specimen& kernel, int64_t count) {
  if (kernel.is_fused()) return random_graphs(kernel, ceil_div(count, ops_per_graph));
  std::string drivers;
  for (const std::string& name : split(kernel.families, ' ')) {
    drivers += fmt::format("{} ", named(model::random_families, name).drivers);
  }
  const std::vector<ProblemSource> sources =
      parse_sources(split_words(drivers + std::string(kernel.options)));
  std::vector<Words> problems;
  for (int64_t index = 0; index < count; ++index) {
    problems.push_back(
        random_problem(sources, Random{0}.fork(kernel.name), index, Fills::standard));
  }
  return problems;
}

std::vector<Words> graph_problems(int64_t seeds) {
  std::vector<Words> problems;
  for (const std::string_view name : model::small_graphs) {
    problems.push_back({"--graph", "--dt=f32,bf16,f16", fmt::format("--seed=1..{}", seeds),
                        fmt::format("--case=cases/{}.json", name)});
  }
  return problems;
}

}  // namespace ulpgate
