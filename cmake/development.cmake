# What the project's own tests, examples and benchmarks are built with. None of it reaches a consumer.
option(TENSOROPS_OPENMP "Build the project's own programs with OpenMP" ON)
option(TENSOROPS_WERROR "Treat warnings as errors" ON)
set(TENSOROPS_GPU "" CACHE STRING "Build tests/op and the gpu/ directories instead, for: emulator, hip or cuda")
set(TENSOROPS_INTEROP "" CACHE PATH "Also build the interop/ directories, with the packages of this conda environment")
set(TENSOROPS_TEST_FILTER "." CACHE STRING
    "Only tests, tools and examples whose path matches this regular expression are built, such as tests/lanes/")
set(TENSOROPS_TEST_SKIP "" CACHE STRING "Those that match this one are left out")
set(TENSOROPS_UNOPTIMISED "^tests/(api|bench|docs|program)/" CACHE STRING
    "Host tests and examples that match this one are built at -O0, in half the time")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

add_library(tensorops_development INTERFACE)
target_link_libraries(tensorops_development INTERFACE tensorops::tensorops)
set(warnings -Wall -Wextra $<$<BOOL:${TENSOROPS_WERROR}>:-Werror>)
target_compile_options(tensorops_development INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
# Collecting its garbage less often makes g++ a few percent faster.
target_compile_options(tensorops_development INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=1048576>)
if(TENSOROPS_GPU)
    include(${CMAKE_CURRENT_LIST_DIR}/gpu.cmake)
endif()
if(TENSOROPS_OPENMP AND NOT TENSOROPS_GPU)
    # FindOpenMP would link the compiler's libgomp by path, which clashes with the one that comes with oneDNN.
    target_compile_options(tensorops_development INTERFACE -fopenmp)
    target_link_options(tensorops_development INTERFACE -fopenmp)
endif()

# Tests and examples with "bench" in their path need Google Benchmark, whose header crashes Debian's hipcc.
if(NOT CMAKE_CXX_COMPILER MATCHES "hipcc" AND NOT CMAKE_CROSSCOMPILING)
    find_library(TENSOROPS_GOOGLE_BENCHMARK benchmark)
endif()

# Sets `result` to the files that match `pattern` and the filter, as paths from the project's root.
function(tensorops_find_sources result pattern)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${pattern})
    list(FILTER sources INCLUDE REGEX "${TENSOROPS_TEST_FILTER}")
    if(TENSOROPS_TEST_SKIP)
        list(FILTER sources EXCLUDE REGEX "${TENSOROPS_TEST_SKIP}")
    endif()
    list(FILTER sources EXCLUDE REGEX "/interop/") # interop.cmake builds those
    if(NOT TENSOROPS_GOOGLE_BENCHMARK)
        list(FILTER sources EXCLUDE REGEX "bench")
    endif()
    if(TENSOROPS_GPU)
        list(FILTER sources INCLUDE REGEX "/gpu/|^tests/op/")
    else()
        list(FILTER sources EXCLUDE REGEX "/gpu/")
    endif()
    set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Builds a/b/c.cpp, a path from the project's root, into the program a/b/c. Sets `result` to its target, a_b_c.
# A further argument is the file to compile in its place.
function(tensorops_add_program result source)
    cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE program)
    cmake_path(GET program PARENT_PATH directory)
    cmake_path(GET program FILENAME name)
    string(MAKE_C_IDENTIFIER ${program} target)
    set(file ${PROJECT_SOURCE_DIR}/${source} ${ARGN})
    list(GET file -1 file)
    if(TENSOROPS_GPU)
        tensorops_compile_for_gpu(file)
    endif()
    add_executable(${target} ${file})
    target_link_libraries(${target} PRIVATE tensorops_development)
    if(source MATCHES "bench")
        target_link_libraries(${target} PRIVATE ${TENSOROPS_GOOGLE_BENCHMARK})
    endif()
    set_target_properties(${target} PROPERTIES
                          OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
    set(${result} ${target} PARENT_SCOPE)
endfunction()
