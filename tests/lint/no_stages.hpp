// clang-tidy reads this before each file. It outranks the library's `launch`, so that `run` and `run_into` instantiate
// no stages, which would take most of the time. Prepared calls still do, so the executors are read through those.
#pragma once

namespace tensorops::detail {

template <class Program, class Executor, class Call>
void launch(const Executor& /*executor*/, Call&& /*call*/) {}

} // namespace tensorops::detail
