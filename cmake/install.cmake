# What `cmake --install` and the .deb hold. Each backend installs its own plugin.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Fixed folders, since the program finds the others from its own place.
install(TARGETS ulpgate DESTINATION bin)
install(DIRECTORY ${ULPGATE_BACKEND_DIR}/python DESTINATION lib/ulpgate PATTERN __pycache__ EXCLUDE)
install(DIRECTORY inputs cases examples DESTINATION share/ulpgate PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)

# The component sdk is what a plugin's author needs: the C header and the CMake package.
add_library(ulpgate_sdk INTERFACE)
set_target_properties(ulpgate_sdk PROPERTIES EXPORT_NAME backend)
install(TARGETS ulpgate_sdk EXPORT ulpgate INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ulpgate TYPE INCLUDE COMPONENT sdk)

set(package_folder share/cmake/ulpgate)
install(EXPORT ulpgate NAMESPACE ulpgate:: FILE ulpgate-targets.cmake
        DESTINATION ${package_folder} COMPONENT sdk)
write_basic_package_version_file(ulpgate-config-version.cmake
                                 COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/ulpgate-config.cmake ${PROJECT_BINARY_DIR}/ulpgate-config-version.cmake
        DESTINATION ${package_folder} COMPONENT sdk)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_PACKAGE_CONTACT "The ulpgate maintainers" CACHE STRING "The .deb's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Checks numerical kernels against an fp64 reference")
set(CPACK_PACKAGE_DESCRIPTION
    "Runs a vendor's kernel on adversarial data, holds each output to a limit\n\
derived from the kernel's stated arithmetic, and says what is wrong.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The backends python, blas and torch find these as they open.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3, python3-numpy")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenblas0, python3-torch")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/cmake/deb/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
