// The containers of compile-time code. The standard ones are not constexpr in every build mode, and cost more steps.
#pragma once

#include <tensorops/core/dim.hpp>

#include <initializer_list>

namespace tensorops {

/// Up to `Capacity` items, held inline. Items past that are dropped and `overflowed()` says so.
template <class T, int Capacity = max_rank>
class small_list {
public:
    using value_type = T;

    TENSOROPS_PER_BUILD constexpr small_list() = default;
    TENSOROPS_PER_BUILD constexpr small_list(std::initializer_list<T> all) {
        for (const T& item : all) push_back(item);
    }
    TENSOROPS_PER_BUILD constexpr void push_back(const T& item) {
        if (count_ < Capacity)
            items_[count_++] = item;
        else
            dropped_ = true;
    }
    constexpr int size() const { return count_; }
    TENSOROPS_PER_BUILD constexpr bool empty() const { return count_ == 0; }
    constexpr bool overflowed() const { return dropped_; }
    TENSOROPS_PER_BUILD constexpr T& operator[](int i) { return items_[i]; }
    TENSOROPS_PER_BUILD constexpr const T& operator[](int i) const { return items_[i]; }
    constexpr const T* begin() const { return items_; }
    TENSOROPS_PER_BUILD constexpr const T* end() const { return items_ + count_; }

    TENSOROPS_PER_BUILD friend constexpr bool operator==(const small_list& a, const small_list& b) {
        if (a.count_ != b.count_) return false;
        for (int i = 0; i < a.count_; ++i)
            if (a.items_[i] != b.items_[i]) return false;
        return true;
    }

private:
    T items_[Capacity]{};
    int count_ = 0;
    bool dropped_ = false;
};

/// Axis numbers, or any other short list of integers.
using axis_list = small_list<std::int64_t>;

/// One axis, or a braced list of them.
struct axis_or_list : axis_list {
    TENSOROPS_PER_BUILD constexpr axis_or_list(std::initializer_list<std::int64_t> all) : axis_list(all) {}
    TENSOROPS_PER_BUILD constexpr axis_or_list(const axis_list& all) : axis_list(all) {}
    TENSOROPS_PER_BUILD constexpr axis_or_list(std::int64_t only) : axis_list{only} {}
};

namespace detail::inline TENSOROPS_ABI {

template <class T>
constexpr T smaller(T a, T b) {
    return b < a ? b : a;
}
template <class T>
constexpr T larger(T a, T b) {
    return a < b ? b : a;
}
constexpr int largest(std::initializer_list<int> all) {
    int most = 0;
    for (const int each : all) most = larger(most, each);
    return most;
}
template <class T>
constexpr T divide_up(T a, T b) {
    return (a + b - 1) / b;
}

constexpr std::uint64_t mix(std::uint64_t seed, std::int64_t word) {
    return ((seed >> 29 | seed << 35) ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15U;
}

/// The latest item of a hash chain, plus one. So a table of them starts empty at no cost.
using chain_head = int;

/// Consecutive items of some list.
struct range {
    int first = 0;
    int count = 0;
};

/// A growing array. Code that runs for every node of a function reads `.items[i]` in place of `[i]`, here and in the
/// views below: compilers limit the steps of a constant evaluation, and each call costs several.
template <class T>
class list {
public:
    constexpr list() = default;
    constexpr explicit list(int count, const T& each = T{})
        : items(new T[count + 1]), size(count), capacity_(count + 1) {
        for (int i = 0; i < count; ++i) items[i] = each;
    }
    constexpr list(list&& other) noexcept : items(other.items), size(other.size), capacity_(other.capacity_) {
        other.items = nullptr;
        other.size = other.capacity_ = 0;
    }
    list(const list&) = delete;
    list& operator=(const list&) = delete;
    list& operator=(list&&) = delete;
    constexpr ~list() { delete[] items; }

    /// Returns the new item's index. References to earlier items do not survive.
    constexpr int add(T item) {
        if (size == capacity_) grow();
        items[size] = item;
        return size++;
    }
    constexpr T& operator[](int i) { return items[i]; }
    constexpr const T& operator[](int i) const { return items[i]; }
    constexpr T* begin() const { return items; }
    constexpr T* end() const { return items + size; }

    T* items = nullptr;
    int size = 0;

private:
    constexpr void grow() {
        capacity_ = 4 * capacity_ + 8;
        T* moved = new T[capacity_];
        for (int i = 0; i < size; ++i) moved[i] = items[i];
        delete[] items;
        items = moved;
    }
    int capacity_ = 0;
};

/// A list that can be the value of a constexpr variable. `size` is the true size even when the items did not fit.
template <class T, int Capacity>
struct frozen_list {
    T items[Capacity]{};
    int size = 0;

    constexpr frozen_list() = default;
    constexpr frozen_list(const list<T>& from) : size(from.size) {
        if (size <= Capacity)
            for (int i = 0; i < size; ++i) items[i] = from.items[i];
    }
};

/// Read-only items of a list or a frozen list, so that passes need not be templates.
template <class T>
struct list_view {
    const T* items = nullptr;
    int size = 0;

    constexpr list_view() = default;
    constexpr list_view(const T* first, int count) : items(first), size(count) {}
    template <class List>
    constexpr list_view(const List& from) : items(from.items), size(from.size) {}
    constexpr const T& operator[](int i) const { return items[i]; }
    constexpr const T* begin() const { return items; }
    constexpr const T* end() const { return items + size; }
    constexpr list_view operator[](range part) const {
        return {part.count == 0 ? items : items + part.first, part.count};
    }
};

} // namespace detail::inline TENSOROPS_ABI
} // namespace tensorops
