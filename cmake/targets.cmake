# Compiler settings, and the functions that declare ulpgate's libraries, backends and tests.

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "ulpgate needs GCC 16, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}. See docs/install.md.")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and the scan would read every source twice.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# An installed plugin still finds a vendor's library that lies outside the system's folders.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Contraction would make results depend on the SIMD target. The two flags after it change no value
# and let loops with sqrt or a condition vectorise.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${ULPGATE_WERROR}>:-Werror>)
# Loops use & and | on booleans, so that they have no branch.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-bitwise-instead-of-logical>)
# A lambda in a template may use a capture in some instances only.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-unused-lambda-capture>)
# SSSE3 adds a copy of each kernel for no machine that SSE4 or the scalar code does not serve.
add_compile_definitions(HWY_DISABLED_TARGETS=HWY_SSSE3)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

set(ULPGATE_BACKEND_DIR ${PROJECT_BINARY_DIR}/lib/ulpgate)

# Most of a small file's compile time goes on these. The other arguments are further headers.
function(ulpgate_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <cmath> <filesystem> <functional>
    <map> <memory> <optional> <span> <string> <vector> <fmt/core.h> ${ARGN})
endfunction()

# Every source under `folder`, as the static library ulpgate_<folder>, linked to the other arguments.
function(ulpgate_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(ulpgate_${folder} STATIC ${sources})
  target_link_libraries(ulpgate_${folder} PUBLIC ${ARGN})
  ulpgate_precompile(ulpgate_${folder})
endfunction()

# Every source in the current folder, as the plugin <name>.so, linked to the other arguments.
function(ulpgate_backend name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(backend_${name} MODULE ${sources})
  target_link_libraries(backend_${name} PRIVATE ulpgate_backend_common ulpgate_core ${ARGN})
  set_target_properties(backend_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${ULPGATE_BACKEND_DIR})
  add_dependencies(backends backend_${name})
  install(TARGETS backend_${name} DESTINATION lib/ulpgate)
endfunction()
