# The program bench/compare. Each contender has its own source file, and all are compiled with the same flags.
find_package(benchmark 1.6.1 REQUIRED)
if(NOT TENSOROPS_OPENMP)
    message(FATAL_ERROR "The benchmarks need TENSOROPS_OPENMP")
endif()

add_executable(compare main.cpp bandwidth.cpp reference.cpp suite.cpp table.cpp tensorops.cpp
               matmul/rows.cpp matmul/tensorops.cpp composed/reference.cpp composed/rows.cpp composed/tensorops.cpp)
target_sources(compare PRIVATE allocations.cpp chart.cpp compile_time.cpp small_calls.cpp targets.cpp)
target_link_libraries(compare PRIVATE tensorops_development benchmark::benchmark)
# What is not timed is compiled as one file, since the standard headers are most of each.
set_source_files_properties(main.cpp chart.cpp compile_time.cpp suite.cpp table.cpp targets.cpp matmul/rows.cpp
                            composed/reference.cpp composed/rows.cpp PROPERTIES UNITY_GROUP harness)
set_target_properties(compare PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")

add_executable(everyday everyday.cpp)
target_link_libraries(everyday PRIVATE tensorops_development)

find_package(dnnl 3.13 CONFIG QUIET)
if(dnnl_FOUND)
    target_sources(compare PRIVATE onednn.cpp matmul/onednn.cpp composed/onednn.cpp)
    target_compile_definitions(compare PRIVATE TENSOROPS_BENCH_ONEDNN)
    target_link_libraries(compare PRIVATE DNNL::dnnl)
    list(APPEND peers "oneDNN ${dnnl_VERSION}")
    # A conda build needs the newer C++ runtime that lies beside it.
    target_link_directories(compare PRIVATE $<TARGET_FILE_DIR:DNNL::dnnl>)
else()
    message(NOTICE "oneDNN 3.13 or newer was not found, and is left out of the benchmarks")
endif()

find_package(Eigen3 5 CONFIG QUIET)
if(Eigen3_FOUND)
    target_sources(compare PRIVATE eigen.cpp matmul/eigen.cpp composed/eigen.cpp)
    target_compile_definitions(compare PRIVATE TENSOROPS_BENCH_EIGEN)
    target_link_libraries(compare PRIVATE Eigen3::Eigen)
    target_sources(compare PRIVATE eigen_fixed.cpp)
    list(APPEND peers "Eigen ${Eigen3_VERSION}")
    get_target_property(eigen_include Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
else()
    message(NOTICE "Eigen 5 was not found, and is left out of the benchmarks")
endif()

# The report names the build, and times the compiler on compile_time/ with the same flags.
if(NOT peers)
    set(peers none)
endif()
list(JOIN peers ", " peers)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(STRIP "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}" flags)
set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_compile_definitions(compare PRIVATE
                           "TENSOROPS_BENCH_COMPILER=\"${CMAKE_CXX_COMPILER}\""
                           "TENSOROPS_BENCH_COMPILER_NAME=\"${compiler}\""
                           "TENSOROPS_BENCH_FLAGS=\"${flags}\""
                           "TENSOROPS_BENCH_PEERS=\"${peers}\""
                           "TENSOROPS_BENCH_SOURCES=\"${CMAKE_CURRENT_SOURCE_DIR}\""
                           "TENSOROPS_BENCH_EIGEN_INCLUDE=\"${eigen_include}\"")

# ./dev llm compiles these for each type of weights. The target is for clang-tidy.
add_library(llm OBJECT EXCLUDE_FROM_ALL llm/model.cpp ${PROJECT_SOURCE_DIR}/examples/llm/generate.cpp)
target_include_directories(llm PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(llm PRIVATE tensorops_development)

# The same source as a portable file, and with this build's own flags. A copy has source properties of its own.
add_executable(portable EXCLUDE_FROM_ALL portable/main.cpp portable/workloads.cpp)
target_link_libraries(portable PRIVATE tensorops_development)
file(CONFIGURE OUTPUT portable_workloads.cpp
     CONTENT "#include \"@CMAKE_CURRENT_SOURCE_DIR@/portable/workloads.cpp\" // NOLINT(bugprone-suspicious-include)\n")
tensorops_portable_sources(portable ${CMAKE_CURRENT_BINARY_DIR}/portable_workloads.cpp)
set_target_properties(portable PROPERTIES OUTPUT_NAME compare_portable)

add_library(backward MODULE EXCLUDE_FROM_ALL gradients/backward.cpp)
target_link_libraries(backward PRIVATE tensorops_development)
