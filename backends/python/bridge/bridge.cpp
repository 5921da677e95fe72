#include "backends/python/bridge/bridge.hpp"

#include <sys/stat.h>

#include <map>

#include "backends/python/bridge/interpreter.hpp"
#include "core/error.hpp"

namespace ulpgate::python {
namespace {

using std::to_string;

// ulpgate_host/graph.py reads the fields back in this order.
void append_graph(Message& message, const Graph& graph) {
  message.push_back(to_string(graph.tensors.size()));
  for (const Tensor& tensor : graph.tensors) {
    if (!tensor.layout.is_plain()) throw Unsupported("a NumPy array has no blocked layouts");
    constexpr const char* kinds[] = {"input", "output", "inner"};
    message.insert(message.end(), {tensor.name, std::string(info(tensor.dtype).name),
                                   kinds[static_cast<size_t>(tensor.kind)], join(tensor.dims, ","),
                                   join(tensor.layout.strides, ",")});
  }
  message.push_back(to_string(graph.nodes.size()));
  for (const Node& node : graph.nodes) {
    message.insert(message.end(), {node.name, node.op, to_string(node.attrs.values.size())});
    for (const auto& [key, value] : node.attrs.values) message.insert(message.end(), {key, value});
    for (const std::vector<Port>* ports : {&node.inputs, &node.outputs}) {
      message.push_back(to_string(ports->size()));
      for (const Port& port : *ports) {
        message.insert(message.end(), {port.role, to_string(port.tensor)});
      }
    }
  }
}

// Tells one memory file from every other, and from itself at another size. Empty if `fd` is closed.
std::string identity_of(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return "";
  return fmt::format("{}:{}:{}", status.st_dev, status.st_ino, status.st_size);
}

class Bridge final : public backend::Backend {
 public:
  explicit Bridge(const std::vector<std::string>& arguments) : interpreter_(arguments) {
    const Message greeting = interpreter_.receive();
    if (greeting.empty()) {
      throw InputError("'{}' ended before it had loaded {}", interpreter_.program(), arguments[0]);
    }
    checked(greeting);
    description_ = ask_for_pairs("describe");
    description_.emplace_back("memory", "shared");
    contract_ = ask_for_pairs("contract");
  }

  Settings describe() const override { return description_; }
  Settings contract() const override { return contract_; }
  std::unique_ptr<backend::Plan> prepare(const Graph& graph) override;

  void tell(const Message& request) const { interpreter_.send(request); }

  Message ask(const Message& request) const {
    interpreter_.send(request);
    const Message reply = interpreter_.receive();
    if (reply.empty()) interpreter_.die_alike();
    return checked(reply);
  }

  // The harness keeps its memory files between cases, so the interpreter keeps them mapped until
  // the harness closes them. Mapping anew would cost a page fault for every 4 KiB.
  void unmap_closed_files() {
    std::erase_if(mapped_, [&](const auto& entry) {
      if (identity_of(entry.first) == entry.second) return false;
      tell({"unmap", to_string(entry.first)});
      return true;
    });
  }

  void map(int fd) {
    if (fd < 0 || mapped_.contains(fd)) return;
    interpreter_.send({"map", to_string(fd)}, fd);
    mapped_[fd] = identity_of(fd);
  }

 private:
  static Message checked(const Message& reply) {
    if (reply.at(0) == "unsupported") throw Unsupported("{}", reply.at(1));
    if (reply.at(0) == "error") throw std::runtime_error(reply.at(1));
    return {reply.begin() + 1, reply.end()};
  }

  Settings ask_for_pairs(const char* request) const {
    const Message fields = ask({request});
    Settings pairs;
    for (size_t i = 0; i + 1 < fields.size(); i += 2) pairs.emplace_back(fields[i], fields[i + 1]);
    return pairs;
  }

  Interpreter interpreter_;
  Settings description_;
  Settings contract_;
  std::map<int, std::string> mapped_;
  int64_t plans_made_ = 0;
};

class RemotePlan final : public backend::Plan {
 public:
  RemotePlan(Bridge& bridge, std::string id, const Graph& graph)
      : bridge_(bridge), id_(std::move(id)) {
    Message request{"prepare", id_};
    append_graph(request, graph);
    const Message reply = bridge_.ask(request);
    implementation_ = reply.at(0);
    omitted_outputs_.assign(reply.begin() + 1, reply.end());
  }
  ~RemotePlan() override { bridge_.tell({"release", id_}); }

  std::string implementation() const override { return implementation_; }
  std::vector<std::string> omitted_outputs() const override { return omitted_outputs_; }

  void run(std::span<const backend::Memory> memory) override {
    bridge_.unmap_closed_files();
    Message request{"run", id_};
    for (const backend::Memory& place : memory) {
      if (place.data == nullptr) continue;
      bridge_.map(place.fd);
      request.insert(request.end(), {to_string(place.fd), to_string(place.fd_offset)});
    }
    bridge_.ask(request);
  }

 private:
  Bridge& bridge_;
  std::string id_;
  std::string implementation_;
  std::vector<std::string> omitted_outputs_;
};

std::unique_ptr<backend::Plan> Bridge::prepare(const Graph& graph) {
  return std::make_unique<RemotePlan>(*this, to_string(++plans_made_), graph);
}

}  // namespace

std::unique_ptr<backend::Backend> open_bridge(const std::string& file, const Settings& settings) {
  std::vector<std::string> arguments{file};
  for (const auto& [key, value] : settings) {
    if (key == "threads" && parse_integer(value) < 1) {
      throw InputError("threads: expected 1 or more, got {}", value);
    }
    arguments.push_back(key + "=" + value);
  }
  return std::make_unique<Bridge>(arguments);
}

}  // namespace ulpgate::python
