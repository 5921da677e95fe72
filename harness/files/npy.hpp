#pragma once

#include <iosfwd>
#include <string_view>

#include "harness/files/stored_tensor.hpp"

// NumPy's .npy format.
namespace ulpgate {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr size_t max_npy_header_bytes = 65535;

// `file` starts with the magic. Throws InputError.
StoredTensor read_npy_header(std::istream& file);

// A float that NumPy lacks is saved as untyped bytes, which `array.view(ml_dtypes.NAME)` reads.
void write_npy(std::ostream& file, const View& view);

}  // namespace ulpgate
