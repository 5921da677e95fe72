#pragma once

#include "core/error.hpp"

namespace ulpgate {

// A slip in the words of a command line, as opposed to a fault in a file that they name. No run
// has begun, so every file stays as it was.
class UsageError : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace ulpgate
