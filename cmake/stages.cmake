# What the stages' build files share.

set(RL_KNOWN_ARCHITECTURES x86_64 aarch64)
if(CMAKE_SYSTEM_PROCESSOR IN_LIST RL_KNOWN_ARCHITECTURES)
  set(RL_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
else()
  set(RL_ARCHITECTURE generic)
endif()

# Sets `result` to the sources below `folder`, without those for other architectures. Where there
# are none for this one, those in generic/ stand in.
function(rl_sources result folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       ${folder}/*.c ${folder}/*.S)
  set(chosen generic)
  if(sources MATCHES "(^|[/;])${RL_ARCHITECTURE}/")
    set(chosen ${RL_ARCHITECTURE})
  endif()
  foreach(architecture ${RL_KNOWN_ARCHITECTURES} generic)
    if(NOT architecture STREQUAL chosen)
      list(FILTER sources EXCLUDE REGEX "(^|/)${architecture}/")
    endif()
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Links `target` with the pkg-config packages that follow it.
function(rl_use_packages target)
  pkg_check_modules(${target}_packages REQUIRED QUIET IMPORTED_TARGET ${ARGN})
  target_link_libraries(${target} PUBLIC PkgConfig::${target}_packages)
endfunction()
