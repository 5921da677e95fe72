#pragma once

#include <iosfwd>
#include <span>
#include <string>

#include "harness/files/stored_tensor.hpp"

// The safetensors format: the length of a JSON header, that header, and the data of many tensors.
namespace ulpgate {

// An empty `name` stands for a file's only tensor. Throws InputError.
StoredTensor read_safetensors_header(std::istream& file, const std::string& name);

// A 4-bit float is saved as f32 unless it is e2m1 and its rows fill whole bytes.
void write_safetensors(std::ostream& file, std::span<const NamedView> tensors);

}  // namespace ulpgate
