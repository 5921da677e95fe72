#include "harness/run/offline.hpp"

#include <cstring>
#include <fstream>

#include "harness/files/tensor_file.hpp"
#include "harness/files/text_file.hpp"
#include "harness/run/callback.hpp"
#include "harness/run/graph_digest.hpp"
#include "harness/run/reference_run.hpp"
#include "harness/run/saved_case.hpp"

namespace ulpgate {
namespace {

namespace fs = std::filesystem;

Random with_bits(Random hash, const View& view) {
  std::vector<std::byte> data = row_major_bytes(view, view.dtype);
  data.resize(round_up(std::ssize(data), sizeof(uint64_t)));
  for (size_t at = 0; at < data.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &data[at], sizeof word);
    hash = hash.fork(word);
  }
  return hash;
}

fs::path folder_of_run(const fs::path& directory, const Graph& graph, const Values& inputs) {
  Random hash = digest_of(graph);
  for (const TensorId id : graph.of_kind(TensorKind::input))
    hash = with_bits(hash, inputs[id]->view());
  return directory / fmt::format("{:016x}", hash.key);
}

std::shared_ptr<TensorData> load_exactly(const std::string& source, const Tensor& tensor) {
  auto data = std::make_shared<TensorData>(tensor, MemoryNeeds());
  const int64_t changed = load_tensor_file(source, data->view()).changed;
  if (changed == 0) return data;
  // Rounding them here would hide how the kernel rounds.
  throw InputError("{}: {} of its {} values are no {} values", source, changed, tensor.count(),
                   to_string(tensor.dtype));
}

// The inputs need not come back with the outputs, but those that do must be the exported ones.
void check_input(const fs::path& folder, const Tensor& tensor, const View& exported) {
  for (const std::string& source : find_tensor(folder / "inputs", tensor.name)) {
    const auto found = load_exactly(source, tensor);
    if (row_major_bytes(found->view(), tensor.dtype) != row_major_bytes(exported, tensor.dtype)) {
      throw KernelError("input-changed", source + " is not what was exported");
    }
  }
}

std::shared_ptr<TensorData> load_output(const fs::path& folder, const Tensor& tensor) {
  const std::vector<std::string> sources = find_tensor(folder / "outputs", tensor.name);
  if (sources.empty()) {
    throw KernelError("output-missing",
                      fmt::format("{} has neither outputs/{}.npy nor outputs.safetensors",
                                  folder.string(), stored_name(tensor.name)));
  }
  if (sources.size() > 1) throw InputError("both {} exist", join(sources, " and "));
  return load_exactly(sources.front(), tensor);
}

Values read_run(const fs::path& folder, const Graph& graph, Values values) {
  if (std::ifstream skipped{folder / "skipped.txt"}) {
    for (const TensorId id : graph.of_kind(TensorKind::output)) {
      if (find_tensor(folder / "outputs", graph.tensors[id].name).empty()) continue;
      throw KernelError("file-unusable",
                        folder.string() + " has both outputs and skipped.txt, so one is stale");
    }
    std::string reason(200, '\0');
    reason.resize(skipped.read(reason.data(), std::ssize(reason)).gcount());
    drop_byte_order_mark(reason);
    throw Unsupported("skipped.txt: {}", reason.substr(0, reason.find_first_of("\r\n")));
  }
  try {
    for (const TensorId id : graph.of_kind(TensorKind::input))
      check_input(folder, graph.tensors[id], values[id]->view());
    for (const TensorId id : graph.of_kind(TensorKind::output))
      values[id] = load_output(folder, graph.tensors[id]);
  } catch (const InputError& error) {
    throw KernelError("file-unusable", error.what());
  }
  return values;
}

// The hardware may well be a GPU, so no case is skipped for needing one.
std::unique_ptr<Backend> export_as_backend(KernelCallback callback) {
  return callback_backend(
      {.name = std::string(outputs_backend), .on_gpu = true, .runs_on_demand = false},
      std::move(callback));
}

}  // namespace

std::unique_ptr<Backend> exporting_backend(fs::path directory, TensorFormat format) {
  return export_as_backend(
      [directory = std::move(directory), format](const Graph& graph, const Values& inputs) {
        const fs::path folder = folder_of_run(directory, graph, inputs);
        if (!fs::exists(folder)) save_case(folder, format, graph, inputs);
        if (format == TensorFormat::npy) fs::create_directory(folder / "outputs");
        return run_reference(graph, Contract(), inputs, Floats::as_declared);
      });
}

std::unique_ptr<Backend> exported_outputs(const Spec& backend) {
  const std::string* directory = backend.find("dir");
  if (directory == nullptr || backend.settings.size() > 1 || !fs::is_directory(*directory)) {
    throw InputError("expected {}:dir=FOLDER, with a folder that ulpgate export wrote; got '{}'",
                     outputs_backend, backend.text());
  }
  return export_as_backend([directory = *directory](const Graph& graph, const Values& inputs) {
    const fs::path folder = folder_of_run(directory, graph, inputs);
    if (fs::is_directory(folder)) return read_run(folder, graph, inputs);
    throw NotExported(
        "{} is not there: it was left behind, or the export is stale, having been made with other "
        "input files, options or another version of ulpgate",
        folder.string());
  });
}

}  // namespace ulpgate
