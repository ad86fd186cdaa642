// Moves an operand's packs between memory and registers, and decides how wide a stage's packs can be.
#pragma once

#include <tensorops/gpu/kernels/index_map.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

constexpr bool moves_along(const operand_data& operand, int loop) { return (operand.moves >> loop & 1) != 0; }
constexpr bool is_unit_along(const operand_data& operand, int loop) { return (operand.unit >> loop & 1) != 0; }
constexpr bool is_in_memory(const operand_data& operand) { return operand.is <= operand_data::tag::store; }
/// Whether it is one buffer, at a linear offset.
constexpr bool is_regular(const operand_data& operand) {
    return is_in_memory(operand) && operand.statements == 0 && operand.choice.value == 0;
}

/// The elements in a 16-byte pack along a loop. Where types differ by a factor of two, the wider moves 32 bytes.
template <class Stage>
constexpr int pack_width(int loop) {
    constexpr unsigned reduced = ((1U << Stage::loops.reduced) - 1) << Stage::loops.kept;
    int narrowest = 8;
    int widest = 0;
    int bytes = 0;
    for (const operand_data& operand : Stage::operands::all()) {
        if (!is_in_memory(operand) || !moves_along(operand, loop)) continue;
        if (operand.is == operand_data::tag::store && !is_regular(operand)) return 1;
        bytes += size_of(operand.type);
        if (reduced != 0 && (operand.moves & reduced) == 0) continue;
        narrowest = smaller(narrowest, size_of(operand.type));
        widest = larger(widest, size_of(operand.type));
    }
    int width = widest == 0 ? 1 : 16 / (widest == 2 * narrowest ? narrowest : widest);
    // All of a sweep's operands are in registers at once.
    while (width > 1 && (width * bytes > 512 || width > Stage::dims::at[loop].max)) width /= 2;
    return width;
}

/// The same, narrowed to what divides a static extent.
template <class Stage>
constexpr int whole_pack_width(int loop) {
    int width = pack_width<Stage>(loop);
    while (Stage::dims::at[loop].is_static() && Stage::dims::at[loop].min % width != 0) width /= 2;
    return width;
}

/// Whether each pack of an operand is aligned and contiguous, or is one element repeated. Others than the regular ones
/// are checked pack by pack.
template <class Stage, int Operand, packing P>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE bool packs_fit([[maybe_unused]] const typename Stage::binding& b) {
    constexpr operand_data operand = Stage::operands::at[Operand];
    if constexpr (P.width == 1 || !is_regular(operand) || !moves_along(operand, P.along)) {
        return P.width == 1 || is_regular(operand) || operand.is != operand_data::tag::store;
    } else {
        using pack_type = pack<element_of<operand.type>, P.width>;
        constexpr auto size = static_cast<std::uint64_t>(size_of(operand.type));
        constexpr bool is_unit = is_unit_along(operand, P.along);
        const std::int64_t* strides = b.values + operand.values + 1;
        if (!is_unit && strides[P.along] != 1) return strides[P.along] == 0 && operand.is == operand_data::tag::load;
        auto offsets = static_cast<std::uint64_t>(b.values[operand.values]);
        TENSOROPS_UNROLL
        for (int k = 0; k < Stage::rank; ++k)
            if (k != P.along && b.values[k] > 1) offsets |= static_cast<std::uint64_t>(strides[k]);
        return offsets * size % pack_type::alignment == 0 &&
               pack_type::is_aligned(elements_of<Stage, operand.first_port>(b));
    }
}

template <class Stage, packing P, int... Operand>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE bool all_packs_fit(const typename Stage::binding& b,
                                                          std::integer_sequence<int, Operand...> /*operands*/) {
    bool all = true;
    [[maybe_unused]] const bool in_order[] = {(all &= packs_fit<Stage, Operand, P>(b))...};
    return all;
}
template <class Stage, packing P>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE bool all_packs_fit(const typename Stage::binding& b) {
    return all_packs_fit<Stage, P>(b, std::make_integer_sequence<int, Stage::operands::size>{});
}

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

    TENSOROPS_INLINE constexpr type get(int k, int i) const { return at[count == 1 ? 0 : k].get(width == 1 ? 0 : i); }

    /// `first` counts the packs that this thread took before these.
    template <class Point>
    TENSOROPS_DEVICE void fetch(const Context& c, const Point* points, [[maybe_unused]] int first) {
        if constexpr (lives == residence::fragment) {
            TENSOROPS_UNROLL
            for (int i = 0; i < count * width; ++i)
                at[i / width].set(i % width, read_port<stage, first_port>(c.b, first * width + i));
        } else if constexpr (is_regular(operand) && P.aligned && width > 1) {
            fetch_aligned(c, points);
        } else if constexpr (shares_start) {
            const std::int64_t along = map::template stride<P.along, typename Point::index>(c);
            TENSOROPS_UNROLL
            for (int k = 0; k < count; ++k)
                if (points[k].valid) at[k].load(elements_of<stage, first_port>(c.b) + offset(c, points[k], along));
        } else if constexpr (operand.is == operand_data::tag::load && P.aligned && width > 1 && !reads_number) {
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
        type* elements = elements_of<stage, first_port>(c.b);
        if constexpr (lives != residence::memory) {
            TENSOROPS_UNROLL
            for (int i = 0; i < width; ++i) elements[(first + k) * width + i] = at[k].get(i);
        } else if constexpr (P.aligned && width > 1) {
            if (leads) at[k].template store<Context::is_launched>(elements + offset(c, p, 1));
        } else if constexpr (shares_start) {
            elements[offset(c, p, map::template stride<P.along, typename Point::index>(c))] = at[k].get(0);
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
                                         stage::loops.reduced != 0 && !stage::loops.along_kept;
    using port_numbers = std::make_integer_sequence<int, operand.ports>;

    /// The offset of a regular operand's pack, given its stride along the packs.
    template <class Point>
    TENSOROPS_DEVICE std::int64_t offset(const Context& c, const Point& p, std::int64_t along) const {
        if constexpr (shares_start)
            return map::template advance<stage::loops.kept>(c, p, along, start);
        else
            return map::offset(c, p, along);
    }

    template <class Point>
    TENSOROPS_DEVICE void fetch_aligned(const Context& c, const Point* points) {
        const type* elements = elements_of<stage, first_port>(c.b);
        // One branch for all the packs, so that their loads are issued together.
        if (map::template stride<P.along>(c) != 0) {
            TENSOROPS_UNROLL
            for (int k = 0; k < count; ++k)
                if (points[k].valid) at[k].load(elements + offset(c, points[k], 1));
        } else {
            TENSOROPS_UNROLL
            for (int k = 0; k < count; ++k) {
                if (k != 0 && (operand.moves & Steps) == 1U << P.along)
                    at[k] = at[0];
                else if (points[k].valid)
                    at[k].fill(read_element(elements + offset(c, points[k], 0)));
            }
        }
    }

    /// All the points are located before any is loaded, since locating may wait for an index.
    template <class Point>
    TENSOROPS_DEVICE void fetch_runs(const Context& c, const Point* points) {
        location starts[count];
        bool whole[count];
        TENSOROPS_UNROLL
        for (int k = 0; k < count; ++k) whole[k] = map::locate(c, points[k], 0, starts[k]);
        TENSOROPS_UNROLL
        for (int k = 0; k < count; ++k) {
            if (!points[k].valid) continue;
            const type* from = whole[k] && starts[k].choice >= 0 ? address(c, starts[k], port_numbers{}) : nullptr;
            if (from != nullptr && pack_type::is_aligned(from))
                at[k].load(from);
            else
                fetch_singly(c, points[k], at[k]);
        }
    }

    template <class Point>
    static TENSOROPS_DEVICE void fetch_singly(const Context& c, const Point& p, pack_type& into) {
        TENSOROPS_UNROLL
        for (int i = 0; i < width; ++i) {
            if constexpr (operand.is == operand_data::tag::produced)
                into.set(i, produce(c, p, i, std::make_integer_sequence<int, op_input_count<stage>>{}));
            else if constexpr (operand.is == operand_data::tag::number)
                into.set(i, static_cast<type>(map::locate(c, p, i).offset));
            else
                into.set(i, element_at(c, map::locate(c, p, i), port_numbers{}));
        }
    }

    template <int... Port>
    static TENSOROPS_DEVICE const type* address(const Context& c, location where, std::integer_sequence<int, Port...>) {
        const type* elements = elements_of<stage, first_port>(c.b);
        [[maybe_unused]] const type* const in_order[] = {
            (elements = where.choice == Port ? elements_of<stage, first_port + Port>(c.b) : elements)...};
        return elements + where.offset;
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
            index.push_back(k == P.along ? std::int64_t{p.at[k]} * P.width + i : p.at[k]);
        return lane_cast<type>(+op.compute(index, view_of<stage, View>(c.b)...));
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
