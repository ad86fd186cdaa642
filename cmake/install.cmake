# Installs the headers, tensorops-portable, a CMake package and a pkg-config file. None needs a build step.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_directory ${CMAKE_INSTALL_DATADIR}/cmake/tensorops)
set(pkg_config_directory ${CMAKE_INSTALL_DATADIR}/pkgconfig)

install(DIRECTORY include/tensorops TYPE INCLUDE)
install(DIRECTORY tools/portable DESTINATION ${CMAKE_INSTALL_DATADIR}/tensorops USE_SOURCE_PERMISSIONS)
install(FILES LICENSE TYPE DOC)

if(TENSOROPS_ONNX)
    install(TARGETS tensorops-onnx EXPORT tensorops)
endif()
install(TARGETS tensorops EXPORT tensorops INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT tensorops NAMESPACE tensorops:: FILE tensorops-targets.cmake DESTINATION ${package_directory})
install(FILES cmake/tensorops-config.cmake cmake/import_onnx.cmake cmake/portable.cmake
        DESTINATION ${package_directory})
write_basic_package_version_file(tensorops-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/tensorops-config-version.cmake DESTINATION ${package_directory})

# A relative path keeps the file right under `cmake --install --prefix`, and after the tree is moved.
file(RELATIVE_PATH pkg_config_to_headers ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tensorops.pc.in tensorops.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tensorops.pc DESTINATION ${pkg_config_directory})
