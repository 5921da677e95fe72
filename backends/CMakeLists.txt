add_custom_target(backends)

add_library(ulpgate_backend_common OBJECT common/backend.cpp)
target_link_libraries(ulpgate_backend_common PUBLIC ulpgate_core)

# A line for each backend: its name, then what to tell a user for whom it is not built.
configure_file(bundled.txt ${ULPGATE_BACKEND_DIR}/bundled.txt COPYONLY)
install(FILES bundled.txt DESTINATION lib/ulpgate)

# Each folder decides for itself whether its vendor's library is present.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
