# tensorops_portable_sources(TARGET SOURCE...)
#
# Adds sources to a target, and builds each for x86-64, x86-64-v3 and x86-64-v4 with the target's own flags. Their
# functions run as the best of those that the processor has. For other processors the sources are built as usual.
function(tensorops_portable_sources target)
    if(NOT TARGET ${target} OR NOT ARGN)
        message(FATAL_ERROR "Usage: tensorops_portable_sources(TARGET SOURCE...)")
    endif()
    target_sources(${target} PRIVATE ${ARGN})
    if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
        return()
    endif()
    if(NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
        message(FATAL_ERROR "tensorops_portable_sources needs a Ninja or Makefile generator, not ${CMAKE_GENERATOR}")
    endif()

    set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_DEFINITIONS TENSOROPS_PORTABLE)
    set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target} PROPERTIES
                                SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
    get_property(script GLOBAL PROPERTY TENSOROPS_PORTABLE_SCRIPT)
    get_property(launcher TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER)
    if(NOT script IN_LIST launcher)
        set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER bash ${script} --only-marked ${launcher})
    endif()
endfunction()
