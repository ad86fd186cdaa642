// Running in the caller's memory instead of allocating: `workspace_bytes` and `with_workspace`.
#pragma once

#include <tensorops/execute/run.hpp>

namespace tensorops {

/// What the address of a caller's workspace must be a multiple of.
inline constexpr int workspace_alignment = 64;

namespace detail::inline TENSOROPS_ABI {

/// An executor with memory that the caller lends it.
template <class Executor>
struct borrowing : Executor {
    void* workspace = nullptr;
    std::int64_t bytes = 0;
};

template <class Executor>
struct backend<borrowing<Executor>> : backend<Executor> {
    struct buffer {
        void* first = nullptr;
        void* data() const { return first; }
    };

    static borrowing<Executor> resolve(const borrowing<Executor>& executor) {
        return {backend<Executor>::resolve(executor), executor.workspace, executor.bytes};
    }
    static buffer allocate(const borrowing<Executor>& executor, std::int64_t needed) {
        if (needed > executor.bytes)
            refuse("workspace", "the call needs {} bytes, but {} were given", needed, executor.bytes);
        return {executor.workspace};
    }
    static void check_apart(const borrowing<Executor>& executor, const region& other) {
        if (overlap({.data = executor.workspace, .element_size = 1, .rank = 1, .extents = &executor.bytes}, other))
            refuse("workspace", "it overlaps an argument or an output");
    }
};

} // namespace detail::inline TENSOROPS_ABI

/// An executor for `run`, `run_into` and `prepare` that keeps values between stages, and scratch, in the given memory.
/// That must be in the executor's memory, and serves one call at a time. It need not be cleared.
template <detail::launches Executor>
detail::borrowing<Executor> with_workspace(const Executor& executor, void* workspace, std::int64_t bytes) {
    if (bytes < 0) detail::refuse("workspace", "its size is {}", bytes);
    if (workspace == nullptr && bytes != 0)
        detail::refuse("workspace", "it is a null pointer, but has {} bytes", bytes);
    if (reinterpret_cast<std::uintptr_t>(workspace) % workspace_alignment != 0)
        detail::refuse("workspace", "its address is not a multiple of {}", workspace_alignment);
    return {executor, workspace, bytes};
}

/// The workspace that `run_into` needs for these arguments. No elements are read but those that decide a shape, so
/// views of a null pointer will do. Only with the real pointers does it include the copy that an input needs
/// if an output overwrites it too early.
template <detail::launches Executor, class F, class Out, class... Arguments>
std::int64_t workspace_bytes(const Executor& executor, F /*f*/, Out&& out, const Arguments&... arguments) {
    using check = detail::check_of<detail::backend<Executor>::lives_in, F, detail::output_types<Out>, Arguments...>;
    if constexpr (check::failure.size != 0) {
        return decltype(detail::error_of<check>()){};
    } else {
        using program = typename check::program_type;
        const auto c = detail::make_call<typename program::traced>(out, arguments...);
        return detail::launcher<Executor, program>::measure(detail::backend<Executor>::resolve(executor), c);
    }
}

} // namespace tensorops
