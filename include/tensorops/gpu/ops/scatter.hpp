// The kernels for scatters whose lines are too few to fill a device. Unique updates are all made at once. Others are
// first sorted by where they go, so that each run of them has one thread, which needs no atomics.
#pragma once

#include <tensorops/gpu/kernels/sort.hpp>
#include <tensorops/gpu/ops/job.hpp>
#include <tensorops/op/scatter.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// A scatter as a list of items. Each has its own indices, and updates a slice. Arrays go by the axes of the updates.
template <class Op, class T, class Index, class U, int Rank, int Depth>
struct scatter_list {
    using index_point = point<std::int32_t, Rank>;

    T* target;
    const Index* indices;
    const U* updates;
    loop_span<0, Rank, divider> items;
    loop_span<0, Rank, divider> slice; // in packs
    std::int64_t target_strides[Rank], index_strides[Rank], update_strides[Rank], key_strides[Rank];
    /// An axis of the target that an index chooses along.
    struct choice {
        std::int64_t extent, stride, key_stride;
    } choices[Depth + 1];
    std::int64_t between_indices;
    std::int64_t keys; // how many slices the target has

    /// Where an item's slice starts. Its key is `keys` if an index is out of range.
    struct place {
        std::int64_t key, in_target, in_updates;
    };
    TENSOROPS_DEVICE place find(std::uint32_t item) const {
        const index_point p = items.locate(index_point{}, static_cast<std::int32_t>(item));
        place found{dot(p, key_strides), dot(p, target_strides), dot(p, update_strides)};
        bool in_range = true;
        TENSOROPS_UNROLL
        for (int k = 0; k < Depth; ++k) {
            const std::int64_t at =
                scatter_op::place_of(indices[dot(p, index_strides) + k * between_indices], choices[k].extent);
            in_range = in_range && at >= 0;
            found.key = wrapping_multiply_add(at, choices[k].key_stride, found.key);
            found.in_target = wrapping_multiply_add(at, choices[k].stride, found.in_target);
        }
        if (!in_range) found.key = keys;
        return found;
    }
    TENSOROPS_DEVICE std::int64_t in_updates(std::uint32_t item) const {
        return dot(items.locate(index_point{}, static_cast<std::int32_t>(item)), update_strides);
    }

    static TENSOROPS_DEVICE std::int64_t dot(const index_point& p, const std::int64_t* strides) {
        std::int64_t sum = 0;
        TENSOROPS_UNROLL
        for (int k = 0; k < Rank; ++k) sum += p.at[k] * strides[k];
        return sum;
    }
};

/// Writes each item's key, for sorting.
template <class List>
struct scatter_key_body {
    static constexpr int most_threads = block_threads;
    List list;
    keyed_item* keyed;

    template <class Context>
    TENSOROPS_DEVICE void run(const Context& /*c*/, std::int64_t block) const {
        const auto item = static_cast<std::uint32_t>(block * block_threads + threadIdx.x);
        if (item < list.items.items) keyed[item] = {static_cast<std::uint32_t>(list.find(item).key), item};
    }
};

/// A run of items with one key that is longer than this has its later parts merged beforehand, each by its own thread.
inline constexpr std::uint32_t scatter_part = 64;

/// A thread takes one pack of an item's slice. Unless the op's indices are unique, it counts sorted items, and the
/// first of each run does the work.
template <class List, int Width>
struct scatter_body;

template <class Bound, class T, class Index, class U, int Rank, int Depth, int Width>
struct scatter_body<scatter_list<Bound, T, Index, U, Rank, Depth>, Width> {
    static constexpr int most_threads = block_threads;
    using list_type = scatter_list<Bound, T, Index, U, Rank, Depth>;

    list_type list;
    divider packs; // in a slice
    const keyed_item* sorted = nullptr;
    T* parts = nullptr;
    bool makes_parts = false;

    template <class Context>
    TENSOROPS_DEVICE void run(const Context& /*c*/, std::int64_t block) const {
        const std::int64_t thread = block * block_threads + threadIdx.x;
        const std::int64_t number = packs.quotient(thread);
        const std::int64_t in_slice = thread - number * packs.divisor;
        if (number * (makes_parts ? scatter_part : 1) >= list.items.items) return;
        auto p = list.slice.locate(typename list_type::index_point{}, static_cast<std::int32_t>(in_slice));
        p.at[Rank - 1] *= Width;
        worker own{*this, list.target + list.dot(p, list.target_strides),
                   list.updates + list.dot(p, list.update_strides), in_slice};
        constexpr bool unique = Bound::get().unique;
        if constexpr (unique)
            own.update_alone(static_cast<std::uint32_t>(number));
        else if (makes_parts)
            own.make_part(static_cast<std::uint32_t>(number) * scatter_part);
        else
            own.update_run(static_cast<std::uint32_t>(number));
    }

private:
    struct worker {
        const scatter_body& body;
        T* target;
        const U* updates;
        std::int64_t in_slice;
        T held[Width]{};

        TENSOROPS_DEVICE void update_alone(std::uint32_t item) {
            const auto found = body.list.find(item);
            if (found.key == body.list.keys) return;
            merge<scatter::none>(target + found.in_target);
            merge(updates + found.in_updates);
            store(target + found.in_target);
        }

        TENSOROPS_DEVICE void make_part(std::uint32_t first) {
            if (first == 0 || key(first - scatter_part) != key(first) || key(first) == body.list.keys) return;
            merge<scatter::none>(updates + body.list.in_updates(body.sorted[first].item));
            merge_items(first + 1, end_of_run(first, first + scatter_part));
            store(part(first));
        }

        TENSOROPS_DEVICE void update_run(std::uint32_t first) {
            if ((first != 0 && key(first - 1) == key(first)) || key(first) == body.list.keys) return;
            T* to = target + body.list.find(body.sorted[first].item).in_target;
            const std::uint32_t last = end_of_run(first, INT32_MAX);
            const std::uint32_t first_part = (divide_up(first, scatter_part) + 1) * scatter_part;
            merge<scatter::none>(to);
            merge_items(first, smaller(first_part, last));
            for (std::uint32_t i = first_part; i < last; i += scatter_part) merge(part(i));
            store(to);
        }

        TENSOROPS_DEVICE std::uint32_t key(std::uint32_t i) const { return body.sorted[i].key; }
        TENSOROPS_DEVICE T* part(std::uint32_t i) const {
            return body.parts + (i / scatter_part * body.packs.divisor + in_slice) * Width;
        }

        /// Knowing it lets the loads of a run overlap. The steps double until they pass it, and then halve.
        TENSOROPS_DEVICE std::uint32_t end_of_run(std::uint32_t first, std::uint32_t limit) const {
            limit = smaller(limit, static_cast<std::uint32_t>(body.list.items.items));
            std::uint32_t inside = first;
            bool grows = true;
            for (std::uint32_t step = 1; step != 0; step = grows ? 2 * step : step / 2) {
                if (step < limit - inside && key(inside + step) == key(first))
                    inside += step;
                else
                    grows = false;
            }
            return inside + 1;
        }

        TENSOROPS_DEVICE void merge_items(std::uint32_t first, std::uint32_t last) {
            for (std::uint32_t i = first; i < last; ++i) merge(updates + body.list.in_updates(body.sorted[i].item));
        }
        template <scatter Reduction = Bound::get().reduction, class S>
        TENSOROPS_DEVICE void merge(const S* from) {
            constexpr scatter_op op{{Reduction}};
            pack<S, Width> loaded{};
            loaded.load(from);
            TENSOROPS_UNROLL
            for (int i = 0; i < Width; ++i) op.merge(held[i], loaded.get(i));
        }
        TENSOROPS_DEVICE void store(T* to) const {
            pack<T, Width> all{};
            TENSOROPS_UNROLL
            for (int i = 0; i < Width; ++i) all.set(i, held[i]);
            all.template store<true>(to);
        }
    };
};

template <class Stage>
concept scatters = Stage::loops.updates && std::derived_from<typename kernel_op<Stage>::type, scatter_op>;

template <class Stage>
class scatter_launcher {
    using binding = typename Stage::binding;
    using bound_op = kernel_op<Stage>;
    static constexpr auto op = bound_op::get();
    static constexpr bool by_element = requires { op.axis; };
    using target_view = decltype(operand_view<Stage, first_operand<Stage, operand_data::tag::store>>(binding{}));
    using index_view = decltype(view_of<Stage, 0>(binding{}));
    using update_view = decltype(view_of<Stage, 1>(binding{}));
    using element = typename target_view::value_type;
    static constexpr int given_rank = update_view::rank();
    static constexpr int rank = larger(given_rank, 1);
    static constexpr int depth = by_element ? 1 : Stage::rank + index_view::rank() - 1 - given_rank;
    static constexpr int width = 16 / larger(sizeof(element), sizeof(typename update_view::value_type));
    using list_type =
        scatter_list<bound_op, element, typename index_view::value_type, typename update_view::value_type, rank, depth>;

    /// Sorting takes several launches, which cost about as much as a line of so many updates.
    static constexpr int shortest_sorted_line = 64;

public:
    explicit scatter_launcher(const binding& b)
        : b_(b), target_(operand_view<Stage, first_operand<Stage, operand_data::tag::store>>(b)),
          indices_(view_of<Stage, 0>(b)), updates_(view_of<Stage, 1>(b)) {
        describe_items();
    }

    std::int64_t scratch_bytes() const {
        return sorts() ? sort_pass::bytes_of_counts + 2 * bytes_of_items() +
                             divide_up<std::int64_t>(list_.items.items, scatter_part) * slice_size_ *
                                 std::int64_t{sizeof(element)}
                       : 0;
    }

    void launch(const dispatch<Stage>& to) const {
        if (!(op.unique ? is_short() : sorts() && to.has_scratch)) return launch_update(to, b_);
        if (!updates_in_place<Stage>(b_)) launch_pointwise(to, b_);
        if constexpr (width > 1 && given_rank > 0)
            if (listed_ < given_rank && slice_extents_[rank - 1] % width == 0 && has_aligned_rows<width>(target_) &&
                has_aligned_rows<width>(updates_) && (by_element || depth < Stage::rank))
                return launch_packs<width>(to);
        launch_packs<1>(to);
    }

private:
    bool is_short() const {
        return updates_.size() != 0 && larger(larger(list_.items.items, slice_size_), list_.keys) <= short_index_limit;
    }
    bool sorts() const {
        if (op.unique || !is_short()) return false;
        const std::int64_t lines = op.lines(target_, indices_, updates_);
        return lines < filling_threads / 2 && updates_.size() / lines > shortest_sorted_line;
    }
    std::int64_t bytes_of_items() const {
        return divide_up<std::int64_t>(list_.items.items, 2) * 2 * std::int64_t{sizeof(keyed_item)};
    }

    void describe_items() {
        int chosen = 0; // the first axis of the target that an index chooses along
        listed_ = index_view::rank() - 1;
        if constexpr (by_element) {
            chosen = static_cast<int>(op.axis < 0 ? op.axis + rank : op.axis);
            // Indices that are the same along the last axis make it a slice.
            listed_ = chosen != rank - 1 && indices_.stride(-1) == 0 ? rank - 1 : rank;
        }
        const int first_sliced = by_element ? listed_ : depth;
        std::int64_t key_strides[Stage::rank]{};
        list_.keys = 1;
        for (int k = first_sliced - 1; k >= 0; --k)
            key_strides[k] = std::exchange(list_.keys, saturating_multiply(list_.keys, target_.extent(k)));
        for (int k = 0; k < depth; ++k)
            list_.choices[k] = {target_.extent(chosen + k), target_.stride(chosen + k), key_strides[chosen + k]};

        std::int64_t item_extents[rank];
        for (int k = 0; k < rank; ++k) {
            item_extents[k] = slice_extents_[k] = 1;
            if (k >= given_rank) continue;
            (k < listed_ ? item_extents : slice_extents_)[k] = updates_.extents().at[k];
            slice_size_ = saturating_multiply(slice_size_, slice_extents_[k]);
            list_.update_strides[k] = updates_.strides().at[k];
            if (k < listed_) list_.index_strides[k] = indices_.stride(k);
            if (const int own = k + Stage::rank - rank; by_element ? k != chosen : k >= listed_) {
                list_.target_strides[k] = target_.stride(own);
                list_.key_strides[k] = key_strides[own];
            }
        }
        list_.target = target_.data();
        list_.indices = indices_.data();
        list_.updates = updates_.data();
        list_.items = {item_extents, {}};
        list_.between_indices = indices_.stride(-1);
    }

    template <int Width>
    void launch_packs(const dispatch<Stage>& to) const {
        constexpr packing packed{rank - 1, Width};
        const std::int64_t items = list_.items.items;
        scatter_body<list_type, Width> body{list_, divider(slice_size_ / Width)};
        body.list.slice = {slice_extents_, packed};
        const auto launch_for = [&](const char* name, std::int64_t count) {
            to.launch(name, packed, b_, body, divide_up<std::int64_t>(count * body.packs.divisor, block_threads),
                      block_threads);
        };
        if constexpr (op.unique) {
            launch_for("unique updates", items);
        } else {
            const sort_pass pass{
                .from = static_cast<keyed_item*>(past(to.scratch, sort_pass::bytes_of_counts)),
                .to = static_cast<keyed_item*>(past(to.scratch, sort_pass::bytes_of_counts + bytes_of_items())),
                .counts = static_cast<std::uint32_t*>(to.scratch),
                .items = static_cast<std::uint32_t>(items),
                .range = 0,
                .shift = 0};
            to.launch("keys", {}, b_, scatter_key_body<list_type>{list_, pass.from},
                      divide_up<std::int64_t>(items, block_threads), block_threads);
            body.sorted = sort_items(to, pass, std::bit_width(static_cast<std::uint64_t>(list_.keys)));
            body.parts = static_cast<element*>(past(to.scratch, sort_pass::bytes_of_counts + 2 * bytes_of_items()));
            body.makes_parts = true;
            launch_for("parts of long runs", divide_up<std::int64_t>(items, scatter_part));
            body.makes_parts = false;
            launch_for("sorted updates", items);
        }
    }

    const binding& b_;
    target_view target_;
    index_view indices_;
    update_view updates_;
    list_type list_{};
    int listed_ = 0; // the axes of the updates that number the items
    std::int64_t slice_extents_[rank]{};
    std::int64_t slice_size_ = 1;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
