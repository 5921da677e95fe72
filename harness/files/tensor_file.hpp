#pragma once

#include <string>

#include "core/dims.hpp"
#include "core/view.hpp"
#include "harness/files/content_digest.hpp"

// Reads tensors from .npy and safetensors files. `source` is the text of a TensorSource. Each
// function throws InputError, naming the file.
namespace ulpgate {

// Reads the header only. A tensor fits if its shape is `dims`, extents of 1 aside.
void check_tensor_file(const std::string& source, const Dims& dims);

// Adds the one tensor, however many the file has.
void digest_tensor_file(const std::string& source, const Dims& dims, ContentDigest& digest);

struct Loaded {
  int64_t changed = 0;  // Values that the view's type cannot hold
  std::string note;     // What the user must be told about the conversion, if anything
};

// Rounds to the view's type. Of a file with many tensors, only the one is read.
Loaded load_tensor_file(const std::string& source, const View& into);

}  // namespace ulpgate
