#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "core/view.hpp"

// What the tensor formats share. Each function throws InputError.
namespace ulpgate {

struct StoredType {
  // The integers are those that are no DType. NumPy stores the types of ml_dtypes as `untyped`.
  enum class Kind : uint8_t { known, signed_integer, unsigned_integer, untyped };

  std::string_view code;  // As its format spells it
  int bits = 0;
  DType dtype = DType::f64;  // What it is read into
  Kind kind = Kind::known;
};

// What a file's header says about one tensor.
struct StoredTensor {
  StoredType type;
  Dims shape;
  int64_t offset = 0;  // Of its data in the file
  bool is_column_major = false;
  bool is_big_endian = false;

  // Checks the shape against the limits first.
  int64_t bytes() const;
};

struct NamedView {
  std::string name;
  View view;
};

// The next `count` bytes of a header.
std::string read_header_bytes(std::istream& file, size_t count);
uint64_t read_little_endian(std::istream& file, size_t bytes);
void write_little_endian(std::ostream& file, uint64_t number, size_t bytes);

// The elements in row-major order, converted to `dtype`.
std::vector<std::byte> row_major_bytes(const View& view, DType dtype);

// No format has 4-bit integers, so they are saved as 8-bit ones.
DType widened_integer(DType dtype);

}  // namespace ulpgate
