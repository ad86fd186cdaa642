# The target header_check: each public header compiles alone, and all headers link twice into one program. An emulator
# build takes the GPU's headers, but for those that only nvcc reads. Other builds take the rest.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/*.hpp)
if(TENSOROPS_GPU)
    list(FILTER headers INCLUDE REGEX "/(gpu|blas)[./]")
    list(REMOVE_ITEM headers tensorops/gpu/runtime/cuda.hpp tensorops/gpu/blas/cublas.hpp)
else()
    list(FILTER headers EXCLUDE REGEX "/(gpu|blas)[./]")
endif()

add_executable(header_check EXCLUDE_FROM_ALL)
target_link_libraries(header_check PRIVATE tensorops_development benchmark)

function(tensorops_add_header_check name content)
    file(GENERATE OUTPUT header_checks/${name}.cpp CONTENT "${content}")
    target_sources(header_check PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/header_checks/${name}.cpp)
endfunction()

set(every_include "")
foreach(header IN LISTS headers)
    if(header MATCHES "^tensorops/([a-z_]+|bench/gpu)[.]hpp$")
        tensorops_add_header_check(${header} "#include <${header}>\n")
    endif()
    string(APPEND every_include "#include <${header}>\n")
endforeach()
tensorops_add_header_check(main "${every_include}int main() {}\n")
