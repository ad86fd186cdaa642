// Turns what a constexpr pass computes into a constant, and constants into types.
#pragma once

#include <tensorops/core/config.hpp>
#include <tensorops/core/list.hpp>

#include <array>
#include <utility>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class Pass, int Capacity>
inline constexpr auto result_at = Pass::template run<Capacity>(); // past the step limit? Raise -fconstexpr-steps

/// The result of `Pass::run<Capacity>()`. Memory cannot outlive constant evaluation, so the result needs a fixed size;
/// a pass runs a second time only where its first guess was too small. Each variable has the compiler's whole budget.
template <class Pass>
struct frozen_result {
    static constexpr int capacity = larger(result_at<Pass, Pass::first_capacity>.needs(), Pass::first_capacity);
    static constexpr const auto& value = result_at<Pass, capacity>;
};

/// A pass's result is a struct of lists that is a template on how they are held: growing, frozen or viewed. Each list
/// states its share of the capacity in sixteenths.
template <class T, int Share>
using growing = list<T>;
template <class T, int Share>
using viewed = list_view<T>;
template <int Capacity>
struct frozen {
    template <class T, int Share>
    using list = frozen_list<T, Capacity * Share / 16 + 1>;
};

/// Constants as a type. In device code, index `at` only in constant expressions: nvcc compiles other reads to a trap.
template <class T, T... Items>
struct table {
    static constexpr int size = sizeof...(Items);
    static constexpr T at[sizeof...(Items) + 1] = {Items..., T{}};
    static constexpr list_view<T> all() { return {at, size}; }
};

template <class T, class Holder, auto Member, int First, int... I>
auto find_table(std::integer_sequence<int, I...>) -> table<T, (Holder::value.*Member).items[First + I]...>;

/// A frozen list in `Holder::value`, or a part of it, as a table.
template <class T, class Holder, auto Member, int First = 0, int Count = (Holder::value.*Member).size>
using table_of = decltype(find_table<T, Holder, Member, First>(std::make_integer_sequence<int, Count>{}));

/// g++ takes time in the square of a pack's length to expand it, so what may be longer than this is made in parts.
inline constexpr int longest_pack = 128;

/// Tables, one after another.
template <class T, class... Parts>
struct long_table {
    static constexpr int size = (Parts::size + ...);
    static constexpr std::array<T, size> at = [] {
        std::array<T, size> items{};
        T* next = items.data();
        for (const list_view<T> part : {Parts::all()...})
            for (const T& item : part) *next++ = item;
        return items;
    }();
    static constexpr list_view<T> all() { return {at.data(), size}; }
};

template <class T, class Holder, auto Member, class Parts>
struct find_long_table {
    using type = table_of<T, Holder, Member>;
};
template <class T, class Holder, auto Member, int... Part>
    requires(sizeof...(Part) > 1)
struct find_long_table<T, Holder, Member, std::integer_sequence<int, Part...>> {
    static constexpr int size = (Holder::value.*Member).size;
    using type = long_table<
        T, table_of<T, Holder, Member, Part * longest_pack, smaller(size - Part * longest_pack, longest_pack)>...>;
};

/// As `table_of`, for a list that grows with the function.
template <class T, class Holder, auto Member>
using long_table_of = typename find_long_table<
    T, Holder, Member, std::make_integer_sequence<int, divide_up((Holder::value.*Member).size, longest_pack)>>::type;

template <class T, class Table, int First, int... I>
TENSOROPS_HOST_DEVICE auto find_part(std::integer_sequence<int, I...>) -> table<T, Table::at[First + I]...>;

template <class T, class Table, int First, int Count>
using part_of = decltype(find_part<T, Table, First>(std::make_integer_sequence<int, Count>{}));

template <class... T>
struct types {};

template <int I, class T>
struct numbered {
    using type = T;
};
template <class Numbers, class... T>
struct numbering;
template <int... I, class... T>
struct numbering<std::integer_sequence<int, I...>, T...> : numbered<I, T>... {};
template <int I, class T>
constexpr numbered<I, T> pick(const numbered<I, T>*);
template <class... T>
constexpr numbering<std::make_integer_sequence<int, sizeof...(T)>, T...>* number_all(types<T...>);

template <int I, class Types>
using type_at = typename decltype(pick<I>(number_all(Types{})))::type;

/// Calls `f.template operator()<I>()` for each I below `Count`, in order. A fold expression would stop at 256 on clang.
template <int Count, class F>
__attribute__((always_inline)) constexpr void for_each_index([[maybe_unused]] F&& f) {
    if constexpr (Count == 1)
        f.template operator()<0>();
    else if constexpr (Count > 1)
        [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
            [[maybe_unused]] const int in_order[] = {(f.template operator()<I>(), 0)... };
        }(std::make_integer_sequence<int, Count>{});
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
