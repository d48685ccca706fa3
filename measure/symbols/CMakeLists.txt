rl_sources(sources .)
add_library(rl_symbols STATIC ${sources})
rl_use_packages(rl_symbols libdw libelf zlib)
# The C++ library is here for its demangler. Its full name needs no C++ compiler installed.
target_link_libraries(rl_symbols PUBLIC rl_model rl_isa -l:libstdc++.so.6)
