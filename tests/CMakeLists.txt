pkg_check_modules(cmocka REQUIRED QUIET IMPORTED_TARGET cmocka)

# unit/AREA/NAME_test.c is one test program; the other C files below unit/ support them all.
rl_sources(unit_tests unit)
set(support ${unit_tests})
list(FILTER support EXCLUDE REGEX "_test\\.c$")
list(FILTER unit_tests INCLUDE REGEX "_test\\.c$")
add_library(rl_test_support STATIC ${support})
target_link_libraries(rl_test_support PUBLIC rl_cli PkgConfig::cmocka)
target_compile_definitions(rl_test_support PUBLIC RL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

foreach(source ${unit_tests})
  string(REGEX REPLACE "\\.c$" "" name ${source})
  string(REPLACE "/" "_" name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE rl_test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()

# The system's Python is the one that sees the distribution's pytest and NumPy.
find_program(RL_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB e2e_tests CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source ${e2e_tests})
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE "test_" "e2e_" name ${name})
  add_test(NAME ${name} COMMAND ${RL_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${source})
  set_tests_properties(${name} PROPERTIES LABELS e2e TIMEOUT 900
                       ENVIRONMENT ROOFLINE_BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
