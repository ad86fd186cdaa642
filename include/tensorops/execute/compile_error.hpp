// Shows a message, worked out at compile time, as one short compiler error.
#pragma once

#include <tensorops/core/list.hpp>
#include <tensorops/core/message.hpp>

#include <utility>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {
template <int Size>
struct text {
    char letters[Size];
};
} // namespace detail::inline TENSOROPS_ABI

/// Never defined: the compiler's complaint that it is incomplete shows the message, once and with no cascade.
#if defined(__clang__) && __clang_major__ < 15 // which prints a string as numbers
template <char... Message>
#else
template <detail::text... Message>
#endif
struct compile_error;

namespace detail::inline TENSOROPS_ABI {

// clang prints at most about 35 characters of a string in a template argument, so there it gets several, cut at spaces.
#ifdef __clang__
inline constexpr int piece_size = 32;
#else
inline constexpr int piece_size = message::capacity;
#endif

constexpr range piece_of(const message& m, int number) {
    range piece;
    for (int i = 0; i <= number; ++i) {
        piece = {piece.first + piece.count, smaller(piece_size, m.size - piece.first - piece.count)};
        int cut = piece.count;
        while (piece.first + piece.count < m.size && cut > 0 && m.text[piece.first + cut - 1] != ' ') --cut;
        if (cut != 0) piece.count = cut;
    }
    return piece;
}
constexpr int piece_count(const message& m) {
    int count = 0;
    while (piece_of(m, count).count != 0) ++count;
    return count;
}
template <class Failed, int Number>
constexpr auto piece_text() {
    constexpr range piece = piece_of(Failed::failure, Number);
    text<piece.count + 1> made{};
    for (int i = 0; i < piece.count; ++i) made.letters[i] = Failed::failure.text[piece.first + i];
    made.letters[piece.count] = 0;
    return made;
}

#if defined(__clang__) && __clang_major__ < 15
template <class Failed>
inline constexpr int error_parts = Failed::failure.size;
template <class Failed, int... Number>
auto find_error(std::integer_sequence<int, Number...>) -> compile_error<Failed::failure.text[Number]...>;
#else
template <class Failed>
inline constexpr int error_parts = piece_count(Failed::failure);
template <class Failed, int... Number>
auto find_error(std::integer_sequence<int, Number...>) -> compile_error<piece_text<Failed, Number>()...>;
#endif

/// Returns the incomplete type that shows `Failed::failure`. As an alias, g++ would print all of `Failed` before it.
template <class Failed>
    requires(!requires { Failed::trace_type::has_faulty_body; })
auto error_of() -> decltype(find_error<Failed>(std::make_integer_sequence<int, error_parts<Failed>>{}));

/// For a fault in a function's body, the compiler's own error is the only one. This repeats the faulty call, and a
/// compiler is silent about whatever follows from that. If the call passes after all, the message is shown.
template <class Failed>
    requires(Failed::trace_type::has_faulty_body)
auto error_of() {
    using trace = typename Failed::trace_type;
    using shown = decltype(find_error<Failed>(std::make_integer_sequence<int, error_parts<Failed>>{}));
    if constexpr (trace::compiles)
        return std::enable_if_t<trace::reads_only_arguments_and_constants(), shown>{};
    else
        return typename trace::template result<shown>{};
}

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
