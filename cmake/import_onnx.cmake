# tensorops_import_onnx(NAME MODEL file.onnx [DIMS name=1 name=1:512...] [CONSTANTS name=file.npy...] [DEPENDS file...]
#                       [PORTABLE])
#
# Imports a model as a build step, and defines the interface library NAME. Code that links it can include
# <NAME/model.hpp> and <NAME/packed.hpp>, whose namespace is NAME. Sets NAME_WEIGHTS to the folder of the weights.
# DEPENDS lists further files whose change repeats the import, such as external weights.
# With PORTABLE, NAME is a static library that holds the model for each instruction set, behind <NAME/portable.hpp>.
function(tensorops_import_onnx name)
    cmake_parse_arguments(PARSE_ARGV 1 given PORTABLE MODEL "DIMS;CONSTANTS;DEPENDS")
    if(NOT given_MODEL OR given_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "Usage: tensorops_import_onnx(NAME MODEL file [DIMS ...] [CONSTANTS ...] [DEPENDS ...] "
                            "[PORTABLE])")
    endif()
    if(NOT TARGET tensorops::onnx)
        message(FATAL_ERROR "tensorops_import_onnx needs tensorops to be built with -DTENSOROPS_ONNX=ON")
    endif()

    cmake_path(ABSOLUTE_PATH given_MODEL)
    set(options --namespace ${name})
    foreach(dim IN LISTS given_DIMS)
        list(APPEND options --dim ${dim})
    endforeach()
    foreach(constant IN LISTS given_CONSTANTS)
        list(APPEND options --constant ${constant})
        string(REGEX MATCH "=(.*)" file ${constant})
        list(APPEND given_DEPENDS ${CMAKE_MATCH_1})
    endforeach()

    set(root ${CMAKE_CURRENT_BINARY_DIR}/tensorops_onnx)
    set(files ${root}/${name}/model.hpp ${root}/${name}/packed.hpp)
    if(given_PORTABLE)
        list(APPEND options --portable)
        list(APPEND files ${root}/${name}/portable.hpp ${root}/${name}/portable.cpp)
    endif()
    add_custom_command(OUTPUT ${files}
                       COMMAND tensorops::onnx ${given_MODEL} --output ${root}/${name} ${options}
                       DEPENDS tensorops::onnx ${given_MODEL} ${given_DEPENDS}
                       WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                       COMMENT "Importing ${given_MODEL}" VERBATIM)
    if(given_PORTABLE)
        add_library(${name} STATIC)
        tensorops_portable_sources(${name} ${root}/${name}/portable.cpp)
        target_link_libraries(${name} PRIVATE tensorops::tensorops)
        target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O2>)
        set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    else()
        add_library(${name} INTERFACE ${root}/${name}/model.hpp)
    endif()
    target_include_directories(${name} INTERFACE ${root})
    target_link_libraries(${name} INTERFACE tensorops::tensorops)
    set(${name}_WEIGHTS ${root}/${name}/weights PARENT_SCOPE)
endfunction()
