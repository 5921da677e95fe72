#pragma once

#include <memory>
#include <string>

#include "backends/common/backend.hpp"

namespace ulpgate::python {

// A backend whose kernels are the functions of a Python file, as docs/python.md describes.
std::unique_ptr<backend::Backend> open_bridge(const std::string& file, const Settings& settings);

}  // namespace ulpgate::python
