#pragma once

#include <functional>

#include "core/text.hpp"
#include "harness/run/backend.hpp"

namespace ulpgate {

// Told `true` before each call into the backend and `false` after it, so that only the backend's
// time counts towards a time-out, and only its crashes are blamed on it.
using CallWatcher = std::function<void(bool inside)>;

// A backend behind the C interface. `spec.name` is a bundled one or a path. Throws InputError.
std::unique_ptr<Backend> open_plugin(const Spec& spec, CallWatcher watcher);

}  // namespace ulpgate
