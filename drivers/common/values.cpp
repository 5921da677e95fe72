#include "drivers/common/values.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ulpgate {

std::string parse_choice(std::string_view word, std::initializer_list<std::string_view> choices) {
  std::string lower = lowercase(word);
  if (std::ranges::contains(choices, lower)) return lower;
  const std::vector<std::string> names(choices.begin(), choices.end());
  throw InputError("expected one of {}, got '{}'", join(names, ", "), word);
}

std::string parse_flags(std::string_view letters, std::string_view known) {
  std::string flags(letters);
  for (char& c : flags) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  if (flags.find_first_not_of(known) != std::string::npos) {
    throw InputError("expected letters out of {}, got '{}'", known, letters);
  }
  return flags;
}

std::vector<std::string> split_entries(std::string_view text) {
  std::vector<std::string> entries;
  if (text.empty()) return entries;
  for (const std::string& piece : split(text, '+')) {
    // The plus of an exponent, as in clip:0:1e+06, starts no entry.
    const bool is_exponent = !entries.empty() && lowercase(entries.back()).ends_with('e') &&
                             piece.find_first_of("0123456789") == 0;
    if (is_exponent) {
      entries.back() += piece;
    } else {
      entries.push_back(piece);
    }
  }
  return entries;
}

int64_t parse_mask(std::string_view policy, size_t channel_axis) {
  const int64_t channels = int64_t{1} << channel_axis;
  const std::array<std::pair<std::string_view, int64_t>, 9> masks{
      {{"common", 0},
       {"per_tensor", -1},
       {"per_oc", channels},
       {"per_ocic", channels | channels / 2},
       {"per_dim_0", 1},
       {"per_dim_1", 2},
       {"per_dim_01", 3},
       {"per_dim_2", 4},
       {"per_dim_3", 8}}};
  const std::string word = lowercase(policy);
  for (const auto& [name, mask] : masks) {
    if (name == word) return mask;
  }
  if (word.find_first_not_of("0123456789") != std::string::npos) {
    throw InputError("expected a mask, common, per_oc, per_dim_N or per_tensor, got '{}'", policy);
  }
  return parse_integer(word);
}

Dims masked_dims(const Dims& dims, int64_t mask) {
  Dims masked = dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (((mask >> axis) & 1) == 0) masked[axis] = 1;
  }
  return masked;
}

}  // namespace ulpgate
