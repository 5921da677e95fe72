#pragma once

#include <filesystem>
#include <string_view>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/files/tensor_set.hpp"
#include "harness/run/backend.hpp"

// For hardware that ulpgate cannot run on. An export has a folder for each run of a kernel that a
// verdict needs. It is named for the graph and the bits of the inputs, so that no output is ever
// judged against other inputs than those it was computed from.
namespace ulpgate {

// `outputs:dir=EXPORT` is the backend that reads what the hardware wrote into those folders.
constexpr std::string_view outputs_backend = "outputs";

// The export has no folder for a run.
using NotExported = Error<struct NotExportedKind>;

// Saves each run that it is asked for, and answers with the reference's values.
std::unique_ptr<Backend> exporting_backend(std::filesystem::path directory, TensorFormat format);

// Answers with the outputs in the export. `backend` is the outputs backend. Throws InputError.
std::unique_ptr<Backend> exported_outputs(const Spec& backend);

}  // namespace ulpgate
