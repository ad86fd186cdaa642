// What a call inside a kernel must be, beyond what any call must be: one stage, with its fragments left in place.
#pragma once

#include <tensorops/execute/arguments.hpp>
#include <tensorops/gpu/kernels/operand.hpp>
#include <tensorops/gpu/scope/fragment.hpp>
#include <tensorops/gpu/scope/fragment_2d.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// A plain number as an output, with a result's rank.
template <class T, dim... E>
struct scalar_output : view<T, E...> {
    using view<T, E...>::view;
};

/// Where an argument or an output lives and, for a fragment, how it is spread.
struct placement {
    residence lives = residence::memory;
    int length = 0, run = 0;
    bool is_of_scope = true;
};

template <class Scope, class X>
inline constexpr placement placement_of{};
template <class Scope, class T, class Own, int Length, int Run>
inline constexpr placement placement_of<Scope, fragment<T, Own, Length, Run>>{residence::fragment, Length, Run,
                                                                              std::is_same_v<Scope, Own>};
template <class Scope, class T, class Layout, int Rows, int Columns>
inline constexpr placement placement_of<Scope, fragment_2d<T, Layout, Rows, Columns>>{residence::fragment};
template <class Scope, class T, dim... E>
inline constexpr placement placement_of<Scope, scalar_output<T, E...>>{residence::scalar};
template <class Scope, class X, std::size_t Count>
inline constexpr placement placement_of<Scope, std::array<X, Count>> = placement_of<Scope, X>;
/// Only the run counts here.
template <class Scope, class... X>
inline constexpr placement placement_of<Scope, std::tuple<X...>>{
    .run = largest({0, placement_of<Scope, std::remove_cvref_t<X>>.run...})};

/// The layout of the first 2-D fragment among some types, or void.
template <class... X>
struct find_layout {
    using type = void;
};
template <class First, class... Rest>
struct find_layout<First, Rest...> : find_layout<Rest...> {};
template <class T, class Layout, int Rows, int Columns, class... Rest>
struct find_layout<fragment_2d<T, Layout, Rows, Columns>, Rest...> {
    using type = Layout;
};
template <class X, std::size_t Count, class... Rest>
struct find_layout<std::array<X, Count>, Rest...> : find_layout<X, Rest...> {};
template <class... X, class... Rest>
struct find_layout<std::tuple<X...>, Rest...> : find_layout<std::remove_cvref_t<X>..., Rest...> {};
template <class... X>
using layout_of = typename find_layout<std::remove_cvref_t<X>...>::type;

template <class Scope, class Outputs, class... Arguments>
struct placements;

template <class Scope, class... Outputs, class... Arguments>
struct placements<Scope, types<Outputs...>, Arguments...> {
    using layout = layout_of<Outputs..., Arguments...>;

    template <class X>
    struct placed {
        static constexpr placement value = placement_of<Scope, X>;
    };

    static constexpr placement of_argument(int number) { return leaves_of<placement, placed, Arguments...>()[number]; }
    static constexpr placement of_output(int number) {
        constexpr placement all[] = {placement_of<Scope, std::remove_const_t<Outputs>>...};
        return all[number];
    }
    static constexpr placement of_buffer(const buffer& b) {
        if (b.is == place::argument) return of_argument(b.index);
        return b.is == place::output ? of_output(b.index) : placement{};
    }
};

/// For a call without 2-D fragments.
template <class Scope, class Program, class Outputs, class... Arguments>
struct scope_plan : placements<Scope, Outputs, Arguments...> {
    using scheduled = typename Program::scheduled;
    using lowered = lowered_at<scheduled, 0>;
    using stage = typename lowered::type;
    using placements<Scope, Outputs, Arguments...>::of_argument;

    static constexpr placement of_port(int port) { return scope_plan::of_buffer(lowered::buffer_in(port)); }

    /// The run of the fragments that the stage touches, or 0.
    static constexpr int run = [] {
        int found = 0;
        for (int port = 0; port < stage::ports::size; ++port) found = larger(found, of_port(port).run);
        return found;
    }();

    /// Whether each element of a fragment is used only by the thread that holds it.
    static constexpr bool stays_in_place(int port) {
        constexpr int last = stage::rank - 1;
        bool stays = stage::dims::at[last] == dim{of_port(port).length} && !stage::loops.updates &&
                     span_bounds<stage, 0, last>.max == 1 && (stage::loops.reduced == 0 || !stage::loops.along_kept);
        for (const view_data& whole : stage::views::all()) stays = stays && whole.port != port;
        for (const operand_data& operand : stage::operands::all())
            if (port >= operand.first_port && port < operand.first_port + operand.ports)
                stays = stays && is_regular(operand) && is_unit_along(operand, last);
        return stays;
    }

    static constexpr const char* moved_fragment =
        "the elements of a fragment cannot move between threads: the function may only work on its one row element by "
        "element, and reduce all of it";

    static constexpr message find_failure() {
        message m;
        if (scheduled::stage_count != 1)
            return m << "the function has " << scheduled::stage_count
                     << " stages, but a call inside a kernel has no workspace and runs just one; print to::plan to see "
                        "where it splits, and make one call for each part";
        for (const planned_read& read : scheduled::schedule.buffer_reads) {
            const buffer source = scheduled::schedule.buffers[read.buffer];
            if (read.context == no_context && read.whole == no_whole && source.is == place::argument &&
                of_argument(source.index).lives == residence::fragment)
                return m << moved_fragment;
        }
        for (int port = 0; port < stage::ports::size; ++port) {
            const placement p = of_port(port);
            if (p.lives != residence::fragment) continue;
            if (!p.is_of_scope) return m << "a fragment belongs to another scope than the call has";
            if (p.run != run) return m << "the fragments of one call must have the same run";
            if (!stays_in_place(port)) return m << moved_fragment;
        }
        return m;
    }
    static constexpr message failure = find_failure();
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
