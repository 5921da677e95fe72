# ULPGATE_SANITIZE and ULPGATE_FUZZ, for every target that is declared after this.

if(ULPGATE_SANITIZE OR ULPGATE_FUZZ)
  # A build type without flags of its own, so that nothing is raised to -O3.
  set(CMAKE_BUILD_TYPE Sanitize)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(-O1 -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS ${sanitizers})
  add_link_options(${sanitizers})
endif()

if(ULPGATE_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang OR NOT ULPGATE_TESTS)
    message(FATAL_ERROR "ULPGATE_FUZZ needs Clang and ULPGATE_TESTS")
  endif()
  # Only the code that reads text is traced, so the same build can still run the tests.
  add_compile_options(-fsanitize=fuzzer-no-link
                      -fsanitize-coverage-allowlist=${PROJECT_SOURCE_DIR}/tests/fuzz/traced.txt)
endif()
