// clang-tidy reads this before each file but the examples. It outranks the library's `with_launcher`, so that calls
// instantiate no stages, which would take most of the time. The executors' templates are read through the examples.
#pragma once

#include <tensorops/core/config.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class Traced>
struct call;

struct any_result {
    template <class T>
    operator T() const;
};

template <class Executor, class Program, class F>
    requires true
any_result with_launcher(const call<typename Program::traced>& /*c*/, F /*f*/) {
    return {};
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
