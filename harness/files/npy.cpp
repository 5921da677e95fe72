#include "harness/files/npy.hpp"

#include <algorithm>
#include <array>
#include <istream>
#include <ostream>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ulpgate {
namespace {

using Kind = StoredType::Kind;

// ml_dtypes writes bfloat16 as V2, float8_e5m2 as f1, and all its other types as V1.
constexpr std::array<StoredType, 15> npy_types{{
    {"f8", 64, DType::f64},
    {"f4", 32, DType::f32},
    {"f2", 16, DType::f16},
    {"f1", 8, DType::f8_e5m2},
    {"V2", 16, DType::bf16},
    {"i4", 32, DType::s32},
    {"i1", 8, DType::s8},
    {"u1", 8, DType::u8},
    {"b1", 8, DType::boolean},
    {"V1", 8, DType::f64, Kind::untyped},
    {"i8", 64, DType::f64, Kind::signed_integer},
    {"i2", 16, DType::f64, Kind::signed_integer},
    {"u8", 64, DType::f64, Kind::unsigned_integer},
    {"u4", 32, DType::f64, Kind::unsigned_integer},
    {"u2", 16, DType::f64, Kind::unsigned_integer},
}};

const StoredType& type_of(std::string_view descr) {
  for (const StoredType& type : npy_types) {
    if (descr.size() == 3 && descr.ends_with(type.code)) return type;
  }
  throw InputError("expected floats of up to 64 bits, integers or booleans, got '{}'", descr);
}

// In the Python dict `text`, the value of `key`: what lies between `open` and any of `close`.
std::string_view field(std::string_view text, std::string_view key, std::string_view open,
                       std::string_view close) {
  const std::string label = fmt::format("'{}':{}", key, open);
  const size_t start = text.find(label);
  const size_t end = start == text.npos ? start : text.find_first_of(close, start + label.size());
  if (end == text.npos) throw InputError("the .npy header has no plain '{}'", key);
  return text.substr(start + label.size(), end - start - label.size());
}

}  // namespace

StoredTensor read_npy_header(std::istream& file) {
  file.ignore(npy_magic.size());
  const uint64_t version = read_little_endian(file, 2) & 255;
  if (version < 1 || version > 3) throw InputError("expected .npy version 1 to 3, got {}", version);
  const uint64_t length = read_little_endian(file, version == 1 ? 2 : 4);
  if (length > max_npy_header_bytes) {
    throw InputError("a .npy header has at most {} bytes, got {}", max_npy_header_bytes, length);
  }
  std::string text = read_header_bytes(file, length);
  std::erase(text, ' ');

  const std::string_view descr = field(text, "descr", "'", "'");
  StoredTensor tensor{.type = type_of(descr),
                      .offset = file.tellg(),
                      .is_column_major = parse_bool(field(text, "fortran_order", "", ",}")),
                      .is_big_endian = descr.starts_with('>')};
  for (const std::string& extent : split(field(text, "shape", "(", ")"), ',')) {
    if (!extent.empty()) tensor.shape.push_back(parse_integer(extent));
  }
  return tensor;
}

void write_npy(std::ostream& file, const View& view) {
  const DType dtype = widened_integer(view.dtype);
  // NumPy cannot load the f1 that ml_dtypes writes.
  const std::string_view code =
      is_byte_float(dtype) ? "V1" : std::ranges::find(npy_types, dtype, &StoredType::dtype)->code;
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({},), }}",
                                 info(dtype).bytes == 1 ? '|' : '<', code, join(view.dims, ", "));
  // The data starts at a multiple of 64 bytes.
  const int64_t prefix = npy_magic.size() + 4;
  text.resize(round_up(prefix + std::ssize(text) + 1, 64) - prefix, ' ');
  text.back() = '\n';
  file << npy_magic << '\1' << '\0';
  write_little_endian(file, text.size(), 2);
  const std::vector<std::byte> data = row_major_bytes(view, dtype);
  (file << text).write(reinterpret_cast<const char*>(data.data()), std::ssize(data));
}

}  // namespace ulpgate
