// Moves an operand's packs between memory and registers.
#pragma once

#include <tensorops/execute/tuned_op.hpp>
#include <tensorops/gpu/kernels/pack_width.hpp>
#include <tensorops/gpu/kernels/proven_map.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// One operand's packs at `Count` points, which differ only in the loops `Steps`. If any is valid, the first is.
template <class Context, int Operand, packing P, int Count, unsigned Steps>
struct operand_packs {
    using stage = typename Context::stage;
    using map = index_map<Context, Operand, P>;
    static constexpr operand_data operand = stage::operands::at[Operand];
    using type = element_of<operand.type>;
    static constexpr bool is_store = operand.is == operand_data::tag::store;
    static constexpr int first_port = operand.first_port;
    static constexpr int width = moves_along(operand, P.along) ? P.width : 1;
    static constexpr int count = (operand.moves & Steps) != 0 || is_store ? Count : 1;
    static constexpr residence lives =
        is_regular(operand) ? Context::template residence_of<first_port> : residence::memory;
    using pack_type = pack<type, width>;

    pack_type at[count];
    std::int64_t start; // the offset that the packs of one group share

    /// Comes before `fetch` and `flush` where the points step over the reduced loops.
    template <class Point>
    TENSOROPS_DEVICE void aim([[maybe_unused]] const Context& c, [[maybe_unused]] Point p) {
        if constexpr (shares_start) {
            TENSOROPS_UNROLL
            for (int k = stage::loops.kept; k < stage::rank; ++k) p.at[k] = 0;
            start = pinned(map::offset(c, p));
        }
    }

    TENSOROPS_INLINE constexpr type get(int k, int i) const {
        if constexpr (window() != 0) {
            constexpr lane_pattern offsets = lane_patterns<stage, Operand, P.width>::found.offset;
            constexpr std::int64_t lowest = offsets.lowest();
            i = static_cast<int>(offsets.at[i] - lowest);
        }
        return at[count == 1 ? 0 : k].get(width == 1 ? 0 : i);
    }

    /// `first` counts the packs that this thread took before these.
    template <class Point>
    TENSOROPS_DEVICE void fetch(const Context& c, const Point* points, [[maybe_unused]] int first) {
        if constexpr (lives == residence::fragment) {
            TENSOROPS_UNROLL
            for (int i = 0; i < count * width; ++i)
                at[i / width].set(i % width, read_port<stage, first_port>(c.b, first * width + i));
        } else if constexpr (is_proven()) {
            fetch_proven(c, points);
        } else if constexpr (is_regular(operand) && is_aligned) {
            fetch_aligned(c, points);
        } else if constexpr (is_regular(operand) && is_skewed) {
            const std::int64_t along = map::template stride<P.along, typename Point::index>(c);
            TENSOROPS_UNROLL
            for (int k = 0; k < count; ++k)
                if (points[k].valid) load_run(address(c, points[k], along), along, points[k], at[k]);
        } else if constexpr (shares_start) {
            const std::int64_t along = map::template stride<P.along, typename Point::index>(c);
            TENSOROPS_UNROLL
            for (int k = 0; k < count; ++k)
                if (points[k].valid) at[k].load(address(c, points[k], along));
        } else if constexpr (operand.is == operand_data::tag::load && (is_aligned || is_skewed) && !reads_number) {
            fetch_runs(c, points);
        } else {
            TENSOROPS_UNROLL
            for (int k = 0; k < count; ++k)
                if (points[k].valid) fetch_singly(c, points[k], at[k]);
        }
    }

    /// Stores pack `k`. Where threads have worked out the same value, only the one that `leads` writes to memory.
    template <class Point>
    TENSOROPS_DEVICE void flush(const Context& c, const Point& p, [[maybe_unused]] int first, int k,
                                [[maybe_unused]] bool leads) const {
        [[maybe_unused]] type* elements = elements_of<stage, first_port>(c.b);
        if constexpr (lives != residence::memory) {
            TENSOROPS_UNROLL
            for (int i = 0; i < width; ++i) elements[(first + k) * width + i] = at[k].get(i);
        } else if constexpr (is_aligned) {
            if (leads) at[k].template store<Context::is_launched>(address(c, p, 1));
        } else if constexpr (is_skewed) {
            const std::int64_t along = map::template stride<P.along, typename Point::index>(c);
            type* to = address(c, p, along);
            if (along == 1 && p.outside == 0 && pack_type::is_aligned(to))
                return at[k].template store<Context::is_launched>(to);
            TENSOROPS_UNROLL
            for (int i = 0; i < width; ++i)
                if (p.has(i)) to[i * along] = at[k].get(i);
        } else if constexpr (shares_start) {
            *address(c, p, map::template stride<P.along, typename Point::index>(c)) = at[k].get(0);
        } else {
            TENSOROPS_UNROLL
            for (int i = 0; i < width; ++i)
                if (leads) elements[map::locate(c, p, i).offset] = at[k].get(i);
        }
    }

private:
    static constexpr bool reads_number = [] {
        bool any = false;
        for (int i = 0; i < operand.ports; ++i)
            any = any || stage::ports::at[first_port + i].is == port_data::tag::number;
        return any;
    }();
    static constexpr bool shares_start = Context::is_launched && is_regular(operand) && count > 1 &&
                                         stage::loops.reduced != 0 && !stage::loops.along_kept && P.are != fit::proven;
    static constexpr bool is_aligned = width > 1 && P.are <= fit::proven;
    static constexpr bool is_skewed = width > 1 && P.are == fit::skewed;
    using port_numbers = std::make_integer_sequence<int, operand.ports>;

    static constexpr bool is_proven() {
        if constexpr (P.are == fit::proven && operand.statements != 0)
            return lane_patterns<stage, Operand, P.width>::apply;
        else
            return false;
    }
    /// Unless it is 0, `at` holds so many neighbours in the order of memory, and not the lanes.
    static constexpr int window() {
        if constexpr (is_proven() && operand.is == operand_data::tag::load)
            return lane_patterns<stage, Operand, P.width>::window;
        else
            return 0;
    }

    /// Where a regular operand's pack is, given its stride along the packs.
    template <class Point>
    TENSOROPS_DEVICE type* address(const Context& c, const Point& p, std::int64_t along) const {
        type* elements = elements_of<stage, first_port>(c.b);
        if constexpr (P.are == fit::proven)
            return elements + map::start(c) + map::short_offset(c, p, static_cast<std::int32_t>(along));
        else if constexpr (shares_start)
            return elements + map::template advance<stage::loops.kept>(c, p, along, start);
        else
            return elements + map::offset(c, p, along);
    }

    template <class Point>
    TENSOROPS_DEVICE void fetch_aligned(const Context& c, const Point* points) {
        // One branch for all the packs, so that their loads are issued together.
        if (map::template stride<P.along>(c) != 0) {
            TENSOROPS_UNROLL
            for (int k = 0; k < count; ++k)
                if (points[k].valid) at[k].load(address(c, points[k], 1));
        } else {
            TENSOROPS_UNROLL
            for (int k = 0; k < count; ++k) {
                if (k != 0 && (operand.moves & Steps) == 1U << P.along)
                    at[k] = at[0];
                else if (points[k].valid)
                    at[k].fill(read_element(address(c, points[k], 0)));
            }
        }
    }

    /// Loads elements that are `along` apart: at once, if they are a whole and aligned pack.
    template <class Point>
    static TENSOROPS_DEVICE void load_run(const type* from, std::int64_t along, const Point& p, pack_type& into) {
        if (along == 1 && p.outside == 0 && pack_type::is_aligned(from)) return into.load(from);
        TENSOROPS_UNROLL
        for (int i = 0; i < width; ++i) into.set(i, p.has(i) ? read_element(from + i * along) : type{});
    }

    /// All the points are located before any is loaded, since locating may wait for an index.
    template <class Point>
    TENSOROPS_DEVICE void fetch_runs(const Context& c, const Point* points) {
        location starts[count];
        bool whole[count];
        TENSOROPS_UNROLL
        for (int k = 0; k < count; ++k) {
            Point p = points[k];
            p.valid = p.valid && p.outside == 0;
            whole[k] = map::locate(c, p, 0, starts[k]) && p.valid;
        }
        TENSOROPS_UNROLL
        for (int k = 0; k < count; ++k) {
            if (whole[k] && starts[k].choice >= 0)
                load_run(address(c, starts[k], port_numbers{}), 1, Point{}, at[k]);
            else if (points[k].valid)
                fetch_singly(c, points[k], at[k]);
        }
    }

    template <class Point>
    TENSOROPS_DEVICE void fetch_proven(const Context& c, const Point* points) {
        proven_map<Context, Operand, P> maps[count];
        TENSOROPS_UNROLL
        for (int k = 0; k < count; ++k) maps[k] = {c, points[k]};
        TENSOROPS_UNROLL
        for (int k = 0; k < count; ++k) {
            if constexpr (window() != 0) {
                constexpr std::int64_t lowest = lane_patterns<stage, Operand, P.width>::found.offset.lowest();
                using neighbours = pack<type, window()>;
                const location where = maps[k].first();
                neighbours loaded{};
                if (points[k].valid && where.choice >= 0) loaded.load(address(c, where, port_numbers{}) + lowest);
                TENSOROPS_UNROLL
                for (int i = 0; i < neighbours::word_count; ++i) at[k].words[i] = loaded.words[i];
            } else if (points[k].valid || operand.is == operand_data::tag::number) {
                TENSOROPS_UNROLL
                for (int i = 0; i < width; ++i) at[k].set(i, value_at(c, maps[k].lane(c, points[k], i)));
            }
        }
    }

    template <class Point>
    static TENSOROPS_DEVICE void fetch_singly(const Context& c, const Point& p, pack_type& into) {
        TENSOROPS_UNROLL
        for (int i = 0; i < width; ++i) {
            if (width > 1 && !p.has(i))
                into.set(i, type{});
            else if constexpr (operand.is == operand_data::tag::produced)
                into.set(i, produce(c, p, i, std::make_integer_sequence<int, op_input_count<stage>>{}));
            else
                into.set(i, value_at(c, map::locate(c, p, i)));
        }
    }

    /// What the offsets of locations leave out.
    static TENSOROPS_DEVICE std::int64_t left_out(const Context& c) { return is_proven() ? map::start(c) : 0; }

    static TENSOROPS_DEVICE type value_at([[maybe_unused]] const Context& c, location where) {
        if constexpr (operand.is == operand_data::tag::number)
            return static_cast<type>(add(left_out(c), where.offset));
        else
            return element_at(c, where, port_numbers{});
    }

    template <int... Port>
    static TENSOROPS_DEVICE const type* address(const Context& c, location where, std::integer_sequence<int, Port...>) {
        const type* elements = elements_of<stage, first_port>(c.b);
        [[maybe_unused]] const type* const in_order[] = {
            (elements = where.choice == Port ? elements_of<stage, first_port + Port>(c.b) : elements)...};
        return elements + left_out(c) + where.offset;
    }

    template <int... Port>
    static TENSOROPS_DEVICE type element_at(const Context& c, location where,
                                            std::integer_sequence<int, Port...> ports) {
        type x{};
        if constexpr (reads_number)
            ((where.choice == Port ? void(x = read_port<stage, first_port + Port>(c.b, where.offset)) : void()), ...);
        else if (where.choice >= 0)
            x = read_element(address(c, where, ports));
        return x;
    }

    /// One element of a kernel op's result, from the op's own definition.
    template <class Point, int... View>
    static TENSOROPS_DEVICE type produce(const Context& c, const Point& p, int i, std::integer_sequence<int, View...>) {
        constexpr auto op = kernel_op<stage>::get();
        axis_list index;
        TENSOROPS_UNROLL
        for (int k = 0; k < stage::rank; ++k)
            index.push_back(k == P.along ? std::int64_t{p.at[k]} * P.scale() + i : p.at[k]);
        return result_at_position<type, operand.result>(op, index, view_of<stage, View>(c.b)...);
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
