// A lowered stage: a flat type of op types and integers, which every executor works from.
#pragma once

#include <tensorops/core/shapes.hpp>
#include <tensorops/program/formula.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

// Positions in a stage's tables: see `node_id`.
enum op_id : int { no_op = -1, cast_op = -2, select_op = -3 }; // the last two are the executor's own
enum step_id : int { no_step = -1 };
enum operand_id : int { no_operand = -1 };
enum program_id : int { no_program = -1 };

inline constexpr int no_loop = -1;

/// The loops, outermost first: `kept` of them, then `reduced`. There is always a kept one.
struct loop_data {
    int kept = 0;
    int reduced = 0;
    bool along_kept = true;  // whether memory is contiguous along the last kept loop, or along the last reduced one
    op_id kernel_op = no_op; // the op that gives the `produced` operand, whose axes are then the loops
    bool updates = false;    // instead, the op changes the stage's one store after it is made
    bool is_program = false; // an input program, whose one store is the input's elements
    bool unpacks = false;    // such a program that only reads a packed argument, whose axes are its loops
    int first_parameter = 0;
    int values = 0;

    constexpr bool has_kernel_op() const { return kernel_op != no_op; }
};

/// What a port of a binding holds.
struct port_data {
    enum class tag : std::uint8_t { memory, number, literal };
    tag is = tag::memory;
    dtype type = dtype::f32;
    int first_word = 0, words = 0; // of a literal
};

/// Something that is read or written at the loops' position. Its offset in elements is the binding's value number
/// `values`, plus each loop's index times the values that follow, plus the result of its statements if it has any.
struct operand_data {
    enum class tag : std::uint8_t { load, store, number, produced }; // a number's offset is itself the element
    tag is = tag::load;
    dtype type = dtype::f32; // as stored
    int first_port = 0, ports = 0;
    int values = 0;
    unsigned moves = 0;        // loops that its offset may depend on
    unsigned unit = 0;         // loops along which it is known to be contiguous
    unsigned at_most_unit = 0; // loops along which it is contiguous or broadcast
    unsigned irregular = 0;    // loops that its statements depend on
    int first_statement = 0, statements = 0;
    reference offset{};
    reference choice{};      // the port to read, from `first_port`; where negative, the element is 0
    std::int8_t step = 1;    // beside statements, the last loop's stride if that is a small constant
    bool is_coarse = false;  // a store of floats of 16 bits or fewer, to a result that no stage reads
    std::uint8_t result = 0; // which of the kernel op's results is produced
};

/// An input program's words start with each operand's first offset and strides, or this where only a call knows one.
inline constexpr std::int64_t unknown_stride = INT64_MIN;

/// A whole input. Its offset, extents and strides are the binding's values from number `values`.
struct view_data {
    int port = 0;
    int rank = 0;
    int values = 0;
    int first_dim = 0;
    unsigned unit = 0;
    bool of_kernel_op = false;       // those come first, in the order of its inputs
    bool is_given = false;           // an argument or a literal, so that it can be checked before any stage runs
    bool is_of_block = false;        // each block of a group writes it anew
    program_id program = no_program; // that makes its elements, in place of its port
};

/// A check on a view. Its lowest and highest allowed elements are the binding's values from number `values`.
struct rule_data {
    index_rule::tag is = index_rule::tag::indices;
    int view = 0;
    int component = -1;
    int values = 0;
    int first_letter = 0, letters = 0; // the op's name
};

enum class action : std::uint8_t { constant, load, cast, select, apply, reduce, store };

/// One value in static single assignment form.
struct step_data {
    action does = action::constant;
    dtype type = dtype::f32; // never a narrower float
    int first_input = 0, inputs = 0;
    std::int64_t with = 0; // the constant's word, the operand or the op
    unsigned moves = 0;    // loops that it may depend on
    int phase = 0;         // how many reductions must finish before it, one after another
    bool cheap = true;
};

/// A buffer's address, or a number that was passed by value.
union port {
    void* pointer;
    unsigned char bytes[8];
};

/// What a stage is called with. It is trivially copyable, and so can be a kernel's argument.
template <int Values, int Ports>
struct binding {
    std::int64_t values[Values]; // the loops' extents come first
    port ports[Ports];
};

template <int Number, class Program>
struct program_binding {
    typename Program::binding of_program;
};
template <class Own, class... Programs>
struct binding_with : Own, Programs... {};

template <class Own, class Programs>
struct find_binding {
    using type = Own;
};
template <class Own, class... Programs>
    requires(sizeof...(Programs) != 0)
struct find_binding<Own, types<Programs...>> {
    template <int... Number>
    static auto with(std::integer_sequence<int, Number...>) -> binding_with<Own, program_binding<Number, Programs>...>;
    using type = decltype(with(std::make_integer_sequence<int, sizeof...(Programs)>{}));
};

template <loop_data Loops, class Dims, class Ports, class Operands, class Views, class Rules, class Statements,
          class Steps, class Inputs, class Words, class Ops, class Programs>
struct stage {
    static constexpr loop_data loops = Loops;
    static constexpr int rank = Loops.kept + Loops.reduced;
    using dims = Dims; // of the loops, then of the views
    using ports = Ports;
    using operands = Operands;
    using views = Views;
    using rules = Rules;
    using statements = Statements;
    using steps = Steps;
    using inputs = Inputs;
    using words = Words;
    using ops = Ops;
    using programs = Programs; // stages too
    using binding = typename find_binding<detail::binding<Loops.values, Ports::size>, Programs>::type;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
