// The one kernel, whose first blocks check a stage's indices while the rest run a body, and how the host launches it.
#pragma once

#include <tensorops/gpu/kernels/check_indices.hpp>
#include <tensorops/gpu/kernels/lane_proof.hpp>
#include <tensorops/gpu/kernels/sweep.hpp>
#include <tensorops/gpu/kernels/team.hpp>

#include <string>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// About how many threads keep a large GPU's memory busy. It is a constant so that results do not depend on the device.
inline constexpr std::int64_t filling_threads = 1 << 17;

/// For each statement of a stage, the number of its divider and the binding's value that it divides by, or -1.
template <class Stage>
struct statement_dividers {
    int count = 0;
    int number[Stage::statements::size + 1]{};
    int value[Stage::statements::size + 1]{}; // by divider

    constexpr statement_dividers() {
        for (const operand_data& operand : Stage::operands::all()) {
            for (int i = operand.first_statement; i < operand.first_statement + operand.statements; ++i) {
                const statement l = Stage::statements::at[i];
                number[i] = -1;
                if (l.is != term::quotient || !l.b.is_statement) continue;
                const statement by = Stage::statements::at[operand.first_statement + l.b.value];
                if (by.is != term::parameter) continue;
                for (number[i] = 0; number[i] < count && value[number[i]] != by.a.value;) ++number[i];
                if (number[i] == count) value[count++] = static_cast<int>(by.a.value);
            }
        }
    }
};

/// The context of a stage that the host launches.
template <class Stage>
struct launched {
    using stage = Stage;
    template <int Port>
    static constexpr residence residence_of = residence::memory;
    static constexpr bool has_scalars = false;
    static constexpr bool is_launched = true;
    static constexpr statement_dividers<Stage> divides{};

    typename Stage::binding b;
    divider dividers[divides.count + 1];

    explicit launched(const typename Stage::binding& bound) : b(bound) {
        for (int i = 0; i < divides.count; ++i) dividers[i] = divider(std::abs(b.values[divides.value[i]]));
    }

    template <int Statement>
    TENSOROPS_DEVICE auto divider_for([[maybe_unused]] std::int64_t divisor) const {
        constexpr int number = divides.number[Statement];
        if constexpr (number < 0)
            return plain_divider(divisor);
        else
            return dividers[number];
    }
};

/// Whether the strides allow 32-bit points. Offsets are summed in 64 bits either way.
template <class Stage>
bool strides_are_short(const typename Stage::binding& b) {
    bool all = true;
    for (const operand_data& operand : Stage::operands::all())
        for (int k = 0; k < Stage::rank; ++k)
            all = all && dim{-INT32_MAX, INT32_MAX}.contains(b.values[operand.values + 1 + k]);
    return all;
}

/// Whether a call suits packs that a kernel does not check.
template <class Stage, packing P>
bool suits_packs(const typename Stage::binding& b) {
    if (b.values[P.along] % P.width != 0 || !all_packs_fit<Stage, P>(b)) return false;
    if constexpr (P.are == fit::proven)
        return all_follow_patterns<Stage, P.width>(b);
    else
        return true;
}

template <class Stage, class Body>
struct kernel_argument {
    launched<Stage> context;
    Body body;
    fault_log faults;
    std::int64_t first_block; // those below 0 check indices
    int checking_blocks;
};

template <class Stage>
TENSOROPS_DEVICE_APART void check_in_blocks(const typename Stage::binding& b, fault_log faults, int block, int blocks) {
    const std::int64_t threads = blockDim.x;
    check_rules<Stage>(b, faults, block * threads + threadIdx.x, blocks * threads,
                       std::make_integer_sequence<int, Stage::rules::size>{});
}

template <class Stage, int... Rule>
int blocks_to_check([[maybe_unused]] const typename Stage::binding& b, int threads,
                    std::integer_sequence<int, Rule...> /*rules*/) {
    constexpr std::int64_t per_thread = 4;
    std::int64_t indices = 0;
    ((indices = larger(indices, index_check<Stage, Rule>(b).size())), ...);
    return static_cast<int>(smaller(divide_up(indices, per_thread * threads), filling_threads / threads));
}

/// A body is trivially copyable, and has `most_threads` and a device function `run(context, block)`.
template <class Stage, class Body>
__global__ void __launch_bounds__(Body::most_threads)
    kernel(TENSOROPS_KERNEL_ARGUMENT kernel_argument<Stage, Body> argument) {
    const std::int64_t block = argument.first_block + blockIdx.x;
    if constexpr (Stage::rules::size != 0) {
        if (block < 0)
            return check_in_blocks<Stage>(argument.context.b, argument.faults, static_cast<int>(~block),
                                          argument.checking_blocks);
    }
    argument.body.run(argument.context, block);
}

/// nvcc names a kernel as its arguments were spelled, which for a stage is through the user's lambda, and a local
/// lambda cannot be named. So the stage is spelled afresh from its parts.
template <loop_data Loops, class... Parts, class Body>
auto* kernel_taking(const kernel_argument<stage<Loops, Parts...>, Body>* /*argument*/) {
    return &kernel<stage<Loops, Parts...>, Body>;
}

/// For a stage with no results, whose indices must still be checked.
struct no_body {
    static constexpr int most_threads = block_threads;
    template <class Context>
    TENSOROPS_DEVICE void run(const Context& /*c*/, std::int64_t /*block*/) const {}
};

TENSOROPS_COLD inline void describe_launch(std::string& text, const char* name, packing packed, std::int64_t blocks,
                                           int threads) {
    message m;
    m << (text.empty() ? "" : "; ") << name << (packed.are == fit::skewed ? ", skewed packs of " : ", packs of ")
      << packed.width << ", " << blocks << " x " << threads << " threads";
    text += m.view();
}

/// Launches a stage's kernels on a stream or, given `description`, only says what it would launch.
template <class Stage>
struct dispatch {
    gpu_stream stream = nullptr;
    fault_log faults;
    void* scratch = nullptr;
    std::string* description = nullptr;
    bool has_scratch = true;
    mutable bool checks = true; // only the first of its kernels does

    /// Launches a kernel that knows nothing of the stage.
    template <class Argument>
    void start(const char* name, void (*function)(Argument), Argument argument, unsigned blocks) const {
        if (description != nullptr) return describe_launch(*description, name, {}, blocks, block_threads);
        check_status(start_kernel(function, blocks, block_threads, stream, argument), "launching a kernel");
    }

    /// `name` and `packed` are for printing.
    template <class Body>
    void launch(const char* name, packing packed, const typename Stage::binding& b, const Body& body,
                std::int64_t blocks, int threads) const {
        static_assert(sizeof(kernel_argument<Stage, Body>) <= 4096,
                      "tensorops: a stage's arguments exceed a kernel's 4096 bytes; split the function");
        if (description != nullptr) return describe_launch(*description, name, packed, blocks, threads);
        // A grid has fewer than 2^32 threads on AMD, and fewer than 2^31 blocks on NVIDIA.
        const std::int64_t most = UINT32_MAX / static_cast<unsigned>(larger(threads, 2));
        const int checking =
            std::exchange(checks, false)
                ? blocks_to_check<Stage>(b, threads, std::make_integer_sequence<int, Stage::rules::size>{})
                : 0;
        auto bound = b;
        if constexpr (Stage::statements::size != 0)
            if (packed.are == fit::proven) bound = with_starts_added<Stage>(b);
        for (kernel_argument<Stage, Body> argument{.context = launched<Stage>(bound),
                                                   .body = body,
                                                   .faults = faults,
                                                   .first_block = -checking,
                                                   .checking_blocks = checking};
             argument.first_block < blocks; argument.first_block += most)
            check_status(start_kernel(kernel_taking(&argument),
                                      static_cast<unsigned>(smaller(most, blocks - argument.first_block)),
                                      static_cast<unsigned>(threads), stream, argument),
                         "launching a kernel");
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
