# Tests are found by their names, so adding one needs no change here. A test is named after its source file.
option(TENSOROPS_BUILD_FUZZERS "Build the libFuzzer targets (needs clang)" OFF)

# *_test.cpp: doctest cases.
find_package(doctest REQUIRED)
add_library(tensorops_test_main OBJECT main.cpp)
target_link_libraries(tensorops_test_main PUBLIC tensorops_development doctest::doctest)
target_include_directories(tensorops_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# Makes each assertion one function call, which compiles several times faster.
target_compile_definitions(tensorops_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

tensorops_find_sources(sources tests/*_test.cpp)
list(FILTER sources EXCLUDE REGEX "^tests/compile_fail/")
foreach(source IN LISTS sources)
    tensorops_add_program(target ${source})
    target_link_libraries(${target} PRIVATE tensorops_test_main)
    add_test(NAME ${source} COMMAND ${target})
endforeach()

# compile_fail/*.cpp: mistakes, each of which must give one short, clear error.
tensorops_find_sources(sources tests/compile_fail/*.cpp)
foreach(source IN LISTS sources)
    add_test(NAME ${source} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND tests/compile_fail/check ${source} ${CMAKE_CXX_COMPILER} -std=c++20 -Iinclude)
endforeach()

# *_fuzz.cpp: libFuzzer targets, started from the files in *_fuzz_seeds/.
if(TENSOROPS_BUILD_FUZZERS)
    tensorops_find_sources(sources tests/*_fuzz.cpp)
    foreach(source IN LISTS sources)
        tensorops_add_program(target ${source})
        target_compile_options(${target} PRIVATE -fsanitize=fuzzer)
        target_link_options(${target} PRIVATE -fsanitize=fuzzer)
        string(REGEX REPLACE "\\.cpp$" "_seeds" seeds ${PROJECT_SOURCE_DIR}/${source})
        file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${target}_corpus)
        add_test(NAME ${source}
                 COMMAND ${target} -seed=1 -max_total_time=15 -malloc_limit_mb=64 ${target}_corpus ${seeds})
    endforeach()
endif()

# tools/*.cpp: measurements. With no argument, each takes a quick sample and fails if a stated bound is broken.
tensorops_find_sources(sources tools/*.cpp)
foreach(source IN LISTS sources)
    tensorops_add_program(target ${source})
    add_test(NAME ${source} COMMAND ${target})
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/header_check.cmake)
