# A program that is built once, and uses AVX2 or AVX-512 wherever it finds them.
cmake_minimum_required(VERSION 3.22)
project(portable_example LANGUAGES CXX)
find_package(tensorops 0.2 REQUIRED)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE tensorops::tensorops)
target_compile_options(app PRIVATE -O2)
tensorops_portable_sources(app kernels.cpp)
