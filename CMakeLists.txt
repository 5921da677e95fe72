cmake_minimum_required(VERSION 4.4)
project(ulpgate VERSION 0.1.0 LANGUAGES C CXX)

option(ULPGATE_TESTS "Build the tests" OFF)
option(ULPGATE_WERROR "Treat warnings as errors" OFF)
option(ULPGATE_SANITIZE "Build with ASan and UBSan" OFF)
option(ULPGATE_FUZZ "The same, with the libFuzzer targets; needs Clang and ULPGATE_TESTS" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/targets.cmake)
include(cmake/sanitizers.cmake)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# Dependencies run one way: cli -> drivers -> harness -> reference -> core.
ulpgate_library(core fmt::fmt hwy::hwy OpenMP::OpenMP_CXX)
ulpgate_library(reference ulpgate_core)
ulpgate_library(harness ulpgate_reference nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
ulpgate_library(drivers ulpgate_harness)
ulpgate_library(cli ulpgate_drivers CLI11::CLI11)
include(cmake/page.cmake)

add_executable(ulpgate cli/main.cpp)
target_link_libraries(ulpgate PRIVATE ulpgate_cli)
target_compile_definitions(ulpgate PRIVATE ULPGATE_VERSION="${PROJECT_VERSION}")

# Loops over elements live here, so these get the vectoriser.
target_compile_options(ulpgate_core PRIVATE $<$<CONFIG:Release>:-O3>)
target_compile_options(ulpgate_reference PRIVATE $<$<CONFIG:Release>:-O3>)
set_source_files_properties(
  harness/fill/paint.cpp harness/verdict/legal_errors.cpp harness/verdict/replay.cpp
  harness/verdict/chain.cpp harness/verdict/expectation.cpp harness/verdict/noise.cpp
  harness/verdict/slices.cpp harness/verdict/direct.cpp harness/verdict/tally.cpp
  harness/verdict/pictures.cpp harness/verdict/store_rule.cpp
  harness/memory/placement.cpp harness/memory/poison.cpp
  harness/memory/tensor_data.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
# The commands run once, and are slow to optimise. At -O0, their copies of std::string would serve
# everyone.
target_compile_options(ulpgate_cli PRIVATE -O1)

# The program looks in lib/ulpgate and share/ulpgate, beside it or one folder up.
file(MAKE_DIRECTORY ${ULPGATE_BACKEND_DIR} ${PROJECT_BINARY_DIR}/share/ulpgate)
foreach(folder inputs cases)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/ulpgate/${folder}
       SYMBOLIC)
endforeach()

add_subdirectory(backends)
include(cmake/install.cmake)

if(ULPGATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
