#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "drivers/driver.hpp"
#include "drivers/grammar/files.hpp"
#include "drivers/grammar/general_options.hpp"

namespace ulpgate {

constexpr size_t max_batch_depth = 32;
constexpr size_t max_batch_reads = 100'000;

// A descriptor, with the options that hold where it stands.
struct Selection {
  const Driver* driver = nullptr;
  std::vector<std::vector<std::string>> lists;  // For each of the driver's options; "" is default
  GeneralValues general;
  std::string descriptor;  // Or the path of the driver's file
  std::string label;       // The name after the descriptor, or the file's name for a repro
};

// Reads arguments, and the batch files that they name, and visits each descriptor in turn.
// Throws InputError with the file and line, also for an InputError that `visit` throws. It is a
// UsageError if no file can be at fault.
void read_arguments(std::span<const std::string> arguments, BatchTexts& texts,
                    const std::function<void(const Selection&)>& visit);

}  // namespace ulpgate
