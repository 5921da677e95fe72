#pragma once

#include <string>
#include <string_view>

#include "harness/result.hpp"

namespace ulpgate {

constexpr int64_t result_format_version = 1;

// One line of --json, without its newline. Infinities and NaN, which JSON lacks, are the strings
// "inf", "-inf" and "nan". Bytes that are not UTF-8 become U+FFFD.
std::string to_json(const Result& result);

// Whether `text` starts as such a line does, or is what a killed run left of that start.
bool starts_as_result(std::string_view text);

// Throws InputError for anything but such a line. Fields that it does not know are passed over.
Result result_from_json(std::string_view text);

}  // namespace ulpgate
