# What the project's own tests, examples and benchmarks are built with. None of it reaches a consumer.
option(TENSOROPS_OPENMP "Build the project's own programs with OpenMP" ON)
set(TENSOROPS_TEST_FILTER "." CACHE STRING
    "Only tests, tools and examples whose path matches this regular expression are built, such as tests/lanes/")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

add_library(tensorops_development INTERFACE)
target_link_libraries(tensorops_development INTERFACE tensorops::tensorops)
target_compile_options(tensorops_development INTERFACE -Wall -Wextra -Werror)
if(TENSOROPS_OPENMP)
    # FindOpenMP would link the compiler's libgomp by path, which clashes with the one that comes with oneDNN.
    target_compile_options(tensorops_development INTERFACE -fopenmp)
    target_link_options(tensorops_development INTERFACE -fopenmp)
endif()

# Sets `result` to the files that match `pattern` and the filter, as paths from the project's root.
function(tensorops_find_sources result pattern)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${pattern})
    list(FILTER sources INCLUDE REGEX "${TENSOROPS_TEST_FILTER}")
    list(FILTER sources EXCLUDE REGEX "/gpu/")
    set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Builds a/b/c.cpp, a path from the project's root, into the program a/b/c. Sets `result` to its target, a_b_c.
function(tensorops_add_program result source)
    cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE program)
    cmake_path(GET program PARENT_PATH directory)
    cmake_path(GET program FILENAME name)
    string(MAKE_C_IDENTIFIER ${program} target)
    add_executable(${target} ${PROJECT_SOURCE_DIR}/${source})
    target_link_libraries(${target} PRIVATE tensorops_development)
    set_target_properties(${target} PROPERTIES
                          OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
    set(${result} ${target} PARENT_SCOPE)
endfunction()
