# The runtime links this too, so it needs no GLib and must stay position-independent.
rl_sources(sources .)
add_library(rl_isa STATIC ${sources})
set_target_properties(rl_isa PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(rl_isa PRIVATE -fno-sanitize=all)
if(RL_ARCHITECTURE STREQUAL x86_64)
  find_library(RL_ZYDIS Zydis REQUIRED)
  target_link_libraries(rl_isa PUBLIC ${RL_ZYDIS})
endif()
