#include "cli/gate/sources.hpp"

#include <filesystem>
#include <fstream>

#include "core/text.hpp"
#include "harness/files/tensor_file.hpp"
#include "harness/files/tensor_source.hpp"
#include "harness/run/offline.hpp"
#include "harness/run/plugin_path.hpp"

namespace ulpgate {

namespace fs = std::filesystem;

void Sources::add_file(const std::string& path) {
  if (std::error_code error; !files_.contains(path) && fs::is_regular_file(path, error))
    files_.insert(path);
}

void Sources::add_backend(const std::string& backend) {
  const Spec spec = Spec::parse(backend);
  add_file(spec.name);
  add_file(installed_folder("lib") / (spec.name + ".so"));
  for (const auto& [key, value] : spec.settings) {
    add_file(value);
    if (spec.name != outputs_backend) continue;
    // What the hardware answered lies in the folders of the export's runs.
    std::error_code error;
    for (fs::recursive_directory_iterator entry(value, error), end; entry != end; ++entry) {
      if (entry.depth() > 0 &&
          !entry->path().lexically_relative(value).string().contains("/inputs"))
        add_file(entry->path());
    }
  }
}

void Sources::add_tensors(const Graph& graph) {
  for (const Tensor& tensor : graph.tensors) {
    if (!tensor.file.empty()) tensors_.try_emplace(tensor.file, tensor.dims);
  }
}

std::vector<std::string> Sources::paths() const {
  std::vector<std::string> all(files_.begin(), files_.end());
  for (const auto& [source, dims] : tensors_) all.push_back(TensorSource::parse(source).path);
  return all;
}

std::string Sources::digest() const {
  if (files_.empty() && tensors_.empty()) return "";
  ContentDigest digest;
  for (const std::string& path : files_) {
    std::ifstream file(path, std::ios::binary);
    digest.add(file);
  }
  for (const auto& [source, dims] : tensors_) digest_tensor_file(source, dims, digest);
  return fmt::format("{:016x}", digest.value);
}

}  // namespace ulpgate
