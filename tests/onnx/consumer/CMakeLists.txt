# A user's project that imports a model as a build step, with an installed tensorops.
cmake_minimum_required(VERSION 3.22)
project(onnx_consumer LANGUAGES CXX)
find_package(tensorops REQUIRED)

tensorops_import_onnx(scaler MODEL ${MODELS}/model.onnx DIMS rows=1:8 CONSTANTS axes=${MODELS}/axes.npy)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE scaler)
target_compile_definitions(consumer PRIVATE WEIGHTS="${scaler_WEIGHTS}")
