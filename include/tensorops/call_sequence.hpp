// Calls that run one after another in shared memory: the way to run what is too long to compile as one function.
#pragma once

#include <tensorops/tensorops.hpp>

#include <functional>
#include <vector>

namespace tensorops::inline TENSOROPS_ABI {

/// Calls on the host, with their shapes checked, that share one workspace. It refers to their tensors, holds copies of
/// views and numbers, and must not run on two threads at once.
template <class Executor>
class call_sequence {
    static_assert(detail::backend<Executor>::lives_in == memory::host && !detail::borrows<Executor>,
                  "tensorops: a call_sequence runs on the host, in a workspace of its own");

public:
    explicit call_sequence(const Executor& executor) : executor_(executor) {}

    /// Memory for what one call passes to later ones. It lives as long as the sequence.
    template <class T, dim... E>
    view<T, E...> temporary(const typename view<T, E...>::extents_type& extents) {
        const std::int64_t bytes = detail::saturating_multiply(outline<T, E...>(extents).size(), sizeof(T));
        return {static_cast<T*>(take(bytes)), extents};
    }
    /// Lets later temporaries take the memory of one that no further call reads.
    template <class T, dim... E>
    void release(const view<T, E...>& x) {
        for (block& each : blocks_) each.is_free = each.is_free || each.memory.data() == x.data();
    }

    /// These say that a view is the caller's input or output, and give it back. An output that overlaps any other is
    /// refused, since one call could overwrite what a later one reads.
    template <class T, dim... E>
    view<T, E...> input(const view<T, E...>& x) {
        return note(x.data(), x.size() * std::int64_t{sizeof(T)}, false), x;
    }
    template <class T, dim... E>
    view<T, E...> output(const view<T, E...>& x) {
        return note(x.data(), x.size() * std::int64_t{sizeof(T)}, true), x;
    }

    /// Appends a `run_into`. No argument that decides a shape may be a temporary.
    template <class F, class Out, class... Arguments>
    __attribute__((noinline)) void add(F /*f*/, const Out& out, const Arguments&... arguments) {
        static_assert(detail::owns_nothing<Out>, "tensorops: a call_sequence writes to a view, or a tuple of them");
        if (const std::int64_t bytes = tensorops::workspace_bytes(executor_, F{}, out, arguments...); bytes > bytes_) {
            workspace_ = detail::host_buffer(bytes);
            bytes_ = bytes;
        }
        calls_.emplace_back([out, ... held = held<Arguments>{arguments}](const detail::borrowing<Executor>& executor) {
            tensorops::run_into(executor, F{}, out, held.x...);
        });
    }

    void operator()() const {
        const auto executor = with_workspace(executor_, workspace_.data(), bytes_);
        for (const auto& each : calls_) each(executor);
    }

private:
    template <class X>
    struct held {
        std::conditional_t<detail::owns_nothing<X>, X, const X&> x;
    };
    struct block {
        detail::host_buffer memory;
        std::int64_t bytes;
        bool is_free;
    };
    struct given {
        std::uintptr_t first, last;
        bool is_output;
    };

    void* take(std::int64_t bytes) {
        block* best = nullptr;
        for (block& each : blocks_)
            if (each.is_free && each.bytes >= bytes && (best == nullptr || each.bytes < best->bytes)) best = &each;
        if (best == nullptr) best = &blocks_.emplace_back(block{detail::host_buffer(bytes), bytes, false});
        best->is_free = false;
        return best->memory.data();
    }

    void note(const void* data, std::int64_t bytes, bool is_output) {
        if (bytes == 0) return;
        const auto first = reinterpret_cast<std::uintptr_t>(data);
        const given added{first, first + static_cast<std::uintptr_t>(bytes), is_output};
        for (const given& each : given_)
            if ((is_output || each.is_output) && each.first < added.last && added.first < each.last)
                detail::refuse("call_sequence", "an output overlaps an input or another output");
        given_.push_back(added);
    }

    Executor executor_;
    std::vector<std::function<void(const detail::borrowing<Executor>&)>> calls_;
    std::vector<block> blocks_;
    std::vector<given> given_;
    detail::host_buffer workspace_;
    std::int64_t bytes_ = 0;
};

} // namespace tensorops::inline TENSOROPS_ABI
