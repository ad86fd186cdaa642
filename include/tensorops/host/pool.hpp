// Running on the caller's threads instead of OpenMP's: `with_pool`.
#pragma once

#include <tensorops/execute/workspace.hpp>
#include <tensorops/host/executor.hpp>

namespace tensorops {

namespace detail {

/// Keeps a pool for as long as any executor names it. `std::shared_ptr` would add its header to every compile.
class shared_pool {
public:
    shared_pool() = default;
    explicit shared_pool(lent_pool* made) : pool_(made) {}
    shared_pool(const shared_pool& other) : pool_(other.pool_) {
        if (pool_ != nullptr) __atomic_add_fetch(&pool_->owners, 1, __ATOMIC_RELAXED);
    }
    shared_pool& operator=(shared_pool other) {
        std::swap(pool_, other.pool_);
        return *this;
    }
    ~shared_pool() {
        if (pool_ != nullptr && __atomic_sub_fetch(&pool_->owners, 1, __ATOMIC_ACQ_REL) == 0) pool_->destroy(pool_);
    }

    lent_pool* get() const { return pool_; }

private:
    lent_pool* pool_ = nullptr;
};

} // namespace detail

inline namespace TENSOROPS_ABI {

/// What `with_pool` gives. One that is made from a `host` has no pool, and runs as that does. Converting it to a `host`
/// leaves the pool behind.
class pooled_host : public host {
public:
    pooled_host(const host& settings = {}, const detail::shared_pool& pool = {})
        : host{settings.threads, settings.caches}, pool_(pool) {}

private:
    friend detail::backend<pooled_host>;
    detail::shared_pool pool_;
};

} // namespace TENSOROPS_ABI

namespace detail::inline TENSOROPS_ABI {

template <>
struct backend<pooled_host> : backend<host> {
    static const shared_pool& pool(const pooled_host& executor) { return executor.pool_; }
    static pooled_host resolve(pooled_host executor) {
        executor.detail = executor.pool_.get();
        if (executor.detail != nullptr && executor.threads == 0) {
            static const auto processors = static_cast<int>(larger(::sysconf(_SC_NPROCESSORS_ONLN), 1L));
            executor.threads = processors;
        }
        static_cast<host&>(executor) = backend<host>::resolve(executor);
        return executor;
    }
};

template <class ParallelFor>
struct pool_of : lent_pool {
    ParallelFor parallel_for;

    static void run_on(lent_pool* self, const shared_work& work) {
        shared_work task = work; // some pools take it by mutable reference
        static_cast<pool_of*>(self)->parallel_for(int{work.shares}, task);
    }
    static void destroy_it(lent_pool* self) { delete static_cast<pool_of*>(self); }
};

} // namespace detail::inline TENSOROPS_ABI

inline namespace TENSOROPS_ABI {

/// An executor that takes its threads from the caller. `parallel_for(count, task)` must call `task(i)` for each `i`
/// below `count`, in any order and on any threads, and return when all are done. `count` is an `int` of at most
/// `executor.threads`, where 0 means the number of processors. The executor and its copies keep one `parallel_for`.
template <class ParallelFor>
pooled_host with_pool(const host& executor, ParallelFor parallel_for) {
    constexpr bool is_callable = std::is_invocable_v<ParallelFor&, int, detail::shared_work&>;
    static_assert(is_callable, "tensorops: with_pool takes a callable parallel_for(int count, task)");
    if constexpr (is_callable) {
        if constexpr (requires { parallel_for.target_type(); } || std::is_pointer_v<ParallelFor>)
            if (!parallel_for) detail::refuse("with_pool", "parallel_for is empty");
        using pool = detail::pool_of<ParallelFor>;
        return {executor, detail::shared_pool(new pool{{&pool::run_on, &pool::destroy_it}, std::move(parallel_for)})};
    } else {
        return {};
    }
}

/// The same for an executor that has a workspace, which it keeps.
template <std::derived_from<host> Host, class ParallelFor>
detail::borrowing<pooled_host> with_pool(const detail::borrowing<Host>& executor, ParallelFor parallel_for) {
    return {with_pool(static_cast<const host&>(executor), std::move(parallel_for)), executor.workspace, executor.bytes};
}

} // namespace TENSOROPS_ABI
} // namespace tensorops
