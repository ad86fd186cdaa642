// The loop nest of sort and top_k. A line's keys pass a threshold, which falls each time that the survivors are sorted.
#pragma once

#include <tensorops/host/ops/lines.hpp>
#include <tensorops/op/sort.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class Key>
struct keyed_index {
    Key key;
    std::int32_t index;
};

/// Places each item by counting those that come before it, which takes no branch.
template <class Key>
void sort_by_counting(const keyed_index<Key>* from, keyed_index<Key>* to, int count) {
    alignas(64) Key keys[tuning::counted_items + simd_lanes];
    for (int i = 0; i < count; ++i) keys[i] = from[i].key;
    store(keys + count, simd<Key>(0));
    for (int first = 0; first < count; first += simd_lanes) {
        const simd<Key> own = load(keys + first);
        const int last = smaller(first + simd_lanes, count);
        simd<std::int32_t> ranks = first;
        for (int i = 0; i < first; ++i) ranks = ranks + reinterpret_lanes<std::int32_t>(own < keys[i]);
        for (int i = first; i < last; ++i)
            ranks = ranks - reinterpret_lanes<std::int32_t>(keys[i] < own ||
                                                            (keys[i] == own && lane_index<std::int32_t>() > i - first));
        for (int i = last; i < count; ++i) ranks = ranks - reinterpret_lanes<std::int32_t>(keys[i] < own);
        for (int i = first; i < last; ++i) to[ranks[i - first]] = from[i];
    }
}

/// A stable sort, between two arrays. It leaves the result in `items`, and may swap the two to do that.
template <class Key>
__attribute__((noinline)) void sort_items(keyed_index<Key>*& items, keyed_index<Key>*& spare, std::int64_t count) {
    if (count <= tuning::counted_items) {
        sort_by_counting(items, spare, static_cast<int>(count));
        return std::swap(items, spare);
    }
    constexpr int bytes = sizeof(Key);
    const auto digit = [](Key key, int byte) {
        return static_cast<std::uint8_t>(key >> (8 * byte)) ^ (byte == bytes - 1 ? 0x80 : 0);
    };
    std::uint32_t places[bytes][256]{};
    for (std::int64_t i = 0; i < count; ++i)
#pragma GCC unroll 8
        for (int byte = 0; byte < bytes; ++byte) ++places[byte][digit(items[i].key, byte)];
    for (int byte = 0; byte < bytes; ++byte) {
        if (places[byte][digit(items[0].key, byte)] == count) continue;
        std::uint32_t before = 0;
        for (std::uint32_t& place : places[byte]) before += std::exchange(place, before);
        const keyed_index<Key>* const from = items;
        keyed_index<Key>* const to = spare;
        for (std::int64_t i = 0; i < count; ++i) to[places[byte][digit(from[i].key, byte)]++] = from[i];
        std::swap(items, spare);
    }
}

/// How many items are gathered before the best `k` of them are picked.
constexpr std::int64_t items_held(std::int64_t length, std::int64_t k) {
    return smaller(length, k + larger(k, tuning::least_candidates));
}

/// The first `k` items of a line, in order. `room` is for twice `items_held` and a vector.
template <bool Descending, class S>
__attribute__((noinline)) const auto* first_items(const S* line, std::int64_t stride, std::int64_t length,
                                                  std::int64_t k, void* room) {
    using key = order_key<S>;
    const std::int64_t most = items_held(length, k);
    auto* items = static_cast<keyed_index<key>*>(room);
    auto* spare = items + most + simd_lanes;
    std::int64_t count = 0;
    key threshold = 0;
    bool filters = false;
    constexpr std::int64_t piece = tuning::op_tile_elements / 4;
    alignas(64) S gathered[piece];
    for (std::int64_t first = 0; first < length; first += piece) {
        const std::int64_t size = smaller(piece, length - first);
        const S* from = line + first * stride;
        if (stride != 1) copy_plane<S, false>({gathered, 0, 1}, {std::exchange(from, +gathered), 0, stride}, 1, size);
        for (std::int64_t i = 0; i < size; i += simd_lanes) {
            while (filters && i + simd_lanes < size && !any(key_of_lanes<Descending>(load(from + i)) < threshold))
                i += simd_lanes;
            const int lanes = static_cast<int>(smaller<std::int64_t>(size - i, simd_lanes));
            alignas(64) key keys[simd_lanes];
            store(keys, key_of_lanes<Descending>(lanes == simd_lanes ? load(from + i) : load(from + i, lanes)));
            for (int lane = 0; lane < lanes; ++lane) {
                items[count] = {keys[lane], static_cast<std::int32_t>(first + i + lane)};
                count += !filters || keys[lane] < threshold ? 1 : 0;
            }
            if (count < most || most == length) continue;
            sort_items(items, spare, std::exchange(count, k));
            threshold = items[k - 1].key;
            filters = true;
        }
    }
    sort_items(items, spare, count);
    return items;
}

struct host_ordering {
    template <class Stage>
    static constexpr bool needs_scratch = true;

    template <class Stage, class... Inputs>
    static const char* method(const Inputs&... /*inputs*/) {
        return sizeof...(Inputs) == 1 ? "a sort for each line" : "a threshold and a sort for each line";
    }

    template <class Bound, class Job, class Input, class... Count>
    static std::int64_t scratch_bytes(const Job& job, const host& executor, const Input& x, const Count&... /*k*/) {
        return nest_of<Bound>(job, executor, x).scratch_bytes();
    }

    template <class Bound, class Job, class Input, class... Count>
    static void run(const Job& job, const Input& x, const Count&... /*k*/) {
        constexpr int along = Bound::get().axis_of(Job::rank);
        nest_of<Bound>(job, job.executor, x).run(job, [&](const axis_list& at, const auto& put, void* room) {
            const auto* line = &x.at(at);
            const std::int64_t k = job.extent(along);
            const auto* items = first_items<Bound::get().descending>(line, x.stride(along), x.extent(along), k, room);
            for (std::int64_t i = 0; i < k; ++i)
                put(i, read_element(line + items[i].index * x.stride(along)), items[i].index);
        });
    }

private:
    template <class Bound, class Stage, class Input>
    static auto nest_of(const op_job<Stage>& job, const host& executor, const Input& x) {
        constexpr int along = Bound::get().axis_of(Stage::rank);
        constexpr std::int64_t item = sizeof(keyed_index<order_key<typename Input::value_type>>);
        const std::int64_t held = items_held(x.extent(along), job.extent(along));
        return line_nest<Stage, along>(job, executor, x.extent(along) + 32 * held, 2 * (held + simd_lanes) * item);
    }
};

template <>
struct tuned_op<host, op::sort> : host_ordering {};
template <>
struct tuned_op<host, op::top_k> : host_ordering {};

} // namespace tensorops::detail::inline TENSOROPS_ABI
