#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <thread>

#include "backends/model/faults.hpp"

namespace ulpgate::model {
namespace {

// The model's own tensors have no guard: straying from one would corrupt the heap, not fail a case.
bool is_guarded(const Storage& tensor) { return !tensor.owned; }

void read_byte(const volatile std::byte* address) {
  [[maybe_unused]] const std::byte value = *address;
}

void write_byte(volatile std::byte* address) { *address = std::byte{0}; }

}  // namespace

void misbehave_before(const Arithmetic& arithmetic, const Operands& operands) {
  if (arithmetic.has("crash")) std::raise(SIGSEGV);
  if (arithmetic.has("abort")) std::abort();
  if (arithmetic.has("error")) throw std::runtime_error("the simulated device was lost");
  while (arithmetic.has("hang")) std::this_thread::sleep_for(std::chrono::seconds(1));

  const Storage& dst = operands.outputs.at("dst");
  if (arithmetic.has("clears-gaps") || arithmetic.has("clears-dst-first")) {
    std::memset(dst.data, 0, dst.bytes());
  }
}

void misbehave_after(const Arithmetic& arithmetic, const Operands& operands) {
  const Storage& src =
      (operands.inputs.contains("src") ? operands.inputs.find("src") : operands.inputs.begin())
          ->second;
  if (is_guarded(src)) {
    if (arithmetic.has("reads-past-src")) read_byte(src.data + src.bytes());
    if (arithmetic.has("writes-into-src")) src.data[0] ^= std::byte{1};
  }
  const Storage& dst = operands.outputs.at("dst");
  if (is_guarded(dst)) {
    if (arithmetic.has("writes-past-dst")) write_byte(dst.data + dst.bytes());
    if (arithmetic.has("writes-before-dst")) write_byte(dst.data - 1);
  }
}

}  // namespace ulpgate::model
