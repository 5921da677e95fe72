#include "harness/files/tensor_file.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <vector>

#include "core/error.hpp"
#include "core/float_math.hpp"
#include "core/naming.hpp"
#include "core/parallel.hpp"
#include "harness/files/npy.hpp"
#include "harness/files/safetensors.hpp"
#include "harness/files/tensor_source.hpp"
#include "harness/memory/placement.hpp"

namespace ulpgate {
namespace {

using Bytes = std::vector<std::byte>;
using Kind = StoredType::Kind;

Dims without_ones(Dims dims) {
  std::erase(dims, 1);
  return dims;
}

Dims with_last_two_swapped(Dims values) {
  if (values.size() > 1) std::swap(values.back(), values[values.size() - 2]);
  return values;
}

Dims column_major_strides(const Dims& dims) {
  const Dims strides = row_major_strides({dims.rbegin(), dims.rend()});
  return {strides.rbegin(), strides.rend()};
}

// The contents tell the format, since a download cache keeps files without their extensions.
StoredTensor read_header(std::ifstream& file, const std::string& name) {
  std::string start(9, '\0');
  file.read(start.data(), std::ssize(start));
  if (!file && !file.eof()) throw InputError("cannot be read: {}", std::strerror(errno));
  file.clear();
  file.seekg(0);
  if (start.starts_with(npy_magic) && name.empty()) return read_npy_header(file);
  if (start.back() == '{') return read_safetensors_header(file, name);
  throw InputError("expected a {}safetensors file{}", name.empty() ? ".npy file or a " : "",
                   start.starts_with("PK") ? ", got a zip archive such as .npz or .pt" : "");
}

Bytes unpacked_nibbles(const Bytes& packed) {
  Bytes codes(2 * packed.size());
  unpack_halves(packed.data(), std::ssize(codes), codes.data());
  return codes;
}

Bytes integers_as_f64(const Bytes& data, const StoredType& type) {
  const size_t size = type.bits / 8;
  Bytes values(data.size() / size * sizeof(double));
  for (size_t i = 0; i < data.size() / size; ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, &data[i * size], size);
    const int spare = 64 - type.bits;
    const long double integer = type.kind == Kind::signed_integer
                                    ? static_cast<long double>(int64_t(bits << spare) >> spare)
                                    : static_cast<long double>(bits);
    const auto value = static_cast<double>(integer);
    if (value != integer) throw InputError("{:.0f} has more bits than any of the types", integer);
    std::memcpy(&values[i * sizeof value], &value, sizeof value);
  }
  return values;
}

// A View has no use for bits beside a code, so they show a file of another type.
void check_codes(const Bytes& codes, DType dtype) {
  const int bits = dtype == DType::boolean ? 1 : info(dtype).bits;
  if (bits >= 8) return;
  const auto stray = std::ranges::find_if(codes, [=](std::byte b) { return int(b) >> bits != 0; });
  if (stray != codes.end())
    throw InputError("the byte {:#04x} is no {}", int(*stray), to_string(dtype));
}

Loaded describe_rounding(const View& from, const View& into) {
  const DTypeInfo& type = info(into.dtype);
  const View before = from.coalesced();
  const View after = into.coalesced();
  std::atomic<int64_t> changed = 0;
  std::atomic<int64_t> outside = 0;
  constexpr int64_t strip = 1024;
  parallel_pieces(into.count(), strip, [&](int64_t first, int64_t count) {
    double was[strip];
    double is[strip];
    before.read(first, count, was);
    after.read(first, count, is);
    int64_t differing = 0;
    for (int64_t i = 0; i < count; ++i) {
      if (is_same(was[i], is[i])) continue;
      ++differing;
      if (!(was[i] >= type.lowest && was[i] <= type.max)) ++outside;
    }
    changed += differing;
  });
  if (changed == 0) return {};
  std::string note =
      fmt::format("{} of {} values were rounded to {}", changed.load(), into.count(), type.name);
  if (outside > 0) note += fmt::format(", {} of them from outside its range", outside.load());
  return {changed, note};
}

// An open file whose tensor is known to be all there, and to fit.
class TensorReader {
 public:
  TensorReader(const std::string& text, const Dims& dims)
      : source_(TensorSource::parse(text)),
        file_(source_.path, std::ios::binary),
        stored_(read_header(file_, source_.name)) {
    const int64_t present = int64_t{file_.seekg(0, std::ios::end).tellg()} - stored_.offset;
    if (present < stored_.bytes()) {
      throw InputError("expected {} bytes of data, got {}", stored_.bytes(),
                       std::max<int64_t>(present, 0));
    }
    if (stored_.shape.empty()) stored_.shape = {1};
    if (source_.as && !source_.is_packed && info(*source_.as).bytes * 8 != stored_.type.bits) {
      throw InputError(":as={} needs elements of {} bits, got {}", to_string(*source_.as),
                       info(*source_.as).bytes * 8, stored_.type.bits);
    }
    check_shape(dims);
  }

  void add_to(ContentDigest& digest) {
    digest.add(fmt::format("{} {} {} {}", stored_.type.code, to_string(stored_.shape),
                           stored_.is_column_major, stored_.is_big_endian));
    digest.add(file_.seekg(stored_.offset), stored_.bytes());
  }

  Loaded load(const View& into) {
    if (into.count() == 0) return {};
    const bool is_guessed = stored_.type.kind == Kind::untyped && !source_.as;
    if (is_guessed && !is_byte_float(into.dtype) && !is_packed(into.dtype)) {
      throw InputError("its bytes have no type; name theirs, as in :as=f8_e4m3");
    }
    const DType dtype = source_.as.value_or(is_guessed ? into.dtype : stored_.type.dtype);
    Bytes data = read_elements(dtype);
    View from{dtype, stored_.shape,
              (stored_.is_column_major ? column_major_strides : row_major_strides)(stored_.shape),
              data.data()};
    const auto reshape = [&](const Dims& dims) {
      if (from.coalesced().strides != Dims{1}) data = row_major_bytes(from, dtype);
      from = {dtype, dims, row_major_strides(dims), data.data()};
    };
    if (source_.is_packed) {
      for (int64_t& stride : from.strides) stride *= codes_per_element();
      from.dims.push_back(codes_per_element());
      from.strides.push_back(1);
      reshape(unpacked_shape());
    }
    if (source_.transposes) from = from.permuted(with_last_two_swapped(all_axes(from.dims.size())));
    if (from.dims != into.dims) reshape(into.dims);
    copy(from, into);
    if (is_guessed) return {0, fmt::format("untyped bytes were read as {}", to_string(dtype))};
    return dtype == into.dtype ? Loaded() : describe_rounding(from, into);
  }

 private:
  int64_t codes_per_element() const { return source_.is_packed ? stored_.type.bits / 4 : 1; }

  Dims unpacked_shape() const {
    Dims shape = stored_.shape;
    shape.back() *= codes_per_element();
    return shape;
  }

  void check_shape(const Dims& dims) const {
    const Dims shape =
        source_.transposes ? with_last_two_swapped(unpacked_shape()) : unpacked_shape();
    const bool has_count = element_count(shape) == element_count(dims);
    if (source_.reshapes ? has_count : without_ones(shape) == without_ones(dims)) return;
    std::string hint = has_count ? "; :reshape takes the elements in row-major order" : "";
    if (without_ones(with_last_two_swapped(shape)) == without_ones(dims)) {
      hint = fmt::format("; it fits {} :transpose", source_.transposes ? "without" : "with");
    }
    throw InputError("expected shape {}, got {}{}", to_string(dims), to_string(shape), hint);
  }

  // In the file's order, as a View of `dtype` has them.
  Bytes read_elements(DType dtype) {
    Bytes data(stored_.bytes());
    if (!file_.seekg(stored_.offset).read(reinterpret_cast<char*>(data.data()), std::ssize(data))) {
      throw InputError("cannot be read: {}", std::strerror(errno));
    }
    const StoredType& type = stored_.type;
    const int size = type.bits / 8;
    for (auto at = data.begin(); stored_.is_big_endian && at != data.end(); at += size) {
      std::reverse(at, at + size);
    }
    if (source_.is_packed || type.bits == 4) return unpacked_nibbles(data);
    const bool is_integer = type.kind != Kind::known && type.kind != Kind::untyped;
    if (is_integer && !source_.as) return integers_as_f64(data, type);
    check_codes(data, dtype);
    return data;
  }

  TensorSource source_;
  std::ifstream file_;
  StoredTensor stored_;
};

}  // namespace

void check_tensor_file(const std::string& source, const Dims& dims) {
  naming(source, [&] { const TensorReader reader(source, dims); });
}

void digest_tensor_file(const std::string& source, const Dims& dims, ContentDigest& digest) {
  naming(source, [&] { TensorReader(source, dims).add_to(digest); });
}

Loaded load_tensor_file(const std::string& source, const View& into) {
  return naming(source, [&] { return TensorReader(source, into.dims).load(into); });
}

}  // namespace ulpgate
