cmake_minimum_required(VERSION 4.4)
project(my_matmul LANGUAGES C)

find_package(ulpgate 0.1 REQUIRED)

add_library(my_matmul MODULE my_matmul.c)
target_compile_features(my_matmul PRIVATE c_std_23)
target_link_libraries(my_matmul PRIVATE ulpgate::backend)

# This needs the program as well as the SDK.
option(MY_TESTS "Run ulpgate under CTest" OFF)
if(MY_TESTS)
  enable_testing()
  ulpgate_add_test(NAME smoke BATCH inputs/smoke BACKEND my_matmul)
endif()
