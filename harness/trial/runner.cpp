#include "harness/trial/runner.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/run/graph_digest.hpp"
#include "harness/run/offline.hpp"
#include "harness/run_causes.hpp"
#include "harness/trial/pieces.hpp"
#include "harness/trial/refusals.hpp"
#include "harness/trial/trial.hpp"

namespace ulpgate {

namespace {

std::unique_ptr<Backend> open_backend(const Spec& spec, const CallWatcher& watcher) {
  return spec.name == outputs_backend ? exported_outputs(spec) : open_plugin(spec, watcher);
}

// A list of wanted kernels overrides the list of skipped ones.
void check_kernel_is_chosen(const Case& test, const std::string& kernel) {
  const auto is_in = [&](const std::vector<std::string>& parts) {
    return std::ranges::any_of(parts,
                               [&](const std::string& part) { return kernel.contains(part); });
  };
  if (test.wanted_kernels.empty()) {
    if (is_in(test.skipped_kernels))
      throw Unsupported("--skip-impl leaves out the kernel {}", kernel);
  } else if (!is_in(test.wanted_kernels)) {
    throw Unsupported("--impl does not name the kernel {}", kernel);
  }
}

// What is left of a case's graph once the outputs that the backend omits are gone.
struct Computed {
  Graph offered;
  Graph graph;
  std::vector<std::string> omitted;
};

void note_omissions(const Case& test, const std::vector<std::string>& omitted, Result& result) {
  result.detail += fmt::format("{}not judged, since the backend does not compute {}: {}",
                               result.detail.empty() ? "" : "; ",
                               omitted.size() == 1 ? "it" : "them", join(omitted, ", "));
  for (const Requirement& requirement : test.required) {
    const auto is_meant = [&](const std::string& name) {
      return lowercase(name) == requirement.output;
    };
    if (std::ranges::none_of(omitted, is_meant)) continue;
    if (result.status == Status::passed)
      throw Untestable("{} needs an output that the backend does not compute", requirement.text());
    std::erase_if(result.properties, [&](const PropertyResult& property) {
      return property.name == requirement.text();
    });
  }
}

}  // namespace

struct Runner::State {
  Spec spec;
  RunOptions options;
  std::unique_ptr<Backend> backend;
  std::unique_ptr<Backend> other_threads;
  std::optional<Program> program;
  std::optional<Computed> computed;  // The fills of one problem come in a row, and share it
  RefusalCheck refusals;

  Backend& with_other_threads() {
    if (other_threads) return *other_threads;
    Spec other = spec;
    const std::string* threads = spec.find("threads");
    const bool is_single = threads != nullptr ? *threads == "1" : thread_count() == 1;
    std::erase_if(other.settings, [](const auto& setting) { return setting.first == "threads"; });
    other.settings.emplace_back("threads", is_single ? "2" : "1");
    try {
      return *(other_threads = open_plugin(other, options.watcher));
    } catch (const InputError&) {
      throw Untestable("thread-invariant needs a backend with a threads= setting");
    }
  }

  // Named for the case, so that a rerun overwrites its own files and no other's.
  std::filesystem::path folder_in(const std::filesystem::path& directory, std::string_view purpose,
                                  const Case& test) const {
    if (directory.empty()) return {};
    // A dump and a blamed part may share a directory, so their purposes tell them apart.
    Random hash = digest_of(test.graph).fork(purpose).fork(test.seed).fork(spec.text());
    hash = hash.fork(test.fill.text()).fork(to_string(test.contract));
    for (const Tensor& tensor : test.graph.tensors) hash = hash.fork(tensor.fill).fork(tensor.file);
    for (const Requirement& requirement : test.required) hash = hash.fork(requirement.text());
    return directory / fmt::format("{:012x}", hash.key >> 16);
  }

  Program& prepared(const Graph& graph) {
    if (!program || program->refusal() || program->graph() != graph)
      program.emplace(*backend, graph);
    return *program;
  }

  TrialOptions trial_options(const Case& test) {
    return {[this]() -> Backend& { return with_other_threads(); },
            folder_in(test.by_node ? options.repro_directory : "", "", test),
            folder_in(options.dump.directory, "dump", test),
            options.dump.format,
            options.before_diagnosis,
            options.seeks_causes,
            options.exported_draws};
  }

  std::optional<Result> failure_for_refusal(const Case& test, const Program& ran) {
    if (!ran.refusal()) return std::nullopt;
    std::optional<Result> failure = refusals.check(test, *backend, *ran.refusal());
    if (failure) name_kernel(ran, *failure);
    return failure;
  }

  Result run_graph(const Case& test) {
    Program& ready = prepared(test.graph);
    Result result;
    try {
      result = run_trial(test, ready, trial_options(test));
    } catch (const Unsupported&) {
      if (std::optional<Result> failure = failure_for_refusal(test, ready)) return *failure;
      throw;
    }
    if (result.status == Status::failed) return result;
    if (!ready.refusal()) refusals.note_run(test, ready);
    return failure_for_refusal(test, ready).value_or(std::move(result));
  }

  const Computed& computed_part(const Graph& graph) {
    if (computed && computed->offered == graph) return *computed;
    const std::vector<TensorId> ids = prepared(graph).omitted_outputs();
    computed = Computed{graph, without_outputs(graph, ids)};
    for (const TensorId id : ids) {
      if (graph.tensors[id].kind == TensorKind::output)
        computed->omitted.push_back(graph.tensors[id].name);
    }
    return *computed;
  }

  Result run_case(Case test) {
    const Computed& part = computed_part(test.graph);
    test.graph = part.graph;
    Result result = run_computed(test);
    if (!part.omitted.empty()) note_omissions(test, part.omitted, result);
    return result;
  }

  Result run_computed(const Case& test) {
    if (!test.skipped_kernels.empty() || !test.wanted_kernels.empty())
      check_kernel_is_chosen(test, prepared(test.graph).implementation());
    if (test.fill.name != nodes_fill) return run_graph(test);
    return run_pieces(test, *backend, [this](const Case& piece) { return run_graph(piece); });
  }
};

Runner::Runner(const Spec& backend, const RunOptions& options) {
  if (const std::string& dump = options.dump.directory; !dump.empty()) {
    std::error_code error;
    std::filesystem::create_directories(dump, error);
    if (error) throw InputError("--dump: cannot make the folder '{}': {}", dump, error.message());
  }
  // Read before the backend can change OpenMP's setting.
  set_thread_count(options.threads > 0 ? options.threads : thread_count());
  state_ = std::make_unique<State>(backend, options, open_backend(backend, options.watcher));
}

Runner::Runner(std::unique_ptr<Backend> backend, RunOptions options) {
  Spec spec{backend->info().name};
  state_ = std::make_unique<State>(std::move(spec), std::move(options), std::move(backend));
}

Runner::~Runner() = default;

const BackendInfo& Runner::info() const { return state_->backend->info(); }

Backend& Runner::backend() { return *state_->backend; }

void Runner::release_plans() { state_->program.reset(); }

Result Runner::run(const Case& test) {
  Result result;
  try {
    if (test.needs_gpu && !info().on_gpu)
      throw Unsupported("the case is for a GPU, and the backend runs on the CPU");
    result = state_->run_case(test);
  } catch (const Unsupported& reason) {
    result = skipped(reason.what());
  } catch (const Untestable& reason) {
    result = {.status = Status::mistrusted, .cause = untestable_cause, .detail = reason.what()};
  } catch (const NotExported& reason) {
    result = {.status = Status::failed, .cause = "not-exported", .detail = reason.what()};
  } catch (const KernelError& error) {
    result = {.status = Status::failed, .cause = error.cause(), .detail = error.what()};
    if (state_->program) name_kernel(*state_->program, result);
  } catch (const std::bad_alloc&) {
    throw InputError("the case does not fit in memory");
  }
  result.backend = info().name;
  result.version = info().version;
  result.simulated = info().simulated;
  return result;
}

}  // namespace ulpgate
