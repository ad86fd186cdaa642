# Every .cpp file here is a program. Run with no argument it is also a test, so it checks its own result.
tensorops_find_sources(sources examples/*.cpp)
list(FILTER sources EXCLUDE REGEX "/llm/") # it needs a model, which ./dev llm fetches
list(FILTER sources EXCLUDE REGEX "/portable/") # a project of its own, which tests/portable/check builds
find_package(TBB QUIET)
if(NOT TBB_FOUND)
    list(FILTER sources EXCLUDE REGEX "tbb")
endif()
foreach(source IN LISTS sources)
    tensorops_add_program(target ${source})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests) # for the reference evaluator
    if(source MATCHES "${TENSOROPS_UNOPTIMISED}" AND NOT TENSOROPS_GPU)
        target_compile_options(${target} PRIVATE -O0)
    endif()
    if(source MATCHES "tbb")
        target_link_libraries(${target} PRIVATE TBB::tbb)
    endif()
    add_test(NAME ${source} COMMAND ${target})
endforeach()
