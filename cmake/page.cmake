# Embeds the files of the HTML report in the harness. In page.html, {{NAME}} stands for a file beside
# it, and {{data}} for the results.
function(ulpgate_embed_page)
  set(folder ${PROJECT_SOURCE_DIR}/harness/report/page)
  file(GLOB parts CONFIGURE_DEPENDS ${folder}/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
  file(READ ${folder}/page.html page)
  foreach(part IN LISTS parts)
    cmake_path(GET part FILENAME name)
    file(READ ${part} text)
    string(REPLACE "{{${name}}}" "${text}" page "${page}")
  endforeach()
  string(REPLACE "{{data}}" ")page\";\nconst std::string_view ulpgate::page_after_data = R\"page("
         page "${page}")
  file(CONFIGURE OUTPUT page.cpp @ONLY CONTENT [[
#include "harness/report/page.hpp"
const std::string_view ulpgate::page_before_data = R"page(@page@)page";
]])
  target_sources(ulpgate_harness PRIVATE ${PROJECT_BINARY_DIR}/page.cpp)
endfunction()

ulpgate_embed_page()
