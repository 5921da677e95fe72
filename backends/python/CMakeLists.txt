# Python is needed only when these backends run, so they are always built.
add_library(ulpgate_python_bridge OBJECT bridge/bridge.cpp bridge/interpreter.cpp)
target_link_libraries(ulpgate_python_bridge PUBLIC ulpgate_core)
ulpgate_backend(python ulpgate_python_bridge)

# Puts Python sources of the current folder beside the plugins, where they look for them.
function(ulpgate_python_sources)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
  foreach(source IN LISTS sources)
    configure_file(${source} ${ULPGATE_BACKEND_DIR}/python/${source} COPYONLY)
  endforeach()
endfunction()

ulpgate_python_sources()
