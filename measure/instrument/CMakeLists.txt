set(back_end ${CMAKE_CURRENT_SOURCE_DIR}/runtime/${RL_ARCHITECTURE})
if(NOT IS_DIRECTORY ${back_end})
  add_library(rl_instrument STATIC generic/instrument.c)
  target_link_libraries(rl_instrument PUBLIC rl_measure)
  return()
endif()

rl_sources(collector collector)
add_library(rl_instrument STATIC ${collector})
target_link_libraries(rl_instrument PUBLIC rl_measure rl_ranks rl_symbols rl_isa)

target_sources(rl_instrument PRIVATE region_table.c runtime/exec_plan.c runtime/system.c)
target_include_directories(rl_instrument PUBLIC ${back_end})

rl_sources(runtime runtime)
add_executable(roofline-runtime ${runtime} region_table.c ../ranks/launchers.c)
target_include_directories(roofline-runtime PRIVATE ${back_end})
target_link_libraries(roofline-runtime PRIVATE rl_isa)
# The program's vector registers and thread pointer stay in place while the runtime works, so it
# may use neither, nor the C library's string functions. It needs its tail calls in every build.
target_compile_options(roofline-runtime PRIVATE -O2 -fPIE -fvisibility=hidden -fno-sanitize=all
  $<$<COMPILE_LANGUAGE:C>:-mgeneral-regs-only -fno-stack-protector -fno-builtin-stpcpy
    -fcf-protection=none -U_FORTIFY_SOURCE>)
if(RL_ARCHITECTURE STREQUAL aarch64)
  # The program may change the keys with which our return addresses would be signed.
  target_compile_options(roofline-runtime PRIVATE -mbranch-protection=none)
endif()
set_source_files_properties(runtime/strings.c PROPERTIES COMPILE_OPTIONS -ffreestanding)
target_link_options(roofline-runtime PRIVATE -pie LINKER:-z,now -fno-sanitize=all)
set_target_properties(roofline-runtime PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/roofline)
install(TARGETS roofline-runtime DESTINATION libexec/roofline)

# qemu-user cannot exec an AArch64 file, so in a build for it the runtime's place is taken by a
# program of the host's that starts the real one under qemu.
if(ROOFLINE_EMULATED)
  set(starter ${PROJECT_BINARY_DIR}/libexec/roofline/roofline-runtime)
  set(emulated ${PROJECT_BINARY_DIR}/libexec/emulated)
  find_program(RL_QEMU qemu-aarch64 REQUIRED)
  find_program(RL_HOST_COMPILER cc REQUIRED)
  execute_process(COMMAND ${RL_QEMU} --version OUTPUT_VARIABLE qemu_version)
  string(REGEX REPLACE "^[^ ]* version ([0-9]+).*" "\\1" qemu_version "${qemu_version}")
  add_compile_definitions(RL_EMULATED)
  set_target_properties(roofline-runtime PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${emulated})
  add_custom_command(OUTPUT ${starter} VERBATIM
    DEPENDS ${PROJECT_SOURCE_DIR}/cmake/aarch64/start_runtime.c
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/libexec/roofline
    COMMAND ${RL_HOST_COMPILER} -Wall -Wextra -o ${starter} "-DQEMU=\"${RL_QEMU}\""
      "-DSYSROOT=\"${CMAKE_SYSROOT}\"" "-DRUNTIME=\"${emulated}/roofline-runtime\""
      -DQEMU_VERSION=${qemu_version} ${PROJECT_SOURCE_DIR}/cmake/aarch64/start_runtime.c)
  add_custom_target(roofline-runtime-starter ALL DEPENDS ${starter})
endif()
