# The tests that only GPU builds have. tests/CMakeLists.txt includes this with `sources` set to the test files.
option(TENSOROPS_CHECK_GENERATED_CODE "Test the machine code of the headline kernels and of every op" OFF)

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
            add_test(NAME ${source}:missing_barrier COMMAND ${command_of_${source}} --abort-after=1)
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

# Compiles `name`.cpp to machine code for each architecture, and adds the tests in which `script` reads it.
function(tensorops_check_generated_code name level script)
    set(source tests/gpu/${name}.cpp)
    tensorops_find_sources(wanted ${source})
    if(NOT wanted)
        return()
    endif()
    foreach(architecture IN LISTS TENSOROPS_GPU_ARCHITECTURES)
        if(TENSOROPS_GPU STREQUAL "hip")
            set(output ${name}.${architecture}.s)
            set(compile ${CMAKE_CXX_COMPILER} ${hip_flags} --offload-arch=${architecture} --cuda-device-only -S)
        else()
            set(output ${name}.sm_${architecture}.cubin)
            set(compile ${CMAKE_CUDA_COMPILER} -x cu --expt-relaxed-constexpr -arch=sm_${architecture} -cubin)
        endif()
        add_custom_command(OUTPUT ${output} DEPENDS ${PROJECT_SOURCE_DIR}/${source} DEPFILE ${output}.d
                           COMMAND ${compile} -std=c++20 ${level} -I${PROJECT_SOURCE_DIR}/include
                                   ${PROJECT_SOURCE_DIR}/${source} -o ${CMAKE_CURRENT_BINARY_DIR}/${output}
                                   -MD -MF ${output}.d)
        string(MAKE_C_IDENTIFIER ${output} target)
        add_custom_target(${target} ALL DEPENDS ${output})
        add_test(NAME ${source}:${architecture}
                 COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${script} ${output})
    endforeach()
endfunction()

if(TENSOROPS_CHECK_GENERATED_CODE)
    find_package(Python3 3.10 REQUIRED)
    tensorops_check_generated_code(generated_code -O3 check_generated_code.py)
    tensorops_check_generated_code(counted_code -O3 count_instructions.py)
    tensorops_check_generated_code(every_op -O1 check_generated_code.py)
elseif(TENSOROPS_GPU STREQUAL "emulator")
    # For clang-tidy.
    add_library(tests_gpu_every_op OBJECT EXCLUDE_FROM_ALL gpu/every_op.cpp gpu/counted_code.cpp)
    target_link_libraries(tests_gpu_every_op PRIVATE tensorops_development)
endif()
