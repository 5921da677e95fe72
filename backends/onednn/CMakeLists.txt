set(ULPGATE_ONEDNN_ROOT "" CACHE PATH "The prefix of a oneDNN to use in place of the system's")

# oneDNN's own CMake package is passed over: Debian's asks for OpenCL's development files.
if(ULPGATE_ONEDNN_ROOT)
  set(search PATHS ${ULPGATE_ONEDNN_ROOT} NO_DEFAULT_PATH REQUIRED)
endif()
find_path(onednn_headers oneapi/dnnl/dnnl.hpp ${search} PATH_SUFFIXES include NO_CACHE)
find_library(onednn_library dnnl ${search} PATH_SUFFIXES lib lib64 NO_CACHE)
if(NOT onednn_headers OR NOT onednn_library)
  message(STATUS "Backend onednn: not built, since oneDNN was not found")
  return()
endif()
message(STATUS "Backend onednn: ${onednn_library}")

# As a plain flag, or CMake would warn that the prefix hides the system's libgomp.
ulpgate_backend(onednn -Wl,${onednn_library})
target_include_directories(backend_onednn SYSTEM PRIVATE ${onednn_headers})
ulpgate_precompile(backend_onednn <oneapi/dnnl/dnnl.hpp>)
# The adapter only describes problems, so optimising it further would just slow the build.
target_compile_options(backend_onednn PRIVATE -O1)

file(STRINGS ${onednn_headers}/oneapi/dnnl/dnnl_version.h major REGEX "define DNNL_VERSION_MAJOR")
if(NOT major MATCHES " 2$")
  file(GLOB graph_api CONFIGURE_DEPENDS graph_api/*.cpp)
  target_sources(backend_onednn PRIVATE ${graph_api})
endif()

# A prefix such as conda's brings a newer libstdc++, which its oneDNN needs. A process keeps the
# first one that it loads, so every program that may load the plugin has to look there too.
function(ulpgate_add_run_path folder path)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH ${path})
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${path})
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    ulpgate_add_run_path(${child} ${path})
  endforeach()
endfunction()

if(ULPGATE_ONEDNN_ROOT)
  cmake_path(GET onednn_library PARENT_PATH library_folder)
  # Deferred until every target exists; EVAL fixes the arguments now.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${PROJECT_SOURCE_DIR}]]
    CALL ulpgate_add_run_path [[${PROJECT_SOURCE_DIR}]] [[${library_folder}]])")
endif()
