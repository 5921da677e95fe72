find_package(GTest REQUIRED)
include(GoogleTest)

# One test program per folder, linked to the other arguments.
function(ulpgate_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE GTest::gtest_main GTest::gmock ${ARGN})
  # Optimising tests costs more time than it saves.
  target_compile_options(${folder}_tests PRIVATE -O0)
  if(NOT folder STREQUAL drivers)
    target_precompile_headers(${folder}_tests REUSE_FROM drivers_tests)
  else()
    ulpgate_precompile(${folder}_tests <gmock/gmock.h>)
  endif()
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST)
endfunction()

# Scratch folders and the project's own files: tests/support/temp_dir.hpp.
add_library(ulpgate_test_files STATIC support/temp_dir.cpp)
target_compile_options(ulpgate_test_files PRIVATE -O0)
target_compile_definitions(ulpgate_test_files PRIVATE ULPGATE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# For tests that run the program: tests/support/command.hpp.
add_library(ulpgate_test_support STATIC support/command.cpp)
target_link_libraries(ulpgate_test_support PUBLIC ulpgate_test_files ulpgate_harness)
add_dependencies(ulpgate_test_support ulpgate backends)
target_compile_options(ulpgate_test_support PRIVATE -O0)
target_compile_definitions(ulpgate_test_support PRIVATE ULPGATE_BINARY_DIR="${PROJECT_BINARY_DIR}")

add_subdirectory(fuzz)

ulpgate_tests(drivers ulpgate_cli ulpgate_test_support)

add_library(unruly MODULE cli/plugin/unruly.cpp)
target_link_libraries(unruly PRIVATE OpenMP::OpenMP_CXX)
# Its faults are meant, and are for ulpgate to catch.
target_compile_options(unruly PRIVATE -O0 -fno-sanitize=all)
ulpgate_tests(cli ulpgate_test_support)
target_compile_definitions(cli_tests PRIVATE UNRULY_PLUGIN="$<TARGET_FILE:unruly>")
add_dependencies(cli_tests unruly)

ulpgate_tests(model ulpgate_cli ulpgate_test_support)
target_sources(model_tests PRIVATE ${PROJECT_SOURCE_DIR}/backends/model/format.cpp)
ulpgate_tests(graphs ulpgate_drivers ulpgate_test_support)
ulpgate_tests(python ulpgate_test_support)
ulpgate_tests(causes ulpgate_test_support)

ulpgate_tests(vendors ulpgate_test_support)
if(TARGET backend_cublas)
  # The mapping to cuBLASLt's terms needs its header, but neither the library nor a GPU.
  target_sources(vendors_tests PRIVATE
    vendors/cublas/problem_test.cpp ${PROJECT_SOURCE_DIR}/backends/cublas/problem.cpp)
  target_include_directories(vendors_tests SYSTEM PRIVATE
    $<TARGET_PROPERTY:backend_cublas,INCLUDE_DIRECTORIES>)
endif()

find_library(MPFR_LIBRARY mpfr REQUIRED)
ulpgate_tests(numerics ulpgate_drivers ulpgate_test_support ${MPFR_LIBRARY})

find_library(OPENBLAS_LIBRARY openblas)
if(OPENBLAS_LIBRARY)
  add_executable(bench_reference ${PROJECT_SOURCE_DIR}/scripts/bench_reference.cpp)
  target_link_libraries(bench_reference PRIVATE ulpgate_harness ${OPENBLAS_LIBRARY})
endif()
