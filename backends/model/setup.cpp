#include "backends/model/setup.hpp"

#include <algorithm>
#include <vector>

#include "core/error.hpp"
#include "core/naming.hpp"

namespace ulpgate::model {
namespace {

using Text = const std::string&;

// `names` are in the order of the enumerators.
template <class Choice>
void choose(Choice& choice, Text value, const std::vector<std::string>& names) {
  const auto found = std::find(names.begin(), names.end(), lowercase(value));
  if (found == names.end()) throw InputError("expected {}, got '{}'", join(names, ", "), value);
  choice = static_cast<Choice>(found - names.begin());
}

int64_t parse_count(Text value, int64_t most = int64_t{1} << 40) {
  const int64_t count = parse_integer(value);
  if (count < 1 || count > most) throw InputError("expected 1 to {}, got '{}'", most, value);
  return count;
}

Format parse_format(Text value) {
  const std::string name = lowercase(value);
  if (name == "tf32") return Format::with_bits(11);
  for (const DType dtype : {DType::f32, DType::bf16, DType::f16, DType::f64}) {
    if (name == to_string(dtype)) return Format::of(dtype);
  }
  for (int bits = 2; bits <= 52; ++bits) {
    if (name == std::to_string(bits)) return Format::with_bits(bits);
  }
  throw InputError("expected f32, tf32, bf16, f16, f64 or 2 to 52 bits, got '{}'", value);
}

void set_accumulator(Setup& setup, Text value) {
  Format& accumulator = setup.arithmetic.summation.accumulator;
  const Rounding rounding = accumulator.rounding;
  accumulator = parse_format(value);
  accumulator.rounding = rounding;
}

void set_all(Setup& setup, const Settings& settings);

void set_fault(Setup& setup, Text value) {
  std::vector<std::string> names;
  for (size_t index = 0; index < std::size(zoo); ++index) {
    const Specimen& specimen = zoo[index];
    if (!specimen.is_faulty() && specimen.settings != planted) continue;
    names.emplace_back(specimen.name);
    if (specimen.name != lowercase(value)) continue;
    if (specimen.settings != planted) return set_all(setup, parse_settings(specimen.settings));
    if (setup.arithmetic.fault) throw InputError("expected one planted fault, got a second");
    setup.arithmetic.fault = index;
    setup.fused_kernels = setup.fused_kernels || specimen.is_fused();
    return;
  }
  throw InputError("expected {}, got '{}'", join(names, ", "), value);
}

struct Key {
  std::string_view name;
  void (*set)(Setup& setup, Text value);
};

// clang-format off
constexpr Key key_table[] = {
    {"acc", set_accumulator},
    {"acc-rounding", [](Setup& s, Text v) {
       choose(s.arithmetic.summation.accumulator.rounding, v, {"nearest", "truncate"}); }},
    {"order", [](Setup& s, Text v) {
       choose(s.arithmetic.summation.order, v, {"chunks", "serial", "reversed", "pairwise", "lanes",
                                                "split-k", "compensated", "tensor-core", "atomic"}); }},
    {"chunk", [](Setup& s, Text v) { s.arithmetic.summation.chunk = parse_count(v); }},
    {"splits", [](Setup& s, Text v) { s.arithmetic.summation.splits = parse_count(v); }},
    {"promote", [](Setup& s, Text v) { s.arithmetic.summation.promote = parse_count(v); }},
    {"operands", [](Setup& s, Text v) { s.arithmetic.operands = parse_format(v); }},
    {"store", [](Setup& s, Text v) {
       choose(s.arithmetic.store, v, {"nearest", "truncate", "ties-away"}); }},
    {"div", [](Setup& s, Text v) { choose(s.arithmetic.division, v, {"true", "reciprocal"}); }},
    {"mean", [](Setup& s, Text v) {
       choose(s.arithmetic.mean, v, {"divide", "prescale", "welford"}); }},
    {"variance", [](Setup& s, Text v) {
       choose(s.arithmetic.variance, v, {"two-pass", "welford", "one-pass"}); }},
    {"norm", [](Setup& s, Text v) { choose(s.arithmetic.norm, v, {"divide", "rsqrt", "affine"}); }},
    {"softmax", [](Setup& s, Text v) {
       choose(s.arithmetic.softmax, v, {"three-pass", "online"}); }},
    {"functions", [](Setup& s, Text v) {
       choose(s.arithmetic.functions_in_f64, v, {"f32", "f64"}); }},
    {"flush", [](Setup& s, Text v) {
       choose(s.arithmetic.flush, v, {"none", "f32", "f16", "all"}); }},
    {"scales", [](Setup& s, Text v) {
       choose(s.arithmetic.dequantizes_first, v, {"last", "first"}); }},
    {"compensate", [](Setup& s, Text v) {
       choose(s.arithmetic.compensation, v, {"integers", "none", "all"}); }},
    {"quantize", [](Setup& s, Text v) {
       choose(s.arithmetic.rounds_before_shift, v, {"shift-first", "round-first"}); }},
    {"fp8-overflow", [](Setup& s, Text v) {
       choose(s.arithmetic.fp8_overflows, v, {"saturate", "nonfinite"}); }},
    {"fuse", [](Setup& s, Text v) { s.arithmetic.fuse = parse_bool(v); }},
    {"fused-kernels", [](Setup& s, Text v) { s.fused_kernels = parse_bool(v); }},
    {"kv-block", [](Setup& s, Text v) { s.arithmetic.flash.block = parse_count(v); }},
    {"kv-splits", [](Setup& s, Text v) { s.arithmetic.flash.splits = parse_count(v); }},
    {"kv-order", [](Setup& s, Text v) {
       choose(s.arithmetic.flash.is_reversed, v, {"forward", "reversed"}); }},
    {"kv-divide", [](Setup& s, Text v) {
       choose(s.arithmetic.flash.divides_each_block, v, {"last", "each-block"}); }},
    {"kv-exp", [](Setup& s, Text v) { choose(s.arithmetic.flash.uses_exp2, v, {"exp", "exp2"}); }},
    {"kv-weights", [](Setup& s, Text v) {
       choose(s.arithmetic.flash.rounds_weights, v, {"f32", "rounded"}); }},
    {"residual", [](Setup& s, Text v) {
       choose(s.arithmetic.rereads_residual, v, {"f32", "rounded"}); }},
    {"loss", [](Setup& s, Text v) { choose(s.arithmetic.loss_from_lse, v, {"shifted", "lse"}); }},
    {"whole", [](Setup& s, Text v) { s.whole = parse_bool(v); }},
    {"threads", [](Setup& s, Text v) { s.threads = static_cast<int>(parse_count(v, 1024)); }},
    {"fault", set_fault},
    {"every", [](Setup& s, Text v) { s.every = parse_count(v); }},
    {"size", [](Setup& s, Text v) { s.size = parse_count(v); }},
    {"node", [](Setup& s, Text v) { s.node = v; }},
};
// clang-format on

void set_all(Setup& setup, const Settings& settings) {
  for (const auto& [name, value] : settings) {
    const Key* key = std::ranges::find(key_table, name, &Key::name);
    if (key == std::end(key_table)) {
      throw InputError("unknown setting '{}'; expected {}", name, Setup::keys());
    }
    naming(fmt::format("setting '{}'", name), [&, &text = value] { key->set(setup, text); });
  }
}

}  // namespace

Setup Setup::parse(const Settings& settings) {
  Setup setup;
  set_all(setup, settings);
  if (!setup.arithmetic.fault && (setup.every != 1 || setup.size != 0)) {
    throw InputError("'every' and 'size' say when a planted fault strikes, but got no such fault");
  }
  return setup;
}

std::string Setup::keys() {
  std::vector<std::string> names;
  for (const Key& key : key_table) names.emplace_back(key.name);
  return join(names, ", ");
}

}  // namespace ulpgate::model
