#pragma once

#include <functional>

#include "core/text.hpp"
#include "harness/run/backend.hpp"

namespace ulpgate {

enum class CallEvent : uint8_t { begins, returns, returns_error };

// Told before and after each call into the backend, so that only the backend's time counts towards
// a time-out, and only its crashes are blamed on it.
using CallWatcher = std::function<void(CallEvent)>;

// A backend behind the C interface. `spec.name` is a bundled one or a path. Throws InputError.
std::unique_ptr<Backend> open_plugin(const Spec& spec, CallWatcher watcher);

}  // namespace ulpgate
