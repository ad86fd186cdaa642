# What find_package(tensorops) reads. There is no dependency to find.
include(${CMAKE_CURRENT_LIST_DIR}/tensorops-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/import_onnx.cmake)
