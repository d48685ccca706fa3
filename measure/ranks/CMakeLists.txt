rl_sources(sources .)
add_library(rl_ranks STATIC ${sources})
target_link_libraries(rl_ranks PUBLIC rl_model Threads::Threads)
