# A user's project that imports a model as a build step, with an installed tensorops.
cmake_minimum_required(VERSION 3.22)
project(onnx_consumer LANGUAGES CXX)
find_package(tensorops REQUIRED)

tensorops_import_onnx(scaler MODEL ${MODELS}/model.onnx DIMS rows=1:8 CONSTANTS axes=${MODELS}/axes.npy)
tensorops_import_onnx(anywhere MODEL ${MODELS}/model.onnx DIMS rows=1:8 CONSTANTS axes=${MODELS}/axes.npy PORTABLE)
target_compile_options(anywhere PRIVATE -O0 -Wall -Wextra -Werror)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE scaler anywhere)
target_compile_definitions(consumer PRIVATE WEIGHTS="${scaler_WEIGHTS}" PORTABLE_WEIGHTS="${anywhere_WEIGHTS}")
