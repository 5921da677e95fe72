#pragma once

#include <string_view>

#include "core/error.hpp"

namespace ulpgate {

// Calls `body`, and puts "WHAT: " before the message of an InputError from it.
template <class Body>
auto naming(std::string_view what, Body body) {
  try {
    return body();
  } catch (const InputError& error) {
    throw InputError("{}: {}", what, error.what());
  }
}

}  // namespace ulpgate
