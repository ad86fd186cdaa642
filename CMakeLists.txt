# The header-only target tensorops::tensorops. Everything else is opt-in; CMakePresets.json turns it on.
cmake_minimum_required(VERSION 3.22)

file(STRINGS include/tensorops/version.hpp version_parts REGEX "^#define TENSOROPS_VERSION_")
list(TRANSFORM version_parts REPLACE "[^0-9]" "")
list(JOIN version_parts "." version)
project(tensorops VERSION ${version} LANGUAGES CXX
        DESCRIPTION "Plain C++ functions compiled into fused SIMD loops and GPU kernels")

option(TENSOROPS_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
option(TENSOROPS_BUILD_TESTS "Build the tests and tools (needs doctest)" OFF)
option(TENSOROPS_BUILD_EXAMPLES "Build the examples" OFF)
option(TENSOROPS_BUILD_BENCHMARKS "Build the benchmarks (needs Google Benchmark)" OFF)

add_library(tensorops INTERFACE)
add_library(tensorops::tensorops ALIAS tensorops)
target_include_directories(tensorops INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(tensorops INTERFACE cxx_std_20)

if(TENSOROPS_INSTALL)
    include(cmake/install.cmake)
endif()

if(TENSOROPS_BUILD_TESTS OR TENSOROPS_BUILD_EXAMPLES OR TENSOROPS_BUILD_BENCHMARKS)
    include(cmake/development.cmake)
    enable_testing()
endif()
if(TENSOROPS_BUILD_TESTS)
    add_subdirectory(tests)
endif()
if(TENSOROPS_BUILD_EXAMPLES)
    add_subdirectory(examples)
endif()
if(TENSOROPS_BUILD_BENCHMARKS AND TENSOROPS_GPU)
    add_subdirectory(bench/gpu)
elseif(TENSOROPS_BUILD_BENCHMARKS)
    add_subdirectory(bench)
endif()
