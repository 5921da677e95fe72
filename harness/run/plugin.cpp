#include "harness/run/plugin.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cstring>
#include <set>

#include "core/error.hpp"
#include "harness/run/c_graph.hpp"
#include "harness/run/hostile_buffers.hpp"
#include "harness/run/plugin_path.hpp"
#include "harness/run_causes.hpp"
#include "reference/coding.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

struct Reply : ulpgate_reply {
  Spec words;

  Reply()
      : ulpgate_reply{sizeof(ulpgate_reply),
                      [](ulpgate_reply* reply, const char* key, const char* value) {
                        static_cast<Reply*>(reply)->words.settings.emplace_back(key, value);
                      }} {}
};

std::string word(const Spec& words, std::string_view key, std::string_view fallback = "") {
  const std::string* value = words.find(key);
  return std::string(value != nullptr ? *value : fallback);
}

[[noreturn]] void decline_for_lack_of(const std::string& output) {
  throw Unsupported("the backend does not compute {}", output);
}

// The library stays loaded: vendors' thread pools do not survive being unloaded.
ulpgate_backend load_table(const std::string& name) {
  const std::string path = find_plugin(name);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw InputError("cannot load backend '{}': {}", name, dlerror());
  const auto entry = reinterpret_cast<decltype(&ulpgate_plugin)>(dlsym(library, "ulpgate_plugin"));
  const ulpgate_backend* theirs = entry != nullptr ? entry() : nullptr;
  if (theirs == nullptr)
    throw InputError("'{}' is not a backend: it exports no ulpgate_plugin()", path);
  if (theirs->abi_version != ULPGATE_ABI_VERSION) {
    throw InputError(
        "backend '{}' was built for version {} of the plugin interface, but this ulpgate has "
        "version {}; rebuild it",
        name, theirs->abi_version, ULPGATE_ABI_VERSION);
  }
  ulpgate_backend table{};
  std::memcpy(&table, theirs, std::min(theirs->size, sizeof table));
  if (table.name == nullptr || table.run == nullptr) {
    throw InputError("backend '{}' must set size, name and run", name);
  }
  return table;
}

class Plugin : public Backend {
 public:
  Plugin(const Spec& spec, CallWatcher watcher);
  ~Plugin() override;

  std::unique_ptr<Kernel> prepare(const Graph& graph) override {
    return std::make_unique<Plan>(*this, graph);
  }

 private:
  class Plan : public Kernel {
   public:
    Plan(Plugin& plugin, const Graph& graph);
    ~Plan() override { release(); }

    Values run(Values inputs, const Values& old_outputs) override;

   private:
    void take_layouts(const Settings& words);
    void take_omissions(const Settings& words);
    void launch(std::span<const Binding> bindings);
    void release();

    Plugin& plugin_;
    std::unique_ptr<CGraph> graph_;
    void* handle_ = nullptr;
  };

  template <class Call>
  Spec call(const Call& into_backend);

  ulpgate_backend table_{};
  void* state_ = nullptr;
  CallWatcher watcher_;
};

template <class Call>
Spec Plugin::call(const Call& into_backend) {
  Reply reply;
  ulpgate_status status = ULPGATE_OK;
  const pid_t caller = getpid();
  if (watcher_) watcher_(CallEvent::begins);
  if constexpr (std::is_void_v<decltype(into_backend(&reply))>) {
    into_backend(&reply);
  } else {
    status = into_backend(&reply);
  }
  // If the backend has forked and both processes return, only one of them may answer.
  if (getpid() != caller) _exit(0);
  const bool is_error = status != ULPGATE_OK && status != ULPGATE_UNSUPPORTED;
  if (watcher_) watcher_(is_error ? CallEvent::returns_error : CallEvent::returns);
  // A kernel may leave another rounding mode behind, or subnormals flushed.
  std::fesetenv(FE_DFL_ENV);
  if (status == ULPGATE_OK) return std::move(reply.words);
  const std::string message = word(reply.words, "message", "the backend gave no reason");
  if (status == ULPGATE_UNSUPPORTED) throw Unsupported("{}", message);
  throw KernelError(backend_error_cause, message);
}

Plugin::Plugin(const Spec& spec, CallWatcher watcher)
    : table_(load_table(spec.name)), watcher_(std::move(watcher)) {
  std::vector<ulpgate_pair> settings;
  for (const auto& [key, value] : spec.settings) settings.push_back({key.c_str(), value.c_str()});
  try {
    if (table_.open == nullptr && !settings.empty()) throw InputError("it takes no settings");
    if (table_.open != nullptr) {
      call([&](Reply* reply) {
        return table_.open(settings.data(), settings.size(), &state_, reply);
      });
    }
    const auto ask = [&](auto question) {
      return question == nullptr ? Spec() : call([&](Reply* reply) { question(state_, reply); });
    };
    const Spec words = ask(table_.describe);
    const auto alignment = static_cast<size_t>(parse_integer(word(words, "alignment", "1")));
    if (!std::has_single_bit(alignment) || alignment > 4096)
      throw InputError("its alignment must be a power of two up to 4096, not {}", alignment);
    info_ = {.name = table_.name,
             .version = word(words, "version"),
             .ops = word(words, "ops"),
             .types = word(words, "types"),
             .settings = word(words, "settings"),
             .on_gpu = word(words, "device") == "gpu",
             .simulated = word(words, "simulated") == "true",
             .memory = {word(words, "memory") == "shared", alignment}};
    info_.contract.apply(ask(table_.contract).settings);
    check_functions(info_.contract);
  } catch (const std::runtime_error& error) {
    throw InputError("backend '{}': {}", spec.name, error.what());
  }
}

Plugin::~Plugin() {
  if (table_.close != nullptr) call([&](Reply* /*reply*/) { table_.close(state_); });
}

Plugin::Plan::Plan(Plugin& plugin, const Graph& graph)
    : Kernel(graph), plugin_(plugin), graph_(std::make_unique<CGraph>(graph)) {
  if (plugin.table_.prepare == nullptr) return;
  const Spec words = plugin.call([&](Reply* reply) {
    return plugin.table_.prepare(plugin.state_, &graph_->whole, &handle_, reply);
  });
  implementation_ = word(words, "implementation");
  try {
    take_layouts(words.settings);
  } catch (const std::runtime_error& error) {
    release();
    throw KernelError(
        backend_error_cause,
        fmt::format("the layout that the backend asks for cannot be given: {}", error.what()));
  }
  try {
    take_omissions(words.settings);
  } catch (...) {
    release();
    throw;
  }
}

void Plugin::Plan::take_omissions(const Settings& words) {
  std::set<TensorId> ids;
  for (const auto& [key, name] : words) {
    if (key != "omits") continue;
    const std::optional<TensorId> id = offered_.find(name);
    if (!id || offered_.tensors[*id].kind != TensorKind::output) {
      throw KernelError(backend_error_cause,
                        fmt::format("the backend omits '{}', which is no output", name));
    }
    if (std::ranges::contains(offered_.nodes, *id, &Node::dst)) decline_for_lack_of(name);
    ids.insert(*id);
  }
  omitted_outputs_.assign(ids.begin(), ids.end());
}

void Plugin::Plan::take_layouts(const Settings& words) {
  constexpr std::string_view prefix = "layout:";
  for (const auto& [key, tag] : words) {
    if (!key.starts_with(prefix)) continue;
    const std::string name = key.substr(prefix.size());
    const std::optional<TensorId> id = offered_.find(name);
    if (!id || !has_open_layout(offered_, *id))
      throw InputError("'{}' is no input whose layout the case leaves open", name);
    if (!relaid_) relaid_ = offered_;
    Tensor& tensor = relaid_->tensors[*id];
    tensor.layout = parse_layout(tag, tensor.dims);
    asked_layouts_ += fmt::format("{}{} as {}", asked_layouts_.empty() ? "" : ", ", name, tag);
  }
  if (relaid_) graph_ = std::make_unique<CGraph>(*relaid_);
}

void Plugin::Plan::release() {
  if (plugin_.table_.release == nullptr) return;
  plugin_.call([&](Reply* /*reply*/) { plugin_.table_.release(plugin_.state_, handle_); });
}

Values Plugin::Plan::run(Values inputs, const Values& old_outputs) {
  if (!omitted_outputs_.empty())
    decline_for_lack_of(offered_.tensors[omitted_outputs_.front()].name);
  return run_on_hostile_buffers(graph(), plugin_.info().memory,
                                std::bind_front(&Plan::launch, this), std::move(inputs),
                                old_outputs);
}

void Plugin::Plan::launch(std::span<const Binding> bindings) {
  for (size_t id = 0; id < bindings.size(); ++id) {
    ulpgate_tensor& tensor = graph_->tensors[id];
    tensor.data = bindings[id].data;
    tensor.fd = bindings[id].fd;
    tensor.fd_offset = bindings[id].fd_offset;
  }
  plugin_.call([&](Reply* reply) {
    return plugin_.table_.run(plugin_.state_, handle_, &graph_->whole, reply);
  });
}

}  // namespace

std::unique_ptr<Backend> open_plugin(const Spec& spec, CallWatcher watcher) {
  return std::make_unique<Plugin>(spec, std::move(watcher));
}

}  // namespace ulpgate
