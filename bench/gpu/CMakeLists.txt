# The program bench/gpu/bandwidth. It shares the host benchmarks' workloads and their reference results.
if(NOT bench/gpu/bandwidth.cpp MATCHES "${TENSOROPS_TEST_FILTER}")
    return()
endif()

set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/tensorops.cpp)
tensorops_compile_for_gpu(kernels)
tensorops_add_program(target bench/gpu/bandwidth.cpp)
target_sources(${target} PRIVATE ${kernels} ../reference.cpp ../composed/reference.cpp)

if(TENSOROPS_GPU STREQUAL "emulator")
    add_test(NAME bench/gpu/bandwidth.cpp COMMAND ${target} --check)
endif()
