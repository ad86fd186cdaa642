# The target header_check: each header compiles alone, and all of them link twice into one program. An emulator build
# takes the GPU's headers, but for the one that only nvcc reads. Other builds take the rest.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/*.hpp)
if(TENSOROPS_GPU)
    list(FILTER headers INCLUDE REGEX "/gpu[./]")
    list(REMOVE_ITEM headers tensorops/gpu/runtime/cuda.hpp)
else()
    list(FILTER headers EXCLUDE REGEX "/gpu[./]")
endif()

add_executable(header_check EXCLUDE_FROM_ALL)
target_link_libraries(header_check PRIVATE tensorops_development benchmark)

function(tensorops_add_header_check name content)
    file(GENERATE OUTPUT header_checks/${name}.cpp CONTENT "${content}")
    target_sources(header_check PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/header_checks/${name}.cpp)
endfunction()

set(every_include "")
foreach(header IN LISTS headers)
    # Where the macro is not defined, a namespace of that very name would be opened without complaint.
    file(STRINGS ${PROJECT_SOURCE_DIR}/include/${header} uses_macro REGEX "namespace .*TENSOROPS_ABI" LIMIT_COUNT 1)
    set(content "#include <${header}>\n")
    if(uses_macro)
        string(APPEND content "static_assert(TENSOROPS_LANES > 0);\n")
    endif()
    tensorops_add_header_check(${header} "${content}")
    string(APPEND every_include "#include <${header}>\n")
endforeach()
tensorops_add_header_check(main "${every_include}int main() {}\n")
