# find_package(ulpgate) gives the target ulpgate::backend, for plugins, and ulpgate_add_test().

include(${CMAKE_CURRENT_LIST_DIR}/ulpgate-targets.cmake)

# ulpgate_add_test(NAME <name> BATCH <file> [BACKEND <backend or plugin target>[:key=value...]]
#                  [KNOWN_FAILURES <file>] [ARGS <argument>...])
#
# Registers a batch file as a CTest test. It runs in the current source folder, and writes
# <name>.jsonl, <name>.xml and <name>-repro/ in the current binary folder.
function(ulpgate_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;BATCH;BACKEND;KNOWN_FAILURES" "ARGS")
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_BATCH)
    message(FATAL_ERROR "ulpgate_add_test needs a NAME and a BATCH")
  endif()
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "ulpgate_add_test: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  find_program(ULPGATE_PROGRAM ulpgate REQUIRED NO_DEFAULT_PATH
               PATHS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin)

  string(REPLACE / _ stem "${arg_NAME}")
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${stem})
  set(options --json=${stem}.jsonl --junit=${stem}.xml --repro-dir=${stem}-repro)
  if("${arg_BACKEND}" MATCHES "^([^:]+)(.*)$")
    set(type "")
    if(TARGET ${CMAKE_MATCH_1})
      get_target_property(type ${CMAKE_MATCH_1} TYPE)
    endif()
    if(type MATCHES "^(MODULE|SHARED)_LIBRARY$")
      string(REGEX REPLACE "^([^:]+)(.*)$" "$<TARGET_FILE:\\1>\\2" arg_BACKEND "${arg_BACKEND}")
    endif()
    list(APPEND options --backend=${arg_BACKEND})
  endif()
  if(DEFINED arg_KNOWN_FAILURES)
    list(APPEND options --known-failures=${arg_KNOWN_FAILURES})
  endif()
  add_test(NAME ${arg_NAME} COMMAND ${ULPGATE_PROGRAM} ${options} ${arg_ARGS} --batch=${arg_BATCH}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()
