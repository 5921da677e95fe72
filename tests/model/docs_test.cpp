#include <fmt/core.h>
#include <gtest/gtest.h>

#include <fstream>

#include "backends/model/zoo_escapes.hpp"
#include "cli/selftest/problems.hpp"
#include "tests/model/outcomes.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

using model::Specimen;

// In the order of model::Kind.
constexpr std::string_view headings[] = {
    "Correct kernels",
    "Narrow accumulators and intermediates",
    "Cut operands",
    "Stores",
    "Flushed subnormals",
    "NaN or inf dropped or invented",
    "Overflow inside a formula",
    "Cancellation",
    "The wrong formula",
    "Misread codes",
    "Scales and zero points",
    "Tails and padding",
    "Strides, views and axes",
    "Index overflow",
    "Old contents of dst",
    "Dependence on run, position, batch or threads",
    "Stale results and alignment",
    "Stray reads and writes",
    "Crashes and hangs",
    "Fused attention",
    "Fused gated MLP",
    "Fused residual and norm",
    "Fused cross-entropy",
    "Between the fused kernels of a decoder block",
    "Calls of a fused kernel",
};
static_assert(std::size(headings) == static_cast<size_t>(model::Kind::fused_call) + 1);

std::string code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

std::string zoo_page() {
  std::string page = fmt::format(
      "# The zoo\n\n"
      "{} correct kernels and {} faults of the [model backend](model.md). A row without settings "
      "is\n`--backend=model:fault=NAME`. This page is made from `backends/model/zoo.hpp`.\n"
      "\nUnder a fault of a [fused kernel](model.md#fused-kernels), each node is right alone. "
      "There, \"16 bits\" is f16 in an f16\ngraph, and bf16 in any other.\n",
      specimens(false).size(), specimens(true).size());
  page +=
      "\n## What the default fills miss\n\nAt these sizes, on each default fill, a correct kernel "
      "of the zoo errs as much as the fault.\n\n| Fault | Size | Correct kernels "
      "|\n|---|---|---|\n";
  for (const auto& [fault, size, peers] : model::known_escapes)
    page += fmt::format("| `{}` | `{}` | {} |\n", fault, size, peers);
  page += "\n## Run only when named\n\nThese need gigabytes, or seconds for each fill.\n\n";
  for (const Specimen& specimen : model::zoo) {
    if (runs_only_when_named(specimen)) page += fmt::format("- `{}`\n", specimen.name);
  }
  for (size_t kind = 0; kind < std::size(headings); ++kind) {
    page += fmt::format(
        "\n## {}\n\n| Name | Settings | What it does | Tested on |\n|---|---|---|---|\n",
        headings[kind]);
    for (const Specimen& specimen : model::zoo) {
      if (static_cast<size_t>(specimen.kind) != kind) continue;
      const std::string settings = specimen.settings == model::planted ? ""
                                   : specimen.settings.empty()         ? "none"
                                                                       : code(specimen.settings);
      page += fmt::format("| `{}` | {} | {} | {} {} |\n", specimen.name, settings,
                          specimen.description, specimen.families, code(specimen.options));
    }
  }
  return page;
}

TEST(Zoo, ItsPageIsUpToDate) {
  const std::string path = source_path("docs/zoo.md");
  if (from_environment("ULPGATE_WRITE_DOCS", 0) != 0) std::ofstream(path) << zoo_page();
  EXPECT_TRUE(read_file(path) == zoo_page()) << "run this test with ULPGATE_WRITE_DOCS=1";
}

}  // namespace
}  // namespace ulpgate::test
