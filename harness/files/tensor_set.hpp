#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "harness/files/stored_tensor.hpp"
#include "harness/files/tensor_format.hpp"

// Named tensors on disk: a folder STEM of .npy files, or the one file STEM.safetensors. A name is
// percent-encoded, as in a URL. Each function throws InputError.
namespace ulpgate {

// Keeps every value. Returns the source of each, for load_tensor_file.
std::vector<std::string> save_tensors(const std::filesystem::path& stem, TensorFormat format,
                                      std::span<const NamedView> tensors);

// The source of a tensor in each format of which `stem` has a file for it.
std::vector<std::string> find_tensor(const std::filesystem::path& stem, const std::string& name);

// How a file or a safetensors entry is named for a tensor.
std::string stored_name(const std::string& name);

}  // namespace ulpgate
