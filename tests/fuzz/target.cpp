#include "tests/fuzz/target.hpp"

#include <cstdint>
#include <cstdlib>

#include "core/error.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::fuzz {

std::string scratch_file(std::string_view name, std::string_view contents) {
  static const test::TempDir folder;
  return folder.write(name, contents);
}

void require(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::print(stderr, "This does not hold: {}\n", claim);
  std::abort();
}

}  // namespace ulpgate::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    ulpgate::fuzz::run_target({reinterpret_cast<const char*>(data), size});
  } catch (const ulpgate::InputError&) {
  } catch (const ulpgate::Unsupported&) {
  }
  return 0;
}
