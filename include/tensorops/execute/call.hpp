// The run-time side of a call: its facts and buffers, the checks on them, and the bindings of its stages.
// All but the messages work in a kernel too.
#pragma once

#include <tensorops/execute/overlap.hpp>
#include <tensorops/execute/program.hpp>
#include <tensorops/execute/stage_access.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Says which guard fails, and with what numbers.
[[noreturn]] TENSOROPS_COLD inline void throw_for_guard(const graph_view& g, const std::int64_t* facts) {
    const list<std::int64_t> values = evaluate_all(g.expressions, facts);
    auto number = [&](symbol s) { return is_constant(s) ? s : values[index_of(s)]; };
    const guard* failed = g.guards.begin();
    while (number(failed->holds) != 0) ++failed;
    message out;
    write_refusal(
        out, *failed, [&](symbol s) { out << number(s); },
        [&](int input) {
            const node& n = g.nodes[g.edges[failed->inputs.first + input].node];
            write(out, n.type, g.boxes[n.extents], number);
        });
    raise<invalid_argument>(out.text);
}

[[noreturn]] TENSOROPS_COLD inline void throw_for_extents(const char* what, int number, dtype type, int rank,
                                                          const std::int64_t* given, const char* but,
                                                          const std::int64_t* wanted) {
    message out;
    const box axes{rank, {0, 1, 2, 3, 4, 5, 6, 7}};
    write(out << what << number << " is ", type, axes, [&](symbol k) { return given[k]; });
    write(out << but, type, axes, [&](symbol k) { return wanted[k]; });
    raise<invalid_argument>(out.text);
}

/// The address so many bytes on, in memory that may not be there: a call is also bound just to be measured.
TENSOROPS_INLINE constexpr void* past(void* memory, std::int64_t bytes) {
    return memory == nullptr ? nullptr : static_cast<char*>(memory) + bytes;
}

/// Where a stage runs: the memory of each place between stages, and the entries of its `row_block`, if it has one.
struct frame {
    void* workspace = nullptr;
    void* of_block = nullptr;
    void* of_detour = nullptr;
    const std::int64_t* block = nullptr;
};

/// The inputs and outputs of one call of a traced function.
template <class Traced>
struct call {
    static constexpr int input_count = Traced::graph.arguments.size;
    static constexpr int output_count = Traced::graph.results.size;
    static constexpr bool reads_elements = [] {
        bool any = false;
        for (const argument& a : Traced::graph.arguments) any = any || a.decides_shape;
        return any;
    }();

    static constexpr int fact_count = result_strides(Traced::graph, output_count) + 1;

    std::int64_t facts[fact_count];
    port inputs[input_count + 1];
    void* outputs[output_count];

    // These go one member at a time. For the whole, g++ calls memset or memcpy, and then keeps it all in memory.
    TENSOROPS_INLINE constexpr call() {
        for_each_index<fact_count>([&]<int I>() __attribute__((always_inline)) { facts[I] = 0; });
        for_each_index<input_count + 1>([&]<int I>() __attribute__((always_inline)) { inputs[I].pointer = nullptr; });
        for_each_index<output_count>([&]<int I>() __attribute__((always_inline)) { outputs[I] = nullptr; });
    }
    TENSOROPS_INLINE constexpr call(const call& other) {
        for_each_index<fact_count>([&]<int I>() __attribute__((always_inline)) { facts[I] = other.facts[I]; });
        for_each_index<input_count + 1>(
            [&]<int I>() __attribute__((always_inline)) { inputs[I].pointer = other.inputs[I].pointer; });
        for_each_index<output_count>([&]<int I>() __attribute__((always_inline)) { outputs[I] = other.outputs[I]; });
    }
    call& operator=(const call&) = default;

    template <class... Arguments>
    TENSOROPS_INLINE constexpr void set_inputs(const Arguments&... all) {
        set_from<0>(all...);
    }

    /// Takes an output, and says whether its extents are the result's. `infer` must have run.
    template <int Result, class Output>
    TENSOROPS_INLINE constexpr bool set_output(Output& out) {
        constexpr int first = result_facts(Traced::graph, Result);
        constexpr int strides = result_strides(Traced::graph, Result);
        outputs[Result] = out.data();
        bool fits = true;
        for (int k = 0; k < Output::rank(); ++k) {
            fits = fits && out.extent(k) == facts[first + k];
            facts[strides + k] = out.stride(k);
        }
        return fits;
    }

    /// Reads the elements that decide shapes, works out the results' extents, and says whether every guard holds.
    TENSOROPS_INLINE constexpr bool infer() {
        if constexpr (reads_elements) read_elements(std::make_integer_sequence<int, input_count>{});
        using rules = formula_for<shape_rules>;
        std::int64_t found[rules::size + 1];
        rules::evaluate(facts, found);
        constexpr int guards = Traced::graph.guards.size;
        constexpr int first = end_of_arguments(Traced::graph);
        bool holds = true;
        for (int i = 0; i < guards; ++i) holds = holds && found[i] != 0;
        for (int i = guards; i < rules::size; ++i) facts[first + i - guards] = found[i];
        return holds;
    }

    /// The values of some of a schedule's symbols.
    template <class Scheduled, symbol... Symbols>
    TENSOROPS_INLINE constexpr std::array<std::int64_t, sizeof...(Symbols)>
    evaluate([[maybe_unused]] const std::int64_t* block = nullptr) const {
        if constexpr ((is_constant(Symbols) && ...)) {
            return {Symbols...};
        } else {
            std::array<std::int64_t, sizeof...(Symbols)> found{};
            formula_for<listed_symbols<Scheduled, Symbols...>>::evaluate(facts, found.data(), block);
            return found;
        }
    }

    template <class Lowered>
    TENSOROPS_INLINE constexpr typename Lowered::type::binding bind(const frame& in) const {
        return bind<Lowered>(in, std::make_integer_sequence<int, Lowered::type::loops.values>{},
                             std::make_integer_sequence<int, Lowered::type::ports::size>{},
                             std::make_integer_sequence<int, Lowered::program_count>{});
    }

private:
    struct shape_rules {
        static constexpr list_view<expression> expressions() { return Traced::graph.expressions; }
        template <class Add>
        static constexpr void collect(Add add) {
            const graph_view& g = Traced::graph;
            for (const guard& each : g.guards) add(each.holds);
            for (const node_id id : g.results) {
                const box extents = g.boxes[g.nodes[id].extents];
                for (int k = 0; k < extents.rank; ++k) add(extents.at[k]);
            }
        }
    };
    template <class Scheduled, symbol... Symbols>
    struct listed_symbols {
        static constexpr list_view<expression> expressions() { return Scheduled::schedule.expressions; }
        template <class Add>
        static constexpr void collect(Add add) {
            (add(Symbols), ...);
        }
    };

    template <int First, class... Arguments>
    TENSOROPS_INLINE constexpr void set_from(const Arguments&... all) {
        [&]<int... I>(std::integer_sequence<int, I...> /*arguments*/) __attribute__((always_inline)) {
            [[maybe_unused]] constexpr std::array<int, sizeof...(I) + 1> firsts = [] {
                std::array<int, sizeof...(I) + 1> sums{First, parameter_of<Arguments>::count...};
                for (std::size_t i = 1; i < sums.size(); ++i) sums[i] += sums[i - 1];
                return sums;
            }();
            [[maybe_unused]] const int in_order[] = {0, (set_input<firsts[I]>(as_tensor(all)), 0)...};
        }(std::make_integer_sequence<int, sizeof...(Arguments)>{});
    }

    template <int First, class X, std::size_t Count>
    TENSOROPS_INLINE constexpr void set_input(const std::array<X, Count>& all) {
        for_each_index<Count>([&]<int I>() __attribute__((always_inline)) {
            set_input<First + I * parameter_of<X>::count>(as_tensor(all[I]));
        });
    }
    template <int First, class... X>
    TENSOROPS_INLINE constexpr void set_input(const std::tuple<X...>& all) {
        [&]<std::size_t... I>(std::index_sequence<I...> /*items*/)
            __attribute__((always_inline)) { set_from<First>(std::get<I>(all)...); }(std::index_sequence_for<X...>{});
    }

    template <int Number, class X>
    TENSOROPS_INLINE constexpr void set_input(const X& x) {
        constexpr argument a = Traced::graph.arguments[Number];
        if constexpr (a.is == layout::number) {
            // A vendor's narrow float has the same bits as ours.
            const auto number = static_cast<std::conditional_t<std::is_class_v<X>, X, element_of<a.type>>>(x);
            // Written whole, since a load that is wider than the store before it stalls.
            std::uint64_t word = 0;
            __builtin_memcpy(&word, &number, sizeof number);
            inputs[Number].pointer = __builtin_bit_cast(void*, word);
        } else {
            for (int k = 0; k < a.rank; ++k) facts[a.facts + k] = x.extent(k);
            if constexpr (a.is == layout::strided)
                for (int k = 0; k < a.rank; ++k) facts[a.first_stride() + k] = x.stride(k);
            if constexpr (a.is == layout::packed) facts[a.first_stride()] = x.is_transposed() ? 1 : 0;
            if constexpr (a.is == layout::outline)
                inputs[Number].pointer = nullptr;
            else if constexpr (requires { x.is_transposed(); })
                inputs[Number].pointer = x.detail.elements_for_this_build();
            else
                inputs[Number].pointer =
                    const_cast<typename X::value_type*>(x.data()); // NOLINT(cppcoreguidelines-pro-type-const-cast)
        }
    }

    template <int... Number>
    constexpr void read_elements(std::integer_sequence<int, Number...> /*arguments*/) {
        [[maybe_unused]] const int in_order[] = {(read_elements<Number>(), 0)...};
    }
    template <int Number>
    constexpr void read_elements() {
        constexpr argument a = Traced::graph.arguments[Number];
        if constexpr (a.decides_shape) {
            using T = element_of<a.type>;
            const void* first = a.is == layout::number ? inputs[Number].bytes : inputs[Number].pointer;
            if (first == nullptr)
                refuse("@param", "argument {} is a null pointer, but it has {} element(s)", Number, a.element_count());
            for (int i = 0; i < a.element_count(); ++i) {
                std::int64_t offset = a.is == layout::strided ? 0 : i;
                for (std::int64_t k = a.rank - 1, rest = i; a.is == layout::strided && k >= 0;
                     rest /= facts[a.facts + k--])
                    offset += rest % facts[a.facts + k] * facts[a.first_stride() + k];
                T element{};
                __builtin_memcpy(&element, static_cast<const T*>(first) + offset, sizeof element);
                facts[a.first_element() + i] = fact_of(element);
            }
        }
    }

    template <place Is, int Index>
    TENSOROPS_INLINE constexpr port port_for([[maybe_unused]] const frame& in,
                                             [[maybe_unused]] std::int64_t offset) const {
        if constexpr (Is == place::argument) {
            return port{inputs[Index].pointer};
        } else if constexpr (Is == place::output) {
            return port{outputs[Index]};
        } else {
            return port{past(Is == place::workspace ? in.workspace
                             : Is == place::block   ? in.of_block
                             : Is == place::detour  ? in.of_detour
                                                    : nullptr,
                             offset)};
        }
    }

    template <class Lowered, int... Value, int... Port, int... Program>
    TENSOROPS_INLINE constexpr typename Lowered::type::binding
    bind(const frame& in, std::integer_sequence<int, Value...> /*values*/,
         std::integer_sequence<int, Port...> /*ports*/, std::integer_sequence<int, Program...> /*programs*/) const {
        constexpr int count = sizeof...(Value);
        std::int64_t found[Lowered::setup::size];
        Lowered::setup::evaluate(facts, found, in.block);
        if constexpr (sizeof...(Program) == 0)
            return {
                {found[Value]...},
                {port_for<Lowered::buffer_in(Port).is, Lowered::buffer_in(Port).index>(in, found[count + Port])...}};
        else
            return {
                {{found[Value]...},
                 {port_for<Lowered::buffer_in(Port).is, Lowered::buffer_in(Port).index>(in, found[count + Port])...}},
                {bind<typename Lowered::template program<Program>>(in)}...};
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
