#include "harness/report/result_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "harness/report/plain_text.hpp"
#include "harness/report/status.hpp"
#include "harness/report/table.hpp"

namespace ulpgate {
namespace {

constexpr std::string_view note_indent = "    ";

std::string status_text(Status status, bool in_colour) {
  // Green, bold red, dim, bold yellow, cyan.
  constexpr std::array<std::string_view, status_names.size()> colours{"32", "1;31", "2", "1;33",
                                                                      "36"};
  if (!in_colour) return std::string(to_string(status));
  return fmt::format("\x1b[{}m{}\x1b[0m", colours[static_cast<size_t>(status)], to_string(status));
}

std::string headline(size_t index, const Result& result, bool in_colour) {
  std::string line = fmt::format("{}:{}", index, status_text(result.status, in_colour));
  const std::string& why = result.status == Status::skipped ? result.detail : result.cause;
  if (!why.empty()) line += fmt::format(" ({})", one_line(why));
  std::vector<std::string> what_ran{result.version, result.implementation, result.layouts};
  std::erase(what_ran, "");
  if (!what_ran.empty()) line += one_line(fmt::format(" [{}]", join(what_ran, ", ")));
  return fmt::format("{} __REPRO: {}\n", line, result.repro);
}

std::string note(std::string_view text) {
  std::string lines;
  for (const std::string& line : split(text, '\n')) {
    if (!line.empty()) lines += fmt::format("{}{}\n", note_indent, one_line(line));
  }
  return lines;
}

// Relative errors and ULPs are huge wherever a right value is near 0, so a pass leaves them out.
std::string figures_text(const OutputResult& output, bool has_passed) {
  const std::string closeness =
      fmt::format("pcc {:<8} (best {:<9}  abs {:<8}", pcc_text(output.pcc),
                  pcc_text(output.best_pcc) + ")", brief(output.max_abs));
  const std::string exact = fmt::format("exact {:<5}", percent(output.exact_share()));
  std::string verdict = "error/limit " + brief(output.limit_ratio);
  if (output.noise_ratio)
    verdict +=
        fmt::format("  noise {} of {}", brief(*output.noise_ratio), brief(output.noise_limit));
  if (has_passed) return fmt::format("{}  {}  {}", verdict, exact, trimmed(closeness));
  return fmt::format("{}  rel {:<8}  ulp {:<8}  {}  {}", closeness, brief(output.max_rel),
                     brief(output.max_ulp), exact, verdict);
}

std::string output_text(const OutputResult& output, bool has_passed) {
  std::string text = note(
      fmt::format("{:<4} {:<4}  {}", output.name, output.dtype, figures_text(output, has_passed)));
  if (output.open > 0)
    text += note(fmt::format("  {} of {} are open: any value passes", output.open, output.count));
  if (output.wrong > 0) {
    text +=
        note(fmt::format("  {} of {} beyond the limit; the worst:", output.wrong, output.count));
  }
  for (const WrongElement& element : output.worst) {
    text += note(fmt::format("  {}[{}] is {:.9g}, expected {:.9g} within {:.3g}", output.name,
                             join(element.index, ","), element.got, element.want, element.limit));
  }
  return text;
}

std::string property_text(const PropertyResult& property) {
  const std::string verdict = (property.holds ? "is " : "not ") + property.name;
  return note(property.detail.empty() ? verdict : verdict + ": " + property.detail);
}

std::string node_table(const std::vector<NodeResult>& nodes) {
  Table table{{"node", "op", "local error/limit", "local ulp", "accumulated", "contract's own"}};
  for (const NodeResult& node : nodes) {
    const auto local = [&](double figure) { return node.ran_alone ? brief(figure) : "-"; };
    table.push_back({node.name, node.op, local(node.limit_ratio), local(node.max_ulp),
                     brief(node.accumulated_error), brief(node.replay_error),
                     node.failed ? "<- fails" : ""});
  }
  return format_table(table, 2, note_indent);
}

}  // namespace

std::string result_text(size_t index, const Result& result, bool in_colour) {
  std::string text = headline(index, result, in_colour);
  if (!result.surprise.empty()) text += note("unexpected: " + result.surprise);
  if (result.status == Status::skipped && result.surprise.empty()) return text;
  if (!result.known_reason.empty()) text += note("listed because: " + result.known_reason);
  if (result.status == Status::skipped) return text;
  text += note(result.detail);
  for (const OutputResult& output : result.outputs)
    text += output_text(output, result.status == Status::passed);
  for (const PropertyResult& property : result.properties) text += property_text(property);
  if (result.nodes.size() > 1) text += node_table(result.nodes);
  if (result.blamed.size() > 3 && result.blamed.size() == result.nodes.size()) {
    text += note(fmt::format("blamed: all {} nodes together", result.blamed.size()));
  } else if (!result.blamed.empty()) {
    text += note("blamed: " + join(result.blamed, ", "));
  }
  if (!result.blamed_repro.empty()) text += note("that part alone: " + result.blamed_repro);
  if (!result.shrunk_repro.empty()) text += note("shrunk: " + result.shrunk_repro);
  if (!result.dumped.empty()) text += note("dumped: " + result.dumped);
  if (!result.dumped_repro.empty()) text += note("from the dump: " + result.dumped_repro);
  if (result.op_by_op) text += note("ran op by op: the backend did not take the graph whole");
  if (result.simulated) text += note("a simulation: no real kernel ran");
  return text;
}

}  // namespace ulpgate
