// What scheduling decides: the stages, what each computes and at which coordinates, and where values live between them.
#pragma once

#include <tensorops/program/freeze.hpp>
#include <tensorops/program/graph.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

// Positions in a schedule's lists: see `node_id`.
enum stage_id : int { no_stage = -1 };
enum group_id : int { no_group = -1 };
enum context_id : int { no_context = -1 };
enum instance_id : int { no_instance = -1 };
enum buffer_id : int { no_buffer = -1 };
enum store_id : int { no_store = -1 };
enum read_id : int { no_read = -1 };
enum whole_id : int { no_whole = -1 };

/// A stage's loops: the axes of the value that started it, then any that a reduction added.
inline constexpr int max_loops = 2 * max_rank;

/// Where in a stage a node is evaluated.
struct context {
    stage_id stage = no_stage;
    box_id coordinates = scalar_box; // symbols over the stage's loops, aligned at the last axis
    box_id ranges = scalar_box;      // the extent that each runs over, which a node's own may broadcast to
    symbol valid = 1;                // where 0, nothing may be read
    context_id next = no_context;    // with the same hash
};

/// A node in a context.
struct instance {
    node_id node = no_node;
    context_id context = no_context;
    buffer_id loaded = no_buffer; // from there, instead of computed
    range links{};
    instance_id next_of_node = no_instance;
    instance_id next_in_stage = no_instance; // inputs come before their users
    int number_in_stage = 0;
};

/// One input of an instance, or one route of a movement.
struct link {
    instance_id instance = no_instance; // none for a scalar literal or a number
    node_id node = no_node;             // none for a number
    dtype as = dtype::f32;
    symbol taken = 1;
    symbol number = 0;
};

enum class place : std::uint8_t {
    argument,
    literal,
    output,
    workspace,
    block,   // one block of a value that stays within a group
    detour,  // between the stages of a detour
    program, // nowhere: an input program makes the elements as they are read
};

struct buffer {
    place is = place::workspace;
    int index = 0; // of the argument, the output or the slot
    node_id node = no_node;
    dtype type = dtype::f32;
    box_id strides = no_box; // unless it is row-major
    stage_id writer = no_stage;
    symbol offset = 0;  // of its slot, in bytes
    int block_axes = 0; // of its group, if it holds one block
};

struct planned_store {
    instance_id instance = no_instance;
    buffer_id buffer = no_buffer;
    store_id next = no_store;
};

/// An input as a kernel op or a lookup sees it: strides into a buffer.
struct whole_input {
    buffer_id buffer = no_buffer;
    box_id extents = scalar_box;
    box_id strides = scalar_box;
    symbol offset = 0;
    node_id user = no_node;
    int input = 0; // of the user
    whole_id next = no_whole;
};

/// One way in which a stage reads a buffer. Its input programs' reads have neither a context nor a whole input.
struct planned_read {
    buffer_id buffer = no_buffer;
    context_id context = no_context;
    whole_id whole = no_whole;
    read_id next = no_read;
};

/// Why a node was stored for a later stage, instead of computed in it.
enum class cut : std::uint8_t {
    none,
    other_axes,
    many_reductions,
    kernel_op,
    update,
    moved,
    broadcast,
    read_whole,
    shared,
    many_routes,
    hoisted,
    apart,
    unfused,
};

/// What a stage's loops are taken for.
struct loop_nest {
    symbol extents[max_loops]{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    unsigned loops = 0;   // those whose extent is not 1
    unsigned reduced = 0; // of those
    bool last_axis_reduced = false;
    bool has_kernel_op = false;
    bool updates = false;
    int reductions = 0;
    /// That dynamic extents which share a loop are equal, as they are unless one is broadcast at run time. Where this
    /// fails, the stage takes a detour.
    symbol assumption = 1;
    /// The same of extents whose broadcast only makes a reduction be repeated.
    symbol unstretched = 1;
};

struct stage_plan {
    loop_nest nest;
    /// Its place in the order that stages run. While stages are still being added at the front, it counts from the
    /// end: -1 is the last. An input program has its owner's.
    int number = 0;
    stage_id owner = no_stage; // if it is an input program
    node_id root = no_node;
    cut ends = cut::none;
    instance_id kernel = no_instance;
    context_id contexts[2]{no_context, no_context}; // the root's, and its reductions' inputs'
    instance_id first_instance = no_instance;
    int instances = 0;
    store_id first_store = no_store;
    read_id first_read = no_read;
    whole_id first_whole_input = no_whole;
    range hoisted{};
    symbol hoisting_pays = 0;
    group_id group = no_group;
    int block_axes = 0; // of its group: the first of `row_loops()`
    /// All that it stores are sums over its rows. So in a group it sums each block's, and those sums are added up.
    bool sums_rows = false;
    symbol rows = 1; // the positions of those loops; 0 where there are several, but the group's blocks do not suit them
    /// If it has one row where its group has many, it may run in the first block only.
    bool may_run_once = false;

    constexpr unsigned row_loops() const { return sums_rows ? nest.reduced : nest.loops; }
};

/// Consecutive stages that can run block by block.
struct group_plan {
    range stages{};          // by number
    box_id extents = no_box; // of the axes that are cut into blocks
    symbol bytes = 0;        // that a block's own buffers take
    symbol summed_bytes = 0; // of the buffers whose rows a member sums
};

/// A block of a group: a run of its rows, as a first index and a count along each axis, then the rows that its buffers
/// have room for. All zeros stand for the whole.
struct row_block {
    static constexpr int count_entry = max_rank, room_entry = 2 * max_rank;
    std::int64_t entries[room_entry + 1]{};
};

/// Stages that can run in place of one stage of another schedule, and have the same inputs and stores.
struct detour {
    range stages{}; // by number
    symbol is_legal = 0;
    symbol bytes = 0; // between them
};
/// A stage may have one detour that assumes nothing, and one that computes its hoisted values first.
enum class detour_kind : std::uint8_t { general, hoisting, none };

/// An output as its type describes it.
struct output {
    dtype type = dtype::f32;
    bool is_strided = false;
    int first_stride = 0; // among the call's facts
};

/// The last stage to touch an argument or an output.
struct access {
    int stage = -1;              // by number
    box_id coordinates = no_box; // unless there are several
    group_id group = no_group;
    bool by_rows = true; // each block of that group touches only its own rows

    constexpr bool happens() const { return stage >= 0; }
};

template <template <class, int> class List>
struct schedule_lists {
    // The numbers are capacities, in sixteenths.
    List<stage_plan, 2> stages; // and input programs
    List<stage_id, 2> order;    // by number
    List<group_plan, 1> groups;
    List<detour, 4> detours; // in a schedule of detours: two for each stage of the other
    List<context, 8> contexts;
    List<instance, 16> instances;
    List<link, 32> links;
    List<buffer, 8> buffers;
    List<planned_store, 4> stores;
    List<planned_read, 8> buffer_reads;
    List<whole_input, 4> whole_inputs;
    List<node_id, 2> hoisted;
    List<access, 4> reads;  // by argument
    List<access, 4> writes; // by output
    List<box, 8> boxes;
    List<expression, 48> expressions;
    expression_buckets buckets;
    symbol workspace_bytes = 0;
    symbol assumption = 1; // of all the stages
    /// Where this is 0, fusion has moved a read past a write that a user may expect it to precede. So an input that
    /// an output overlaps is copied, where otherwise the call would be refused.
    symbol keeps_order = 1;

    template <template <class, int> class Other>
    constexpr schedule_lists<Other> as() const {
        return {.stages = stages,
                .order = order,
                .groups = groups,
                .detours = detours,
                .contexts = contexts,
                .instances = instances,
                .links = links,
                .buffers = buffers,
                .stores = stores,
                .buffer_reads = buffer_reads,
                .whole_inputs = whole_inputs,
                .hoisted = hoisted,
                .reads = reads,
                .writes = writes,
                .boxes = boxes,
                .expressions = expressions,
                .buckets = buckets,
                .workspace_bytes = workspace_bytes,
                .assumption = assumption,
                .keeps_order = keeps_order};
    }
    constexpr int needs() const {
        return largest({8 * stages.size, 4 * detours.size, 2 * contexts.size, instances.size, links.size / 2 + 1,
                        2 * buffers.size, 4 * stores.size, 2 * buffer_reads.size, 4 * whole_inputs.size,
                        8 * hoisted.size, 4 * reads.size, 4 * writes.size, 2 * boxes.size, expressions.size / 3 + 1});
    }

    constexpr bool uses_workspace() const { return workspace_bytes != 0 || groups.size != 0; }
    constexpr const stage_plan& stage_at(int number) const { return stages.items[order.items[number]]; }
    constexpr const detour& detour_of(int number, detour_kind kind) const {
        return detours.items[2 * number + static_cast<int>(kind)];
    }
};

using schedule_view = schedule_lists<viewed>;

} // namespace tensorops::detail::inline TENSOROPS_ABI
