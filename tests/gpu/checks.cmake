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

# Compiles generated_code.cpp to `output` with the command that follows, and adds the test that reads it.
function(tensorops_check_generated_code output)
    set(source ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/generated_code.cpp)
    add_custom_command(OUTPUT ${output} DEPENDS ${source} DEPFILE ${output}.d
                       COMMAND ${ARGN} -std=c++20 -O3 -I${PROJECT_SOURCE_DIR}/include ${source}
                               -o ${CMAKE_CURRENT_BINARY_DIR}/${output} -MD -MF ${output}.d)
    string(MAKE_C_IDENTIFIER generated_${output} target)
    add_custom_target(${target} ALL DEPENDS ${output})
    add_test(NAME tests/gpu/generated_code.cpp:${output}
             COMMAND Python3::Interpreter ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_generated_code.py ${output})
endfunction()

if(TENSOROPS_CHECK_GENERATED_CODE AND tests/gpu/generated_code.cpp MATCHES "${TENSOROPS_TEST_FILTER}")
    find_package(Python3 3.10 REQUIRED)
    foreach(architecture IN LISTS TENSOROPS_GPU_ARCHITECTURES)
        if(TENSOROPS_GPU STREQUAL "hip")
            tensorops_check_generated_code(${architecture}.s ${CMAKE_CXX_COMPILER} ${hip_flags}
                                           --offload-arch=${architecture} --cuda-device-only -S)
        else()
            tensorops_check_generated_code(sm_${architecture}.cubin ${CMAKE_CUDA_COMPILER} -x cu
                                           --expt-relaxed-constexpr -arch=sm_${architecture} -cubin)
        endif()
    endforeach()
endif()
