#include "harness/files/tensor_set.hpp"

#include <cctype>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/files/npy.hpp"
#include "harness/files/safetensors.hpp"
#include "harness/files/write_file.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {
namespace {

namespace fs = std::filesystem;

// File systems allow 255 bytes.
constexpr size_t max_name_bytes = 200;

std::string path_of(const fs::path& stem, TensorFormat format, const std::string& name) {
  return format == TensorFormat::npy ? (stem / (stored_name(name) + ".npy")).string()
                                     : stem.string() + ".safetensors";
}

std::string source_of(const fs::path& stem, TensorFormat format, const std::string& name) {
  return path_of(stem, format, name) + (format == TensorFormat::npy ? "" : ":" + stored_name(name));
}

}  // namespace

TensorFormat parse_tensor_format(std::string_view name) {
  if (lowercase(name) == "npy") return TensorFormat::npy;
  if (lowercase(name) == "safetensors") return TensorFormat::safetensors;
  throw InputError("expected the format npy or safetensors, got '{}'", name);
}

std::string stored_name(const std::string& name) {
  std::string encoded;
  for (const unsigned char c : name) {
    const bool is_plain = std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-' || c == '~';
    encoded += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  if (encoded.size() <= max_name_bytes) return encoded;
  return fmt::format("{}-{:016x}", encoded.substr(0, max_name_bytes), Random{}.fork(name).key);
}

std::vector<std::string> save_tensors(const fs::path& stem, TensorFormat format,
                                      std::span<const NamedView> tensors) {
  std::vector<std::string> sources;
  std::vector<NamedView> entries;
  for (const NamedView& tensor : tensors) {
    sources.push_back(source_of(stem, format, tensor.name));
    entries.push_back({stored_name(tensor.name), tensor.view});
    if (format != TensorFormat::npy) continue;
    write_file(sources.back(), [&](std::ostream& file) { write_npy(file, tensor.view); });
  }
  if (format == TensorFormat::safetensors) {
    write_file(path_of(stem, format, ""),
               [&](std::ostream& file) { write_safetensors(file, entries); });
  }
  return sources;
}

std::vector<std::string> find_tensor(const fs::path& stem, const std::string& name) {
  std::vector<std::string> sources;
  for (const TensorFormat format : {TensorFormat::npy, TensorFormat::safetensors}) {
    std::error_code error;
    if (fs::exists(path_of(stem, format, name), error))
      sources.push_back(source_of(stem, format, name));
  }
  return sources;
}

}  // namespace ulpgate
