# What `cmake --install` and CPack deliver. Nothing in it names its prefix, so it can be moved.
include(CMakePackageConfigHelpers)

set_target_properties(loopdep PROPERTIES EXPORT_NAME api)
set_target_properties(loopdep_tool PROPERTIES EXPORT_NAME tool)
set_target_properties(loopdep loopdep_tool PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS loopdep loopdep_tool EXPORT loopdepTargets LIBRARY DESTINATION lib RUNTIME DESTINATION bin)
install(EXPORT loopdepTargets NAMESPACE loopdep:: DESTINATION lib/cmake/loopdep)
install(DIRECTORY include/loopdep DESTINATION include)

configure_file(cmake/loopdepConfig.cmake.in package/loopdepConfig.cmake @ONLY)
configure_file(cmake/loopdep.pc.in package/loopdep.pc @ONLY)
set(package ${PROJECT_BINARY_DIR}/package)
write_basic_package_version_file(${package}/loopdepConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/Parallelize.cmake ${package}/loopdepConfig.cmake ${package}/loopdepConfigVersion.cmake
        DESTINATION lib/cmake/loopdep)
install(FILES ${package}/loopdep.pc DESTINATION lib/pkgconfig)
# For that file. meson takes any flag that ends in .so for a library, and puts linker flags around it.
file(CREATE_LINK libloopdep.so ${package}/loopdep.plugin SYMBOLIC)
install(FILES ${package}/loopdep.plugin DESTINATION lib)
install(FILES docs/loopdep.1 DESTINATION share/man/man1)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/loopdep)
install(DIRECTORY docs DESTINATION share/doc/loopdep PATTERN "*.1" EXCLUDE)

set(v ${LLVM_VERSION_MAJOR})
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The loopdep project")
set(CPACK_PACKAGE_DESCRIPTION
    "Runs ordinary C, C++ and Fortran loops on all cores, with the same results. For LLVM ${v}.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-${v}, libllvm${v}, libomp-${v}-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS graphviz)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "flang-${v}, lld-${v}, llvm-${v}-dev")
include(CPack)
