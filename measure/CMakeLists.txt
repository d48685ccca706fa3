add_library(rl_measure STATIC launch.c relay.c marker_warnings.c)
target_link_libraries(rl_measure PUBLIC rl_model Threads::Threads)

# Each part is a library named after its folder.
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
add_library(rl_measure_parts INTERFACE)
foreach(part ${parts})
  get_filename_component(part ${part} DIRECTORY)
  add_subdirectory(${part})
  target_link_libraries(rl_measure_parts INTERFACE rl_${part})
endforeach()
