#pragma once

#include <string_view>

namespace ulpgate {

// The files of page/ as one HTML page, cut where its data goes. cmake/page.cmake defines these.
extern const std::string_view page_before_data;
extern const std::string_view page_after_data;

}  // namespace ulpgate
