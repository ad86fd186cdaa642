// Error text that can be composed at compile time as well as at run time.
#pragma once

#include <tensorops/core/config.hpp>
#include <tensorops/core/error.hpp>

#include <cstdint>
#include <string_view>

// Formatting runs once per failure, so optimising it would only cost every user compile time.
#if defined(__clang__)
#define TENSOROPS_COLD __attribute__((cold, noinline, optnone))
#elif defined(__CUDACC__)
#define TENSOROPS_COLD __attribute__((cold))
#else
#define TENSOROPS_COLD __attribute__((cold, noinline))
#endif

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Bounded text; what does not fit is dropped.
struct message {
    static constexpr int capacity = 400;
    char text[capacity + 1]{};
    int size = 0;

    TENSOROPS_COLD constexpr message& operator<<(std::string_view more) {
        for (const char c : more)
            if (size < capacity) text[size++] = c;
        return *this;
    }
    TENSOROPS_COLD constexpr message& operator<<(std::int64_t number) {
        char digits[20]{};
        int first = 20;
        const auto bits = static_cast<std::uint64_t>(number);
        for (std::uint64_t rest = number < 0 ? 0 - bits : bits; first == 20 || rest != 0; rest /= 10)
            digits[--first] = static_cast<char>('0' + rest % 10);
        if (number < 0) digits[--first] = '-';
        return *this << std::string_view(digits + first, static_cast<std::size_t>(20 - first));
    }
    constexpr std::string_view view() const { return {text, static_cast<std::size_t>(size)}; }

    /// Appends `format`, calling `write_hole(k)` in place of its k-th "{}".
    template <class WriteHole>
    TENSOROPS_COLD constexpr void expand(const char* format, WriteHole write_hole) {
        for (int hole = 0; *format != 0; ++format) {
            if (format[0] == '{' && format[1] == '}') {
                write_hole(hole++);
                ++format;
            } else if (size < capacity) {
                text[size++] = *format;
            }
        }
    }
};

template <class Error>
[[noreturn]] TENSOROPS_COLD void throw_formatted(std::string_view who, const char* format,
                                                 const std::int64_t* numbers) {
    message out;
    out << who << ": ";
    out.expand(format, [&](int hole) { out << numbers[hole]; });
    raise<Error>(out.text);
}

/// Throws "who: format", with the numbers in place of each "{}". Kernels cannot throw, so there it traps.
/// `who` becomes a string_view only on the host: in a kernel, that would be a call, and a call needs a stack.
template <class Error = invalid_argument, class Name, class... Numbers>
[[noreturn]] TENSOROPS_HOST_DEVICE void refuse([[maybe_unused]] Name who, [[maybe_unused]] const char* format,
                                               [[maybe_unused]] Numbers... numbers) {
#if defined(__CUDA_ARCH__)
    __trap();
    __builtin_unreachable();
#elif defined(TENSOROPS_DEVICE_PASS)
    __builtin_trap();
#else
    const std::int64_t all[] = {static_cast<std::int64_t>(numbers)..., 0};
    throw_formatted<Error>(who, format, all);
#endif
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
