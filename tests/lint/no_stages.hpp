// clang-tidy reads this before each file but the examples. It outranks the library's `launcher`, so that calls
// instantiate no stages, which would take most of the time. The executors' templates are read through the examples.
#pragma once

#include "../../include/tensorops/core/abi.hpp" // some files are compiled without the library

#include <cstdint>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class Executor, class Program, class Scheduled>
struct launcher;

template <class Executor, class Program, class Scheduled>
    requires true
struct launcher<Executor, Program, Scheduled> {
    static constexpr int stages = 1;
    static std::int64_t check_buffers(const auto& /*call*/) { return 0; }
    static std::int64_t bytes_needed(const auto&... /*arguments*/) { return 0; }
    static void run(const auto&... /*arguments*/) {}
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
