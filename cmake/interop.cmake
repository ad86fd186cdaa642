# The tests and examples in the interop/ directories, which need MPI, and a conda environment with PyTorch, mdspan and
# DLPack 1. TENSOROPS_INTEROP is its path. The PyTorch op is built with the system's DLPack, so two versions are tested.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

foreach(source IN ITEMS tests/interop/dlpack_test.cpp tests/interop/mdspan_test.cpp)
    tensorops_add_program(target ${source})
    target_link_libraries(${target} PRIVATE tensorops_test_main)
    target_include_directories(${target} SYSTEM PRIVATE ${TENSOROPS_INTEROP}/include)
    add_test(NAME ${source} COMMAND ${target})
endforeach()

add_library(torch_op MODULE examples/interop/torch_op.cpp)
target_link_libraries(torch_op PRIVATE tensorops_development)
add_test(NAME examples/interop/torch_op.py
         COMMAND ${TENSOROPS_INTEROP}/bin/python ${PROJECT_SOURCE_DIR}/examples/interop/torch_op.py
                 $<TARGET_FILE:torch_op>)

tensorops_add_program(target examples/interop/sharded_embedding.cpp)
target_link_libraries(${target} PRIVATE MPI::MPI_CXX)
# Three ranks make uneven shards. They talk through shared memory, and may run in a container, as root, on fewer cores.
add_test(NAME examples/interop/sharded_embedding.cpp
         COMMAND ${MPIEXEC_EXECUTABLE} -n 3 --oversubscribe --allow-run-as-root --mca pml ob1 --mca btl self,vader
                 --mca oob_tcp_if_include lo $<TARGET_FILE:${target}>)
