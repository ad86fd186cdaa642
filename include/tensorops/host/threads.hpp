// Shares work among the threads of the caller's pool or of OpenMP, where the work is worth it.
#pragma once

#include <tensorops/host/tuning.hpp>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace tensorops::detail {

/// Some work, cut into ranges that neither wait for nor depend on one another.
struct shared_work {
    void (*run)(const void* work, int share, std::int64_t first, std::int64_t last);
    const void* work;
    std::int64_t count;
    int shares;

    TENSOROPS_PER_BUILD void operator()(std::int64_t share) const {
        run(work, static_cast<int>(share), count / shares * share + smaller(share, count % shares),
            count / shares * (share + 1) + smaller(share + 1, count % shares));
    }
};

/// A user's `parallel_for`, without its type. Differently built objects may pass it to one another.
struct lent_pool {
    void (*run)(lent_pool* self, const shared_work& task);
    void (*destroy)(lent_pool* self);
    int owners = 1;
};

inline namespace TENSOROPS_ABI {

inline constexpr int max_threads = 1024;

/// How many threads an executor gets. Without a pool, 0 asks for OpenMP's default.
inline int granted_threads(const host& executor) {
    if (executor.detail != nullptr) return smaller(executor.threads, max_threads);
#ifdef _OPENMP
    return smaller(executor.threads == 0 ? omp_get_max_threads() : executor.threads, max_threads);
#else
    return 1;
#endif
}

inline int threads_for(int available, std::int64_t elements) {
    return available == 1 ? 1
                          : static_cast<int>(larger<std::int64_t>(
                                smaller<std::int64_t>(available, elements / tuning::elements_per_thread), 1));
}

inline __attribute__((noinline)) void run_shares(lent_pool* pool, const shared_work& task) {
    if (pool != nullptr) return pool->run(pool, task);
#ifdef _OPENMP
#pragma omp parallel for num_threads(task.shares) schedule(static, 1)
#endif
    for (int share = 0; share < task.shares; ++share) task(share);
}

/// Splits 0 up to `count` into at most `threads` ranges, and calls `work(share, first, last)` on each, perhaps at once.
template <class Work>
void share_out(const host& executor, int threads, std::int64_t count, const Work& work) {
    const auto run = +[](const void* erased, int share, std::int64_t first, std::int64_t last)
                          __attribute__((noinline)) { (*static_cast<const Work*>(erased))(share, first, last); };
    if (threads > 1 && count > 1)
        return run_shares(executor.detail,
                          {run, &work, count, static_cast<int>(smaller<std::int64_t>(threads, count))});
    run(&work, 0, 0, count);
}

} // namespace TENSOROPS_ABI
} // namespace tensorops::detail
