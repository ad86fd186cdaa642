// What scheduling decides: the stages, what each computes and at which coordinates, and where values live between them.
#pragma once

#include <tensorops/program/freeze.hpp>
#include <tensorops/program/graph.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A stage's loops: the axes of the value that started it, then any that a reduction added.
inline constexpr int max_loops = 2 * max_rank;

/// Where in a stage a node is evaluated.
struct context {
    int stage = 0;
    int coordinates = 0; // a box of symbols over the stage's loops, aligned at the last axis
    int ranges = 0;      // a box: the extent that each coordinate runs over, which a node's own may broadcast to
    symbol valid = 1;    // where 0, nothing may be read
    int next = -1;
};

/// A node in a context.
struct instance {
    int node = 0;
    int context = 0;
    bool loaded = false; // from the node's buffer, instead of computed
    range links{};
    int next_of_node = -1;
    int next_in_stage = -1; // inputs come before their users
    int number_in_stage = 0;
};

/// One input of an instance, or one route of a movement.
struct link {
    int instance = -1; // negative for a scalar literal or a number
    int node = -1;     // negative for a number
    dtype as = dtype::f32;
    symbol taken = 1;
    symbol number = 0;
};

enum class place : std::uint8_t { argument, literal, output, workspace };

struct buffer {
    place is = place::workspace;
    int index = 0; // of the argument, the output or the workspace's slot
    int node = 0;
    dtype type = dtype::f32;
    int writer = -1;
    int last_reader = INT32_MAX;
    symbol offset = 0; // in the workspace, in bytes
};

struct planned_store {
    int instance = 0;
    int buffer = 0;
    int next = -1;
};

/// A whole input, as a kernel or a lookup sees it: strides into the buffer of `node`.
struct whole_input {
    int node = 0;
    int extents = 0;
    int strides = 0;
    symbol offset = 0;
    int user = 0;  // the node that reads it
    int input = 0; // as this input
    int next = -1;
};

/// Stages are numbered as they are made, from the results back, so stage 0 runs last.
struct stage_plan {
    symbol extents[max_loops]{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    unsigned loops = 0;   // those whose extent is not 1
    unsigned reduced = 0; // of those
    bool last_axis_reduced = false;
    int reductions = 0;
    int kernel = -1; // an instance
    int root = 0;
    int contexts[2]{-1, -1}; // the root's, and its reductions' inputs'
    int first_instance = -1, instances = 0;
    int first_store = -1;
    int first_whole_input = -1;
};

/// An output as its type describes it.
struct output {
    dtype type = dtype::f32;
    bool is_strided = false;
    int first_stride = 0; // among the call's facts
};

/// The last stage to touch an argument or an output, and the coordinates at which it does, or -1 if there are several.
struct access {
    int stage = INT32_MAX;
    int coordinates = -1;

    constexpr bool happens() const { return stage != INT32_MAX; }
};

template <template <class, int> class List>
struct schedule_lists {
    // The numbers are capacities, in sixteenths.
    List<stage_plan, 2> stages;
    List<context, 8> contexts;
    List<instance, 16> instances;
    List<link, 32> links;
    List<buffer, 8> buffers;
    List<int, 16> buffer_of; // by node
    List<planned_store, 4> stores;
    List<whole_input, 4> whole_inputs;
    List<output, 4> outputs;
    List<access, 4> reads;  // by argument
    List<access, 4> writes; // by output
    List<box, 8> boxes;
    List<expression, 48> expressions;
    expression_buckets buckets;
    symbol workspace_bytes = 0;
    /// That the dynamic extents which share loops are equal, as they are unless one is broadcast at run time.
    symbol assumption = 1;

    template <template <class, int> class Other>
    constexpr schedule_lists<Other> as() const {
        return {.stages = stages,
                .contexts = contexts,
                .instances = instances,
                .links = links,
                .buffers = buffers,
                .buffer_of = buffer_of,
                .stores = stores,
                .whole_inputs = whole_inputs,
                .outputs = outputs,
                .reads = reads,
                .writes = writes,
                .boxes = boxes,
                .expressions = expressions,
                .buckets = buckets,
                .workspace_bytes = workspace_bytes,
                .assumption = assumption};
    }
    constexpr int needs() const {
        return largest({8 * stages.size, 2 * contexts.size, instances.size, links.size / 2 + 1, 2 * buffers.size,
                        buffer_of.size, 4 * stores.size, 4 * whole_inputs.size, 4 * outputs.size, 4 * reads.size,
                        2 * boxes.size, expressions.size / 3 + 1});
    }
};

using schedule_view = schedule_lists<viewed>;

/// Where each axis of a node's buffer steps.
constexpr box strides_of(algebra& symbols, const box& extents, int first_stride) {
    box strides{extents.rank};
    symbol step = 1;
    for (int k = extents.rank - 1; k >= 0; --k) {
        strides.at[k] = first_stride < 0 ? step : symbols.fact(first_stride + k, {lowest_constant, INT64_MAX});
        if (first_stride < 0 && k != 0) step = symbols.multiply(step, extents.at[k]);
    }
    return strides;
}

constexpr symbol dot(algebra& symbols, const box& coordinates, const box& strides) {
    symbol offset = 0;
    for (int k = 0; k < strides.rank; ++k)
        offset = symbols.add(offset, symbols.multiply(coordinates.at[k], strides.at[k]));
    return offset;
}

/// The coordinates of a node with the given extents: 0 along any axis that it is broadcast over.
constexpr box own_coordinates(algebra& symbols, const box& coordinates, const box& ranges, const box& extents) {
    box own{extents.rank};
    for (int k = extents.rank - 1, j = coordinates.rank - 1; k >= 0 && j >= 0; --k, --j)
        own.at[k] = extents.at[k] == ranges.at[j]
                        ? coordinates.at[j]
                        : symbols.multiply(coordinates.at[j], symbols.unequal(extents.at[k], 1));
    return own;
}

/// An offset as a constant part, a stride per loop, and a rest that is not linear in the loops.
struct linear_offset {
    symbol base = 0;
    symbol strides[max_loops]{};
    symbol rest = 0;
};

constexpr linear_offset linearize(algebra& symbols, symbol offset) {
    linear_offset parts;
    while (symbols.axes(offset) != 0) {
        const expression x = symbols.leading(offset);
        symbol axis = 0;
        for (symbol m = x.a; m != 1 && axis == 0;) {
            const expression factor = symbols.is(m, term::product) ? symbols[m] : expression{term::product, m, 1};
            if (symbols.is(factor.a, term::axis)) axis = factor.a;
            m = factor.b;
        }
        const symbol others = axis == 0 ? x.a : symbols.cancel(x.a, axis);
        symbol& part = symbols.axes(others) != 0 ? parts.rest : axis == 0 ? parts.base : parts.strides[symbols[axis].a];
        part = symbols.add(part, symbols.multiply(symbols.axes(others) != 0 ? x.a : others, x.c));
        offset = x.b;
    }
    parts.base = symbols.add(parts.base, offset);
    return parts;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
