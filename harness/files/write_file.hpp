#pragma once

#include <filesystem>
#include <functional>
#include <ostream>

namespace ulpgate {

// Makes the file's folder too. Throws InputError, naming the file, unless all of it was written.
void write_file(const std::filesystem::path& path,
                const std::function<void(std::ostream&)>& write_contents);

}  // namespace ulpgate
