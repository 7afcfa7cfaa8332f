# Both libraries, the header, a CMake package and a pkg-config file. The prefix may be moved.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cdmcf)

install(TARGETS cdmcf cdmcf_static EXPORT cdmcf INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/cdmcf.h TYPE INCLUDE)
install(EXPORT cdmcf NAMESPACE cdmcf:: FILE cdmcfConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(cdmcfConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cdmcfConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/cdmcf.pc.in cdmcf.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cdmcf.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
