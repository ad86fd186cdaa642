# The tests that only GPU builds have. tests/CMakeLists.txt includes this with `sources` set to the test files.
option(TENSOROPS_CHECK_GENERATED_CODE "Test the machine code of the headline kernels" OFF)

if(NOT TENSOROPS_GPU STREQUAL "emulator")
    foreach(source IN LISTS sources)
        set_tests_properties(${source} PROPERTIES LABELS needs_gpu)
    endforeach()
else()
    foreach(source IN LISTS sources)
        add_test(NAME ${source}:reversed COMMAND ${command_of_${source}})
        set_tests_properties(${source}:reversed PROPERTIES ENVIRONMENT TENSOROPS_EMULATOR_ORDER=reversed)
    endforeach()

    # With a barrier missing from the library's kernels, the suite must find wrong results.
    foreach(source tests/op/normalize_test.cpp tests/gpu/kernels_test.cpp)
        if(source IN_LIST sources)
            add_test(NAME ${source}:missing_barrier COMMAND ${command_of_${source}})
            set_tests_properties(${source}:missing_barrier PROPERTIES ENVIRONMENT TENSOROPS_EMULATOR_DROP_BARRIER=1
                                 PASS_REGULAR_EXPRESSION "ERROR: CHECK")
        endif()
    endforeach()

    tensorops_find_sources(mistakes tests/compile_fail/*.cpp)
    foreach(source IN LISTS mistakes)
        add_test(NAME ${source} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                 COMMAND tests/compile_fail/check ${source} ${CMAKE_CXX_COMPILER} -std=c++20 -Iinclude
                         -Itests/gpu/emulator -DTENSOROPS_EMULATED_WAVE=${TENSOROPS_EMULATED_WAVE})
    endforeach()
endif()
