#include "harness/files/safetensors.hpp"

#include <algorithm>
#include <array>
#include <istream>
#include <ostream>

#include "core/text.hpp"
#include "harness/files/json_file.hpp"
#include "harness/memory/placement.hpp"

namespace ulpgate {
namespace {

using Kind = StoredType::Kind;

constexpr size_t length_bytes = 8;
constexpr size_t names_shown = 8;

constexpr std::array<StoredType, 17> safetensors_types{{
    {"F64", 64, DType::f64},
    {"F32", 32, DType::f32},
    {"F16", 16, DType::f16},
    {"BF16", 16, DType::bf16},
    {"F8_E4M3", 8, DType::f8_e4m3},
    {"F8_E5M2", 8, DType::f8_e5m2},
    {"F8_E8M0", 8, DType::e8m0},
    {"F4", 4, DType::f4_e2m1},
    {"I32", 32, DType::s32},
    {"I8", 8, DType::s8},
    {"U8", 8, DType::u8},
    {"BOOL", 8, DType::boolean},
    {"I64", 64, DType::f64, Kind::signed_integer},
    {"I16", 16, DType::f64, Kind::signed_integer},
    {"U64", 64, DType::f64, Kind::unsigned_integer},
    {"U32", 32, DType::f64, Kind::unsigned_integer},
    {"U16", 16, DType::f64, Kind::unsigned_integer},
}};

const StoredType& type_of(const std::string& code) {
  const auto* found = std::ranges::find(safetensors_types, code, &StoredType::code);
  if (found == safetensors_types.end()) throw InputError("ulpgate has no type {}", code);
  return *found;
}

// The names that share the longest start or end with `wanted`.
std::string nearest_names(const std::vector<Json>& entries, const std::string& wanted) {
  const auto likeness = [&](const Json* entry) {
    const std::string& key = entry->key;
    return (std::ranges::mismatch(key, wanted).in1 - key.begin()) +
           (std::mismatch(key.rbegin(), key.rend(), wanted.rbegin(), wanted.rend()).first -
            key.rbegin());
  };
  std::vector<const Json*> ranked;
  for (const Json& entry : entries) ranked.push_back(&entry);
  std::ranges::stable_sort(ranked, std::greater(), likeness);
  ranked.resize(std::min(ranked.size(), names_shown));
  std::vector<std::string> names;
  for (const Json* entry : ranked) names.push_back(json_string(entry->key));
  if (names.size() < entries.size()) names.emplace_back("...");
  return join(names, ", ");
}

const Json& entry_of(const Json& header, const std::string& name) {
  const std::vector<Json>& entries = header.members();
  if (entries.empty()) throw InputError("the file holds no tensor");
  if (name.empty() && entries.size() == 1) return entries.front();
  if (const Json* entry = header.find(name)) return *entry;
  throw InputError("{}; the file has {}: {}",
                   name.empty() ? "expected FILE.safetensors:NAME" : "no tensor has this name",
                   entries.size(), nearest_names(entries, name));
}

const StoredType& saved_type(const View& view) {
  const bool can_pack = view.dtype == DType::f4_e2m1 && view.dims.back() % 2 == 0;
  const DType widened = widened_integer(view.dtype);
  const DType dtype = is_packed(widened) && !can_pack ? DType::f32 : widened;
  return *std::ranges::find(safetensors_types, dtype, &StoredType::dtype);
}

void write_data(std::ostream& file, const View& view) {
  const StoredType& type = saved_type(view);
  std::vector<std::byte> data = row_major_bytes(view, type.dtype);
  if (type.bits == 4) {
    std::vector<std::byte> packed(data.size() / 2);
    pack_halves(data.data(), 2 * std::ssize(packed), packed.data());
    data = std::move(packed);
  }
  file.write(reinterpret_cast<const char*>(data.data()), std::ssize(data));
}

}  // namespace

StoredTensor read_safetensors_header(std::istream& file, const std::string& name) {
  const uint64_t length = read_little_endian(file, length_bytes);
  if (length > max_json_bytes) {
    throw InputError("a safetensors header has at most {} MiB, got {} bytes", max_json_bytes >> 20,
                     length);
  }
  Json header = parse_json(read_header_bytes(file, length), "header");
  std::erase_if(header.children, [](const Json& entry) { return entry.key == "__metadata__"; });
  const Json& entry = entry_of(header, name);
  StoredTensor tensor{type_of(entry.at("dtype").string()), entry.at("shape").integers()};
  const Dims range = entry.at("data_offsets").integers();
  constexpr int64_t max_offset = int64_t{1} << 60;
  if (range.size() != 2 || range[0] < 0 || range[0] > max_offset ||
      range[1] != range[0] + tensor.bytes()) {
    throw InputError("expected data_offsets {} bytes apart, got [{}]", tensor.bytes(),
                     join(range, ", "));
  }
  tensor.offset = static_cast<int64_t>(length_bytes + length) + range[0];
  return tensor;
}

void write_safetensors(std::ostream& file, std::span<const NamedView> tensors) {
  // With the widest first, every tensor is aligned for a reader that maps the file.
  std::vector<NamedView> ordered(tensors.begin(), tensors.end());
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const NamedView& tensor) { return saved_type(tensor.view).bits; });
  std::vector<std::string> entries;
  int64_t offset = 0;
  for (const auto& [name, view] : ordered) {
    const StoredTensor stored{saved_type(view), view.dims};
    entries.push_back(fmt::format(R"({}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                                  json_string(name), stored.type.code, join(view.dims, ","), offset,
                                  offset + stored.bytes()));
    offset += stored.bytes();
  }
  std::string header = "{" + join(entries, ",") + "}";
  header.resize(round_up(std::ssize(header), length_bytes), ' ');
  write_little_endian(file, header.size(), length_bytes);
  file << header;
  for (const NamedView& tensor : ordered) write_data(file, tensor.view);
}

}  // namespace ulpgate
