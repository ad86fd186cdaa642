# Tests are found by their names, so adding one needs no change here. A test is named after its source file.
option(TENSOROPS_BUILD_FUZZERS "Build the libFuzzer targets (needs clang)" OFF)

# *_test.cpp: doctest cases.
find_file(TENSOROPS_DOCTEST_HEADER NAMES doctest/doctest.h doctest.h REQUIRED)
configure_file(${TENSOROPS_DOCTEST_HEADER} include/doctest/doctest.h COPYONLY)
add_library(tensorops_test_main OBJECT main.cpp)
target_link_libraries(tensorops_test_main PUBLIC tensorops_development)
target_include_directories(tensorops_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(tensorops_test_main SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include)
# Makes each assertion one function call, which compiles several times faster.
target_compile_definitions(tensorops_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                           $<$<BOOL:${TENSOROPS_GPU}>:TENSOROPS_TEST_ON_GPU>)
# The runner's own code is not under test. hipcc would take it for HIP, and Debian's crashes on it.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS "-O0;-xc++;-fno-sanitize=all")

include(${PROJECT_SOURCE_DIR}/cmake/test_groups.cmake)
tensorops_find_sources(sources tests/*_test.cpp)
list(FILTER sources EXCLUDE REGEX "^tests/compile_fail/")
if(NOT TENSOROPS_GPU STREQUAL "emulator")
    list(FILTER sources EXCLUDE REGEX "^tests/gpu/emulator")
    if(TENSOROPS_GPU STREQUAL "cuda")
        find_library(TENSOROPS_BLAS cublas HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
    elseif(TENSOROPS_GPU)
        find_library(TENSOROPS_BLAS rocblas HINTS /opt/rocm/lib)
    endif()
    if(TENSOROPS_BLAS)
        target_link_libraries(tensorops_test_main PUBLIC ${TENSOROPS_BLAS})
    else()
        list(FILTER sources EXCLUDE REGEX "/blas_test.cpp$")
    endif()
endif()
tensorops_group_tests(groups ${sources})
foreach(group IN LISTS groups)
    set(file "")
    if(NOT "${${group}_sources}" STREQUAL "${group}.cpp")
        set(file ${PROJECT_BINARY_DIR}/${group}.cpp)
        tensorops_write_group(${file} ${${group}_sources})
    endif()
    tensorops_add_program(target ${group}.cpp ${file})
    target_link_libraries(${target} PRIVATE tensorops_test_main)
    # These test spellings, plans and messages. The loops that they run are tested optimised elsewhere.
    if(group MATCHES "^tests/(api|bench|docs|program)/" AND NOT TENSOROPS_GPU)
        target_compile_options(${target} PRIVATE -O0)
    endif()
    if(group STREQUAL "tests/together" AND TENSOROPS_GOOGLE_BENCHMARK)
        target_link_libraries(${target} PRIVATE ${TENSOROPS_GOOGLE_BENCHMARK})
    endif()
    foreach(source IN LISTS ${group}_sources)
        # The other files' cases are left out, rather than this one's chosen, so that no case can go unrun.
        set(others ${${group}_sources})
        list(REMOVE_ITEM others ${source})
        list(JOIN others ",*/" others)
        set(command_of_${source} ${target} --source-file-exclude=*/${others})
        add_test(NAME ${source} COMMAND ${command_of_${source}})
    endforeach()
endforeach()
if(TENSOROPS_GPU STREQUAL "emulator" OR NOT TENSOROPS_GPU)
    include(${PROJECT_SOURCE_DIR}/cmake/header_check.cmake)
endif()
if(TENSOROPS_GPU)
    include(gpu/checks.cmake)
    return()
endif()

# compile_fail/*.cpp: mistakes, each of which must give one short, clear error.
tensorops_find_sources(sources tests/compile_fail/*.cpp)
foreach(source IN LISTS sources)
    add_test(NAME ${source} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND tests/compile_fail/check ${source} ${CMAKE_CXX_COMPILER} -std=c++20 -Iinclude)
endforeach()

# Scripts compile these, each in several ways. The target is for clang-tidy.
file(GLOB sources builds/*.cpp portable/*.cpp ../examples/portable/*.cpp ../tools/portable/*.cpp)
add_library(tests_builds OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(tests_builds PRIVATE tensorops_development)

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
                 COMMAND ${target} -seed=1 -max_total_time=8 -malloc_limit_mb=64 ${target}_corpus ${seeds})
    endforeach()
endif()

# tools/*.cpp: measurements. With no argument, each takes a quick sample and fails if a stated bound is broken.
tensorops_find_sources(sources tools/*.cpp)
list(FILTER sources EXCLUDE REGEX "^tools/(onnx|portable)/")
foreach(source IN LISTS sources)
    tensorops_add_program(target ${source})
    add_test(NAME ${source} COMMAND ${target})
endforeach()
