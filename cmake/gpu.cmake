# Builds the project's own programs for the GPU back end that TENSOROPS_GPU names. Each back end adds its flags to
# tensorops_development, and says in tensorops_compile_for_gpu what a source file that holds kernels needs.
set(TENSOROPS_GPU_ARCHITECTURES "" CACHE STRING "Such as gfx90a;gfx1030, or 90. Empty means this machine's GPU")

if(TENSOROPS_GPU STREQUAL "emulator")
    set(TENSOROPS_EMULATED_WAVE 64 CACHE STRING "The emulator's wave size: 32 or 64")
    set(emulator ${PROJECT_SOURCE_DIR}/tests/gpu/emulator)
    find_library(TENSOROPS_BOOST_CONTEXT boost_context REQUIRED)

    add_library(tensorops_emulator STATIC ${emulator}/devices.cpp ${emulator}/memory.cpp ${emulator}/streams.cpp
                ${emulator}/threads.cpp)
    target_compile_options(tensorops_emulator PRIVATE -O2 -fno-sanitize=all ${warnings})
    target_compile_definitions(tensorops_emulator INTERFACE TENSOROPS_EMULATED_WAVE=${TENSOROPS_EMULATED_WAVE})
    target_include_directories(tensorops_emulator INTERFACE ${emulator})
    target_link_libraries(tensorops_emulator PRIVATE ${TENSOROPS_BOOST_CONTEXT})
    target_link_options(tensorops_emulator INTERFACE LINKER:-T,${emulator}/shared_memory.ld)
    target_link_libraries(tensorops_development INTERFACE tensorops_emulator)

    # Plain C++ has no `kernel<<<grid, block>>>(...)`, so a file that launches that way is compiled from a copy.
    function(tensorops_compile_for_gpu variable)
        file(READ ${${variable}} text)
        if(text MATCHES "<<<")
            set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${${variable}})
            string(REGEX REPLACE "([a-z_0-9]+(<[^<>;]*>)?)[ \n]*<<<([^;]*)>>>" "emulator::launcher(\\1, \\3)" text "${text}")
            cmake_path(GET ${variable} FILENAME name)
            set(copy ${CMAKE_CURRENT_BINARY_DIR}/emulated/${name})
            file(CONFIGURE OUTPUT ${copy} CONTENT "#line 1 \"${${variable}}\"\n@text@" @ONLY)
            cmake_path(GET ${variable} PARENT_PATH beside)
            set_property(SOURCE ${copy} PROPERTY INCLUDE_DIRECTORIES ${beside})
            set(${variable} ${copy} PARENT_SCOPE)
        endif()
    endfunction()

elseif(TENSOROPS_GPU STREQUAL "hip")
    # The C++ compiler is hipcc or clang. CMake's own HIP language cannot find Debian's ROCm.
    set(hip_flags -x hip)
    if(NOT CMAKE_CXX_COMPILER MATCHES "hipcc")
        find_path(TENSOROPS_DEVICE_LIBRARIES ocml.bc REQUIRED
                  PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/amdgcn/bitcode)
        list(APPEND hip_flags --rocm-path=/usr --rocm-device-lib-path=${TENSOROPS_DEVICE_LIBRARIES}
                              -mcode-object-version=4)
        target_link_libraries(tensorops_development INTERFACE amdhip64)
    endif()
    list(TRANSFORM TENSOROPS_GPU_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE hip_targets)

    function(tensorops_compile_for_gpu variable)
        set_property(SOURCE ${${variable}} PROPERTY COMPILE_OPTIONS ${hip_flags} ${hip_targets})
    endfunction()

elseif(TENSOROPS_GPU STREQUAL "cuda")
    # The architecture and the standard are passed as flags, since older CMakes know neither `native` nor CUDA C++20.
    set(CMAKE_CUDA_ARCHITECTURES OFF)
    enable_language(CUDA)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(cuda_flags --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra
                   $<$<BOOL:${TENSOROPS_WERROR}>:-Werror=all-warnings>)
    set(cuda_targets -arch=native)
    if(TENSOROPS_GPU_ARCHITECTURES)
        list(TRANSFORM TENSOROPS_GPU_ARCHITECTURES REPLACE ".+" "-gencode=arch=compute_\\0,code=sm_\\0"
             OUTPUT_VARIABLE cuda_targets)
    endif()

    function(tensorops_compile_for_gpu variable)
        set_source_files_properties(${${variable}} PROPERTIES
                                    LANGUAGE CUDA COMPILE_OPTIONS "${cuda_flags};${cuda_targets}")
    endfunction()

else()
    message(FATAL_ERROR "TENSOROPS_GPU is emulator, hip or cuda, not ${TENSOROPS_GPU}")
endif()
