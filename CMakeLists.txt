cmake_minimum_required(VERSION 3.19)
project(roofline VERSION 0.1.0 LANGUAGES C ASM
        DESCRIPTION "How fast your code runs against what the machine allows")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
# Assertions guard against wrong numbers, so they stay on in every build.
string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_RELWITHDEBINFO "${CMAKE_C_FLAGS_RELWITHDEBINFO}")
string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(ROOFLINE_TESTS "Build the tests (needs cmocka)" OFF)
option(ROOFLINE_WERROR "Treat warnings as errors" OFF)
option(ROOFLINE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ROOFLINE_FUZZ "Link the fuzz targets, in the build that ./dev fuzz sets up" OFF)

include(cmake/stages.cmake)

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes
                    -Wno-missing-field-initializers $<$<BOOL:${ROOFLINE_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE RL_VERSION="${PROJECT_VERSION}")
add_link_options(LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

foreach(stage model probe measure plot cli)
  add_subdirectory(${stage})
endforeach()
# The program and its runtime share data structures, so one is never built without the other.
if(TARGET roofline-runtime)
  add_dependencies(roofline roofline-runtime)
endif()

# The build tree has the shape of an installed prefix, so the program finds its files in both.
file(GLOB_RECURSE data_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} machines/*)
foreach(file ${data_files})
  configure_file(${file} share/roofline/${file} COPYONLY)
endforeach()
install(DIRECTORY machines DESTINATION share/roofline)
foreach(file roofline.h roofline.f90)
  configure_file(include/${file} include/${file} COPYONLY)
  install(FILES include/${file} DESTINATION include)
endforeach()
configure_file(include/python/roofline.py share/roofline/python/roofline.py COPYONLY)
install(FILES include/python/roofline.py DESTINATION share/roofline/python)
add_subdirectory(packaging)

if(ROOFLINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(ROOFLINE_TESTS OR ROOFLINE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
