# The package that `sycl-clock cmake-dir` writes out. docs/ci.md shows its use.
if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "The package sycl_clock needs CMake 3.21 or later.")
endif()
enable_testing()

# sycl_clock_add_benchmark(NAME SOURCES...) makes the library libNAME.so, and a test that runs it.
function(sycl_clock_add_benchmark name)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/sycl_clock_facts.cmake")
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" SOURCES)
  add_library(${name} MODULE ${given_UNPARSED_ARGUMENTS} ${given_SOURCES})
  target_compile_features(${name} PRIVATE cxx_std_17)
  target_compile_options(${name} PRIVATE ${SYCL_CLOCK_FLAGS})
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  target_link_options(${name} PRIVATE ${SYCL_CLOCK_FLAGS} -static-intel LINKER:--no-undefined)

  # CMake has one compiler for a project. Where that is not DPC++, a launcher puts DPC++ in its place
  # for this target alone.
  set(compiler "${CMAKE_CXX_COMPILER}")
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL IntelLLVM)
    set(compiler "${SYCL_CLOCK_COMPILER}")
    set(in_its_place sh -c [[shift && exec "$0" "$@"]] "${SYCL_CLOCK_COMPILER}")
    set_property(TARGET ${name} PROPERTY CXX_COMPILER_LAUNCHER ${in_its_place})
    set_property(TARGET ${name} PROPERTY CXX_LINKER_LAUNCHER ${in_its_place})
    set_property(TARGET ${name} PROPERTY CXX_SCAN_FOR_MODULES OFF)
  endif()

  add_test(NAME ${name} COMMAND "${SYCL_CLOCK_COMMAND}" run "$<TARGET_FILE:${name}>" --quick)
  # The wheel's command takes its runtime from the compiler.
  set_tests_properties(${name} PROPERTIES LABELS benchmark RUN_SERIAL ON
                                          ENVIRONMENT "SYCL_CLOCK_CXX=${compiler}")
endfunction()
