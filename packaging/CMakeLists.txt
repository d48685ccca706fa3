# What makes a prefix usable from outside. No file names the prefix, so it can be moved.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(roofline-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
configure_file(roofline.pc.in roofline.pc @ONLY)

install(FILES roofline-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/roofline-config-version.cmake
        DESTINATION share/cmake/roofline)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/roofline.pc DESTINATION share/pkgconfig)
install(FILES roofline.1 DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME roofline)
install(FILES completion.zsh DESTINATION share/zsh/site-functions RENAME _roofline)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/roofline)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The roofline maintainers")
set(CPACK_PACKAGE_DESCRIPTION
    "Measures a machine's compute and bandwidth roofs, counts a program's FLOPs
and bytes by function and loop, and says what limits each of them.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian_layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The charts' font is the one need that the linked libraries do not show.
set(CPACK_DEBIAN_PACKAGE_DEPENDS fonts-dejavu-core)
include(CPack)
