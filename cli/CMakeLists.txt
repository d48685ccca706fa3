# commands/NAME.c defines rl_command_NAME; this lists them for main.c.
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
list(TRANSFORM commands REPLACE ".*/(.*)\\.c$" "RL_COMMAND(\\1)")
list(JOIN commands "\n" commands)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/cli/command_list.h CONTENT "${commands}\n")

rl_sources(sources .)
list(FILTER sources EXCLUDE REGEX "main\\.c$")
add_library(rl_cli STATIC ${sources})
target_link_libraries(rl_cli PUBLIC rl_probe rl_measure_parts rl_measure rl_plot rl_model)

add_executable(roofline main.c)
target_link_libraries(roofline PRIVATE rl_cli)
set_target_properties(roofline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS roofline DESTINATION bin)
