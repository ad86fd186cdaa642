// The executor under test. Cases written with `test::run` and `test::run_into` run on every executor.
#pragma once

#include <tensorops/tensorops.hpp>

#ifdef TENSOROPS_TEST_ON_GPU
#include <gpu/executor.hpp>
#else
namespace test {

inline constexpr bool on_host = true;

/// `to::run` on host tensors, views and numbers, giving host tensors.
template <class F, class... Arguments>
auto run(F f, const Arguments&... arguments) {
    return tensorops::run(tensorops::host{}, f, arguments...);
}

/// `to::run_into` on host tensors, views and numbers, keeping their layouts and their overlaps.
template <class F, class Out, class... Arguments>
void run_into(F f, Out&& out, const Arguments&... arguments) {
    tensorops::run_into(tensorops::host{}, f, out, arguments...);
}

} // namespace test
#endif
