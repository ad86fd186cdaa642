// Generates a program from a seed, as data: the types of its inputs and outputs, and a list of steps.
#pragma once

#include <property/vocabulary.hpp>

#include <array>
#include <optional>

namespace property {

using tensorops::dyn;

inline constexpr int max_steps = 16;

/// Which program to make. The seed decides whatever is left open.
struct request {
    std::uint64_t seed = 0;
    /// The type and the rank of the first input, and of most others.
    std::optional<dtype> type = std::nullopt;
    std::optional<int> rank = std::nullopt;
    /// The names of the steps, each of which works on the one before.
    std::array<std::string_view, max_steps> verbs{};
};

/// A program that is rich in what ends a stage, and in what is worth hoisting or making as it is read.
constexpr request fusing_request(std::uint64_t seed) {
    dice roll(~seed);
    request wanted{.seed = seed, .rank = roll.among({2, 2, 2, 3, 3, 4})};
    if (!roll.one_in(3)) wanted.type = dtype::f32;
    for (int i = 0, count = roll.between(3, 7); i < count; ++i) {
        using names = std::initializer_list<const char*>;
        wanted.verbs[i] =
            roll.among(roll.one_in(3)   ? names{"matmul", "matmul", "matmul", "matmul by a vector",
                                              "embedding_bag of rows", "embedding_bag at offsets"}
                       : roll.one_in(3) ? names{"softmax", "rms_norm", "reduce_sum", "reduce_max spread back"}
                       : roll.one_in(2) ? names{"tanh", "sin", "operator*", "operator+", "convert"}
                                        : names{"gather", "sliding_windows", "broadcast_like", "expand", "transpose",
                                                "pad", "reshape to merge axes", "slice"});
    }
    return wanted;
}

/// The extents of inputs come from a few lengths. The first two may be long, and the last is always static.
using lengths = std::array<std::int64_t, 5>;

struct tensor_type {
    dtype type = dtype::f32;
    bool is_strided = false;
    int rank = 0;
    int length[8]{}; // -1 for an extent of 1
    // Spelled out, since g++ 12 crashes on reading an element that a constant expression left to its default.
    tensorops::dim dims[8] = {dyn, dyn, dyn, dyn, dyn, dyn, dyn, dyn};
};

struct result {
    int value = 0;
    int rank = 0;
    bool is_strided = false;
    std::optional<dtype> stored_as = std::nullopt; // otherwise in its own type
};

struct recipe {
    tensor_type inputs[input_count]{};
    step steps[max_steps]{};
    int step_count = 0;
    result results[3]{};
    int result_count = 0;
    // The rest depends on the lengths that were asked for.
    lengths actual{};
    double most_work = 0;
    index_bounds indices;
};

class recipe_writer {
public:
    constexpr recipe_writer(dice& roll, const request& wanted, const lengths& actual) : roll_(roll) {
        made.actual = actual;
        const int static_odds = roll_.among({1, 2, 1000, 1000, 1000});
        for (int k = 0; k < 5; ++k) {
            is_static_[k] = k == 4 || roll_.one_in(static_odds);
            if (is_static_[k]) made.actual[k] = k < 2 ? roll_.among({0, 1, 4, 8, 8, 16, 16, 19, 32, 33, 64}) : 7 - k;
        }
        const dtype common = wanted.type.value_or(roll_.one_in(2) ? any_type(roll_) : dtype::f32);
        const int rank =
            wanted.rank.value_or(roll_.among({0, 1, 1, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 5, 6, 8}));
        for (int i = 0; i < tensor_inputs; ++i) add_input(i, common, rank);
        made.inputs[size_input].type = dtype::i32;
        made.inputs[number_input].type = any_number_type(roll_);

        if (wanted.verbs[0].empty()) {
            const int count = roll_.between(2, roll_.one_in(3) ? max_steps : 8);
            while (made.step_count < count) {
                const verb& does = any_verb(roll_);
                try_step(does, pick());
            }
        }
        for (int i = 0; i < max_steps && !wanted.verbs[i].empty() && is_complete; ++i) {
            const verb& does = verb_named(wanted.verbs[i]);
            for (int tries = 0; tries < 8 && made.step_count == i; ++tries) try_step(does, i == 0 ? 0 : latest());
            is_complete = made.step_count > i;
        }

        made.result_count = roll_.among({1, 1, 2, 2, 3});
        for (int i = 0; i < made.result_count; ++i) {
            const int value = i == 0 ? latest() : roll_.one_in(8) ? roll_.below(3) : pick();
            made.results[i] = {.value = value, .rank = values_[value].rank, .is_strided = roll_.one_in(3)};
            if (roll_.one_in(4)) made.results[i].stored_as = roll_.one_in(2) ? any_type(roll_) : common;
        }
    }

    recipe made;
    /// False if a verb that was asked for does not suit these inputs.
    bool is_complete = true;

private:
    constexpr int latest() const { return input_count + made.step_count - 1; }

    constexpr void add_input(int i, dtype common, int rank) {
        constexpr lengths generic{1009, 1013, 7, 5, 3};
        tensor_type& input = made.inputs[i];
        input = {
            .type = i != 0 && roll_.one_in(6) ? any_type(roll_) : common, .is_strided = roll_.one_in(3), .rank = rank};
        if (i == index_input) {
            input.type = roll_.one_in(3) ? any_integer_type(roll_) : roll_.among({dtype::i32, dtype::i64});
            input.rank = roll_.among({0, 1, 1, 1, 2, 2});
        }
        if ((i == 1 || i == 2) && roll_.one_in(3)) input.rank = roll_.below(rank + 1);
        const bool like_first = i != 0 && i != index_input && !roll_.one_in(5);
        for (int k = 0; k < input.rank; ++k) {
            int& chosen = input.length[k];
            chosen = rank > 4 ? roll_.among({-1, 2, 3, 3, 4}) : roll_.among({0, 0, 0, 1, 1, 1, 2, 2, 3, 4, -1});
            if (like_first) chosen = roll_.one_in(6) ? -1 : made.inputs[0].length[k + rank - input.rank];
            values_[i].insert(k, chosen < 0 ? length{} : length{generic[chosen], made.actual[chosen]});
            if (chosen >= 0 && !is_static_[chosen]) continue;
            const std::int64_t known = values_[i].at[k].actual;
            if (!roll_.one_in(8))
                input.dims[k] = known;
            else if ((i + k) % 3 != 0)
                input.dims[k] = {known * (k % 2), known + 1 + i};
        }
        note_work(values_[i], 1);
    }

    /// Prefers values that nothing uses yet, so that few are dead.
    constexpr int pick() {
        for (int tries = 0;; ++tries) {
            const int i = roll_.one_in(3) ? latest() : roll_.below(latest() + 1);
            if ((i < index_input || i >= input_count) && (!is_used_[i] || tries > 0)) return i;
        }
    }

    constexpr void note_work(const form& x, std::int64_t per_element) {
        const double work = x.size(&length::actual) * static_cast<double>(std::max<std::int64_t>(per_element, 1));
        made.most_work = std::max(made.most_work, work);
    }

    /// Adds a step on value number `x`, unless the verb does not suit it.
    constexpr void try_step(const verb& does, int x) {
        const int rank = values_[x].rank;
        const int other = pick();
        const int axis = rank == 0 ? 0 : roll_.one_in(3) ? rank - 1 : roll_.below(rank);
        draft d{.roll = roll_,
                .s = {.does = &does, .first = x, .second = x, .axis = axis, .salt = roll_.below(INT32_MAX)},
                .x = values_[x],
                .other = values_[other],
                .indices = values_[index_input],
                .bounds = made.indices,
                .other_number = other};
        if (!does.fits(d) || d.x.rank > 8) return;
        if (d.x.size(&length::generic) > std::max(1e11, values_[x].size(&length::generic))) return;
        note_work(d.x, d.work_per_element);
        made.indices = d.bounds;
        made.steps[made.step_count++] = d.s;
        values_[latest()] = d.x;
        is_used_[x] = true;
    }

    dice& roll_;
    bool is_static_[5]{};
    form values_[input_count + max_steps]{};
    bool is_used_[input_count + max_steps]{};
};

/// There is none if no inputs suit the verbs that are asked for.
constexpr std::optional<recipe> try_recipe(const request& wanted, const lengths& actual = {}) {
    dice roll(wanted.seed);
    for (int tries = 0; tries < 1000; ++tries)
        if (const recipe_writer writer(roll, wanted, actual); writer.is_complete) return writer.made;
    return std::nullopt;
}

constexpr recipe make_recipe(const request& wanted, const lengths& actual = {}) {
    return try_recipe(wanted, actual).value();
}

} // namespace property
