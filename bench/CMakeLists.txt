# The program bench/compare. Each contender has its own source file, and all are compiled with the same flags.
find_package(benchmark 1.6.1 REQUIRED)
if(NOT TENSOROPS_OPENMP)
    message(FATAL_ERROR "The benchmarks need TENSOROPS_OPENMP")
endif()

add_executable(compare main.cpp bandwidth.cpp reference.cpp suite.cpp table.cpp tensorops.cpp)
target_link_libraries(compare PRIVATE tensorops_development benchmark::benchmark)

find_package(dnnl 3.13 CONFIG QUIET)
if(dnnl_FOUND)
    target_sources(compare PRIVATE onednn.cpp)
    target_compile_definitions(compare PRIVATE TENSOROPS_BENCH_ONEDNN)
    target_link_libraries(compare PRIVATE DNNL::dnnl)
    # A conda build needs the newer C++ runtime that lies beside it.
    target_link_directories(compare PRIVATE $<TARGET_FILE_DIR:DNNL::dnnl>)
else()
    message(NOTICE "oneDNN 3.13 or newer was not found, and is left out of the benchmarks")
endif()

find_package(Eigen3 5 CONFIG QUIET)
if(Eigen3_FOUND)
    target_sources(compare PRIVATE eigen.cpp)
    target_compile_definitions(compare PRIVATE TENSOROPS_BENCH_EIGEN)
    target_link_libraries(compare PRIVATE Eigen3::Eigen)
else()
    message(NOTICE "Eigen 5 was not found, and is left out of the benchmarks")
endif()
