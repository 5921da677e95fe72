#include <gmock/gmock.h>

#include "core/text.hpp"
#include "tests/support/command.hpp"

namespace ulpgate::test {
namespace {

using testing::HasSubstr;
using testing::Not;

Outcome probe(const std::string& options) {
  return run_shell(ulpgate_path() + " probe " + options);
}

// The table with a bar between its cells.
std::string cells_of(const std::string& page) {
  std::string text;
  for (const std::string& line : split(page, '\n')) {
    for (size_t at = 0; at < line.size(); at = line.find("  ", at)) {
      at = line.find_first_not_of(' ', at);
      if (at < line.size()) text += "|" + line.substr(at, line.find("  ", at) - at);
    }
    text += "|\n";
  }
  return text;
}

struct Setting {
  const char* settings;
  const char* type;
  const char* row;
};

constexpr Setting settings[] = {
    {"acc=f32", "f32", "|accumulator bits|24|24|\n|accumulator rounding|nearest|"},
    {"acc=bf16", "bf16", "|accumulator bits|8|24|DISAGREES|"},
    {"acc=f16", "f16", "|accumulator bits|11, in the range of f16|24|DISAGREES|"},
    {"acc=21", "f32", "|accumulator bits|21|24|DISAGREES|"},
    {"acc=30", "bf16", "|accumulator bits|30|24|\n"},
    {"acc=f64", "f32", "|accumulator bits|53|24|\n"},
    {"acc=f64", "f16", "|accumulator bits|more than 29|24|\n"},
    {"acc-rounding=truncate", "f32", "|accumulator rounding|truncate|nearest or truncate|\n"},
    {"operands=tf32", "f32", "|operand bits|11|24|DISAGREES|\n|accumulator bits|24|"},
    {"operands=21", "f32", "|operand bits|21|24|DISAGREES|"},
    {"operands=bf16", "f16", "|operand bits|8|11|DISAGREES|"},
    {"operands=f16", "bf16", "|operand bits|8, in the range of f16|8|DISAGREES|"},
    {"store=nearest", "bf16", "|store rounding|nearest|nearest|\n"},
    {"store=truncate", "bf16", "|store rounding|truncate|nearest|DISAGREES|"},
    {"store=ties-away", "f16", "|store rounding|ties-away|nearest|DISAGREES|"},
    {"flush=f32", "f32", "|subnormal inputs|flushed|kept or flushed|\n|subnormal results|flushed|"},
    {"flush=f32", "f16", "|subnormal inputs|kept|kept|\n|subnormal results|kept|"},
    {"flush=f16", "f16", "|subnormal inputs|flushed|kept|DISAGREES|"},
    {"fault=f16-results-flushed", "f16", "|kept|kept|\n|subnormal results|flushed|kept|DISAGREES|"},
    {"fault=nan-stored-as-inf", "bf16", "|NaN|inf|NaN|DISAGREES|"},
    {"fault=zeros-skipped", "f32", "|0 * infinity|0|NaN|DISAGREES|"},
    {"fault=store-saturates", "f16", "|overflow|65504|inf|DISAGREES|"},
    {"chunk=64", "f32", "|serial, in chunks of 64 that are added in a tree|"},
    {"order=serial", "bf16", "|order of summation|serial|"},
    {"order=reversed", "f32", "|serial, last term first|"},
    {"order=pairwise", "f16", "|pairwise|"},
    {"order=lanes", "f32", "|16 lanes|"},
    {"order=split-k:splits=7", "f32", "|serial, in chunks of 586 that are added in turn|"},
    {"order=compensated", "f32", "|serial, compensated|"},
    {"order=tensor-core", "f32", "|blocks of 8 terms at once|"},
    {"acc=14:order=tensor-core:promote=128", "f8_e4m3",
     "|accumulator bits|14|24|DISAGREES|\n|accumulator rounding|truncate|nearest or truncate|\n"
     "|promotion to f32|after 128 terms|"},
    {"acc=14:order=tensor-core", "f8_e5m2",
     "|DISAGREES|\n|accumulator rounding|truncate|nearest or truncate|\n|promotion to f32|none|"},
    {"acc=f32", "f8_e4m3", "|operand bits|4|4|\n|accumulator bits|24|24|\n"},
    {"fault=fp8-subnormals-flushed", "f8_e4m3", "|subnormal inputs|flushed|kept|DISAGREES|"},
};

TEST(Probe, RecoversTheSettingsOfTheModel) {
  for (const auto& [setting, type, row] : settings) {
    const Outcome outcome = probe(std::string("--backend=model:") + setting + " --dt=" + type);
    EXPECT_THAT(cells_of(outcome.out), HasSubstr(row)) << setting;
    const bool disagrees = std::string_view(row).contains("DISAGREES");
    EXPECT_EQ(outcome.status, disagrees ? 1 : 0) << outcome;
  }
}

TEST(Probe, FindsRealLibrariesWithinTheirContracts) {
  for (const std::string backend : {"onednn", "blas:lib=openblas"}) {
    if (!has_backend(split(backend, ':').front())) continue;
    const Outcome outcome = probe("--dt=f32 --backend=" + backend);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(cells_of(outcome.out), HasSubstr("|operand bits|24|24|\n|accumulator bits|24|24|"));
    EXPECT_THAT(outcome.out, Not(HasSubstr("not recognised")));
  }
}

TEST(Probe, OutlivesACrashAndAHang) {
  const Outcome outcome = probe(
      "--timeout=0.3 --dt=f32 --backend=model:fault=crash,model:fault=hang,model:fault=error");
  EXPECT_EQ(outcome.status, 1) << outcome;
  for (const char* code : {"(crash)", "(timeout)", "(backend-error)"})
    EXPECT_THAT(outcome.out, HasSubstr(code));
}

TEST(Probe, RefusesBadUsage) {
  for (const char* options : {"--backend=model --dt=s8", "--backend=model 3x3", "--backend=none"})
    EXPECT_EQ(probe(options).status, 2) << options;
}

}  // namespace
}  // namespace ulpgate::test
