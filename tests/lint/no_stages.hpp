// clang-tidy reads this before each file but a few examples. It outranks the library's `launcher`, so that calls
// instantiate no stages, which would take most of the time. The executors' templates are read through those examples.
#pragma once

#include "../../include/tensorops/core/abi.hpp" // some files are compiled without the library

#include <cstdint>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class Executor, class Program>
struct launcher;
struct call_memory;

template <class Executor, class Program>
    requires true
struct launcher<Executor, Program> {
    template <class Memory = call_memory>
    static Memory check(const auto&... /*arguments*/) {
        return {};
    }
    static std::int64_t measure(const auto&... /*arguments*/) { return 0; }
    static void run(const auto&... /*arguments*/) {}
    static int stage_count(const auto& /*call*/) { return 1; }
    static const char* describe(const auto&... /*arguments*/) { return ""; }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
