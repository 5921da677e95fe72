#include "harness/diagnose/probe.hpp"

#include <algorithm>

#include "cli/subcommand.hpp"
#include "core/error.hpp"
#include "drivers/grammar/general_options.hpp"
#include "harness/report/output.hpp"
#include "harness/report/plain_text.hpp"
#include "harness/report/table.hpp"
#include "harness/supervise/interrupt.hpp"
#include "harness/supervise/worker.hpp"
#include "reference/graph_builder.hpp"

namespace ulpgate {
namespace {

// Long enough to show a library's chunks, and wide enough for its main kernel.
Graph matmul_graph(DType dtype) {
  GraphBuilder builder;
  const TensorId src = builder.add_input("src", dtype, {8, 4096});
  const TensorId wei = builder.add_input("wei", dtype, {4096, 16});
  builder.add_node({"matmul", "matmul", {}, {{"src", src}, {"wei", wei}}, {{"dst", "dst"}}});
  Graph graph = std::move(builder).finish();
  if (is_fp8(dtype)) graph.tensors[graph.nodes.front().dst()].dtype = DType::f32;
  return graph;
}

// Runs in the worker. Each trait travels as a property, with a tab between its two values.
Result measure(Backend& backend, std::span<const std::string> words) {
  Result result;
  try {
    for (const Trait& trait : probe_sums(backend, matmul_graph(parse_dtype(words.front()))))
      result.properties.push_back({trait.name, trait.agrees, trait.measured + '\t' + trait.stated});
  } catch (const KernelError& error) {
    return {.status = Status::failed, .cause = error.cause(), .detail = error.what()};
  }
  return result;
}

Result ask(Worker& worker, const std::string& type) {
  Result answer;
  worker.send(0, {{type}});
  while (worker.unanswered() > 0) {
    pollfd request = worker.poll_request();
    poll(&request, 1, tick_milliseconds);
    Interrupt::throw_if_noted();
    worker.collect([&](size_t, Result result) { answer = std::move(result); });
  }
  return answer;
}

std::string page_of(const Result& result) {
  if (result.status == Status::skipped) return "  skipped: " + one_line(result.detail) + "\n";
  if (result.status == Status::failed)
    return fmt::format("  FAILED ({}): {}\n", result.cause, one_line(result.detail));
  Table rows{{"", "measured", "contract", ""}};
  for (const PropertyResult& trait : result.properties) {
    const std::vector<std::string> values = split(trait.detail, '\t');
    rows.push_back({trait.name, values.front(), values.back(), trait.holds ? "" : "DISAGREES"});
  }
  return format_table(rows, 4, "  ");
}

ExitStatus probe(CommandLine line) {
  const auto backends = parse_backends(take_option(line.arguments, "backend").value_or(""));
  const auto types = split(take_option(line.arguments, "dt").value_or("f32,bf16,f16"), ',');
  if (!line.arguments.empty())
    throw InputError("probe takes --backend and --dt, got '{}'", line.arguments.front());

  for (const std::string& type : types) {
    const DType dtype = parse_dtype(type);
    if (!info(dtype).has_infinity && !is_fp8(dtype))
      throw InputError("probe takes f32, bf16, f16, f8_e4m3 or f8_e5m2, got {}", type);
  }

  Interrupt::start_catching();
  bool has_measured = false;
  bool has_failed = false;
  for (const std::string& backend : backends) {
    WorkerOptions options = line.worker_options();
    options.inspect = measure;
    Worker worker(backend, options);
    const BackendInfo about = worker.wait_until_open();
    for (const std::string& type : types) {
      const Result result = ask(worker, type);
      print(fmt::format("{} [{}{}], matmul in {}\n{}", backend, one_line(about.version),
                        about.simulated ? ", simulated" : "", type, page_of(result)));
      has_measured |= result.status == Status::passed;
      has_failed |= result.status == Status::failed ||
                    !std::ranges::all_of(result.properties, &PropertyResult::holds);
    }
    if (const std::optional<Result> failure = worker.dismiss()) {
      print(backend + "\n" + page_of(*failure));
      has_failed = true;
    }
  }
  if (has_failed) return ExitStatus::failures;
  return has_measured ? ExitStatus::all_well : ExitStatus::nothing_checked;
}

}  // namespace

Subcommand probe_command() {
  return {"probe", "Measures a backend's arithmetic, and sets it beside its contract",
          "ulpgate probe [--backend=NAME,...] [--dt=f32,bf16,f16]\n\n"
          "Runs a matmul on crafted inputs. The exit status is 1 if a trait disagrees with the "
          "contract.\n",
          probe, /*options=*/{"--timeout"}};
}

}  // namespace ulpgate
