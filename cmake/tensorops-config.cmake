# What find_package(tensorops) reads. There is no dependency to find.
include(${CMAKE_CURRENT_LIST_DIR}/tensorops-targets.cmake)
set_property(GLOBAL PROPERTY TENSOROPS_PORTABLE_SCRIPT
             ${CMAKE_CURRENT_LIST_DIR}/../../tensorops/portable/tensorops-portable)
include(${CMAKE_CURRENT_LIST_DIR}/portable.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/import_onnx.cmake)
