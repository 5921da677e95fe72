#include "harness/files/tensor_source.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

namespace ulpgate {
namespace {

// False if `word` is no option.
bool take_option(const std::string& word, TensorSource& source) {
  if (word == "transpose") return source.transposes = true;
  if (word == "reshape") return source.reshapes = true;
  if (!word.starts_with("as=") && !word.starts_with("packed=")) return false;
  if (source.as) throw InputError("expected one of :as= and :packed=, once");
  try {
    source.as = parse_dtype(word.substr(word.find('=') + 1));
  } catch (const Unsupported& error) {
    throw InputError(":{}: {}", word, error.what());
  }
  source.is_packed = word.starts_with("packed=");
  if (source.is_packed && !is_packed(*source.as)) {
    throw InputError(":packed= is for a 4-bit type, got {}", to_string(*source.as));
  }
  return true;
}

}  // namespace

// Paths and tensors' names may hold colons, so the options are taken from the end.
TensorSource TensorSource::parse(std::string_view text) {
  TensorSource source;
  std::string rest = lowercase(text);
  for (size_t colon = rest.rfind(':'); colon != rest.npos; colon = rest.rfind(':')) {
    if (!take_option(rest.substr(colon + 1), source)) break;
    rest.resize(colon);
  }
  size_t end = rest.size();
  constexpr std::string_view named = ".safetensors:";
  if (const size_t found = rest.rfind(named); found != rest.npos) {
    end = found + named.size() - 1;
    source.name = text.substr(end + 1, rest.size() - end - 1);
  } else if (const size_t npy = rest.rfind(".npy:");
             npy != rest.npos && rest.find('/', npy) == rest.npos && !rest.ends_with(".npy")) {
    throw InputError("expected :transpose, :reshape, :as=TYPE or :packed=TYPE, got '{}'",
                     text.substr(npy + 4));
  }
  source.path = text.substr(0, end);
  source.suffix = text.substr(end);
  return source;
}

}  // namespace ulpgate
