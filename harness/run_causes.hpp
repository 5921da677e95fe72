#pragma once

namespace ulpgate {

// Causes that come from running a case, rather than from judging it.
constexpr const char* crash_cause = "crash";
constexpr const char* timeout_cause = "timeout";
constexpr const char* out_of_bounds_cause = "out-of-bounds";
constexpr const char* backend_error_cause = "backend-error";
constexpr const char* declined_data_cause = "data-declined";
constexpr const char* unconstrained_cause = "unconstrained";
constexpr const char* untestable_cause = "untestable";
constexpr const char* bad_input_cause = "bad-input";
constexpr const char* own_error_cause = "ulpgate-error";

}  // namespace ulpgate
