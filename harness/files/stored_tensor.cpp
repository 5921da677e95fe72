#include "harness/files/stored_tensor.hpp"

#include <istream>
#include <ostream>

#include "core/error.hpp"

namespace ulpgate {

int64_t StoredTensor::bytes() const {
  Dims nonzero = shape;
  std::erase(nonzero, 0);
  if (!nonzero.empty()) check_dims(nonzero);
  return ceil_div(element_count(shape) * type.bits, 8);
}

std::string read_header_bytes(std::istream& file, size_t count) {
  std::string bytes(count, '\0');
  if (!file.read(bytes.data(), static_cast<std::streamsize>(count))) {
    throw InputError("the file ends within the header");
  }
  return bytes;
}

uint64_t read_little_endian(std::istream& file, size_t bytes) {
  const std::string text = read_header_bytes(file, bytes);
  uint64_t number = 0;
  for (auto byte = text.rbegin(); byte != text.rend(); ++byte) {
    number = number << 8 | static_cast<unsigned char>(*byte);
  }
  return number;
}

void write_little_endian(std::ostream& file, uint64_t number, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) file.put(static_cast<char>(number >> 8 * i));
}

std::vector<std::byte> row_major_bytes(const View& view, DType dtype) {
  std::vector<std::byte> data(view.count() * info(dtype).bytes);
  if (!data.empty()) copy(view, {dtype, view.dims, row_major_strides(view.dims), data.data()});
  return data;
}

DType widened_integer(DType dtype) {
  return dtype == DType::s4 ? DType::s8 : dtype == DType::u4 ? DType::u8 : dtype;
}

}  // namespace ulpgate
