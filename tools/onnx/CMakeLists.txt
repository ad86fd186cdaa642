# tensorops-onnx, the build-time importer. It needs only ONNX's message types: the library's own rules infer the shapes.
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(tensorops-onnx ${sources})
add_executable(tensorops::onnx ALIAS tensorops-onnx)
target_link_libraries(tensorops-onnx PRIVATE tensorops::tensorops onnx_proto)
# Most of each file's compile time is the library's ops, which a unity build instantiates once.
set_target_properties(tensorops-onnx PROPERTIES EXPORT_NAME onnx RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
set_source_files_properties(array.cpp read_model.cpp read_tensor.cpp PROPERTIES UNITY_GROUP reader)
list(FILTER sources EXCLUDE REGEX "/(array|read_model|read_tensor).cpp$")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP parsers)
if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(tensorops-onnx PRIVATE -Wall -Wextra -Werror)
endif()
