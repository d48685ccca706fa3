rl_sources(sources .)
add_library(rl_import STATIC ${sources})
target_link_libraries(rl_import PUBLIC rl_counters rl_model)
