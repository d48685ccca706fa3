rl_sources(sources .)
add_library(rl_model STATIC ${sources})
rl_use_packages(rl_model glib-2.0 jansson yajl)
target_link_libraries(rl_model PUBLIC m)
if(ROOFLINE_SANITIZE)
  # Every stage links the model and inherits these. The runtime, which cannot be sanitized, does not.
  target_compile_options(rl_model PUBLIC -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(rl_model PUBLIC -fsanitize=address,undefined)
endif()
