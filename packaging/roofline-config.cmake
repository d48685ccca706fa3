# find_package(roofline) gives:
#   roofline::markers        puts <roofline.h> on the include path; there is nothing to link
#   roofline::roofline       the program, for add_test() and add_custom_command()
#   roofline_FORTRAN_SOURCE  the Fortran module's source, to list among a target's own
#   roofline_PYTHON_DIR      the folder of the Python module
get_filename_component(_roofline_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_roofline_prefix "${_roofline_prefix}/../../.." ABSOLUTE)

if(NOT TARGET roofline::markers)
  add_library(roofline::markers INTERFACE IMPORTED)
  set_target_properties(roofline::markers PROPERTIES
                        INTERFACE_INCLUDE_DIRECTORIES "${_roofline_prefix}/include")
  add_executable(roofline::roofline IMPORTED)
  set_target_properties(roofline::roofline PROPERTIES
                        IMPORTED_LOCATION "${_roofline_prefix}/bin/roofline")
endif()
set(roofline_FORTRAN_SOURCE "${_roofline_prefix}/include/roofline.f90")
set(roofline_PYTHON_DIR "${_roofline_prefix}/share/roofline/python")
unset(_roofline_prefix)
