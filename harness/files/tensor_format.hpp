#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ulpgate {

enum class TensorFormat : uint8_t { npy, safetensors };

// Throws InputError.
TensorFormat parse_tensor_format(std::string_view name);

struct DumpOptions {
  std::string directory;                    // For the tensors of each failure; empty for nowhere
  TensorFormat format = TensorFormat::npy;  // Of every tensor that is saved
};

}  // namespace ulpgate
