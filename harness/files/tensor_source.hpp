#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/dtype.hpp"

namespace ulpgate {

// "PATH[:NAME][:as=TYPE][:packed=TYPE][:transpose][:reshape]": a tensor in a file, and how to read
// it. This is the text of Tensor::file.
struct TensorSource {
  std::string path;
  std::string suffix;  // All that follows the path, as it was written

  std::string name;         // Among those of a safetensors file
  std::optional<DType> as;  // The type of the stored bits, whatever the file says
  bool is_packed = false;   // Each byte holds two elements of that type, along the last axis
  bool transposes = false;  // The last two axes change places
  bool reshapes = false;    // Any shape with as many elements will do

  // Throws InputError.
  static TensorSource parse(std::string_view text);
};

}  // namespace ulpgate
