// Shares work among OpenMP threads, where the build has them and the work is worth it.
#pragma once

#include <tensorops/host/tuning.hpp>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace tensorops::detail::inline TENSOROPS_ABI {

#ifdef _OPENMP
inline constexpr bool has_threads = true;
#else
inline constexpr bool has_threads = false;
#endif

inline constexpr int max_threads = 1024;

/// How many threads a request gives. 0 asks for OpenMP's default.
inline int granted_threads([[maybe_unused]] int requested) {
#ifdef _OPENMP
    return smaller(requested == 0 ? omp_get_max_threads() : requested, max_threads);
#else
    return 1;
#endif
}

inline int threads_for(int available, std::int64_t elements) {
    return available == 1 ? 1
                          : static_cast<int>(larger<std::int64_t>(
                                smaller<std::int64_t>(available, elements / tuning::elements_per_thread), 1));
}

using share_function = void (*)(const void* work, int share, std::int64_t first, std::int64_t last);

inline __attribute__((noinline)) void run_shares(int shares, std::int64_t count, share_function run, const void* work) {
#ifdef _OPENMP
#pragma omp parallel for num_threads(shares) schedule(static, 1)
#endif
    for (int share = 0; share < shares; ++share)
        run(work, share, count / shares * share + smaller<std::int64_t>(share, count % shares),
            count / shares * (share + 1) + smaller<std::int64_t>(share + 1, count % shares));
}

/// Splits 0 up to `count` into at most `threads` ranges, and calls `work(share, first, last)` on each at once.
template <class Work>
void share_out([[maybe_unused]] int threads, std::int64_t count, const Work& work) {
#ifdef _OPENMP
    const share_function run =
        [](const void* erased, int share, std::int64_t first, std::int64_t last)
            __attribute__((noinline)) { (*static_cast<const Work*>(erased))(share, first, last); };
    if (threads > 1 && count > 1)
        return run_shares(static_cast<int>(smaller<std::int64_t>(threads, count)), count, run, &work);
    run(&work, 0, 0, count);
#else
    work(0, 0, count);
#endif
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
