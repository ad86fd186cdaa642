// Generates a program from a seed, as data: the types of its inputs and outputs, and a list of steps.
#pragma once

#include <property/dice.hpp>
#include <tensorops/core/dim.hpp>
#include <tensorops/core/dtype.hpp>

#include <algorithm>
#include <array>

namespace property {

using tensorops::dtype;

// clang-format off
enum class verb : std::uint8_t {
    negate, relu, scale, tanh, convert,                                // of one value
    add, subtract, multiply, maximum, choose,                          // of two
    centre, softmax, sum, mean, largest, count, argmax,                // reductions
    transpose, add_axis, drop_axis, merge_axes, swap_extents, repeat,  // movements
    slice, slice_to_argument, concat, gather, iota, pad, triangle, tile,
    matmul, cumsum, scatter,                                           // kernels
};
// clang-format on

/// Makes a value from the earlier ones numbered `a` and `b`.
struct step {
    verb does = verb::negate;
    int a = 0, b = 0;
    int axis = 0;
    int numbers[8]{};
};

/// The extents of inputs come from a few lengths. The first two may be long, and the last is always static.
using lengths = std::array<std::int64_t, 5>;

struct tensor_type {
    dtype type = dtype::f32;
    bool is_strided = false;
    int rank = 0;
    int length[8]{}; // -1 for an extent of 1
    tensorops::dim dims[8]{};
};

/// Values 0 to 2 are tensors, 3 holds indices, and 4 is an integer passed as a number.
inline constexpr int tensor_inputs = 4, index_input = 3, number_input = 4, input_count = 5;
inline constexpr int max_steps = 16;

struct recipe {
    tensor_type inputs[tensor_inputs]{};
    step steps[max_steps]{};
    int step_count = 0;
    int results[3]{};
    tensor_type outputs[3]{};
    int result_count = 0;
    // The rest depends on the lengths that were asked for.
    lengths actual{};
    double most_work = 0;
    std::int64_t index_limit = 1000;
};

/// Tracks each extent twice: at lengths that make unrelated extents differ, which guides the choices, and as it is.
class recipe_writer {
public:
    constexpr recipe_writer(std::uint64_t seed, const lengths& actual) : roll_(seed) {
        made.actual = actual;
        const int static_odds = roll_.among({1, 2, 1000, 1000, 1000});
        for (int k = 0; k < 5; ++k) {
            is_static_[k] = k == 4 || roll_.one_in(static_odds);
            if (is_static_[k]) made.actual[k] = k < 2 ? roll_.among({0, 1, 4, 8, 8, 16, 16, 19, 32, 33, 64}) : 7 - k;
        }
        const dtype common = roll_.one_in(4) ? any_type() : dtype::f32;
        const int rank = roll_.among({0, 1, 1, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 5, 6, 8});
        for (int i = 0; i < tensor_inputs; ++i) add_input(i, common, rank);
        ++count_;
        for (int wanted = roll_.between(2, roll_.one_in(3) ? max_steps : 8); made.step_count < wanted;) try_step();

        made.result_count = roll_.among({1, 1, 2, 2, 3});
        for (int i = 0; i < made.result_count; ++i) {
            made.results[i] = i == 0 ? count_ - 1 : roll_.one_in(8) ? roll_.below(3) : pick();
            made.outputs[i] = {roll_.one_in(5) ? any_type() : common, roll_.one_in(3), values_[made.results[i]].rank};
        }
    }

    recipe made;

private:
    struct length {
        std::int64_t generic = 1, actual = 1;
    };
    struct form {
        int rank = 0;
        length at[9]{};
        bool is_used = false;

        constexpr void insert(int axis, length each) {
            for (int k = rank++; k > axis; --k) at[k] = at[k - 1];
            at[axis] = each;
        }
        constexpr void erase(int axis) {
            for (--rank; axis < rank; ++axis) at[axis] = at[axis + 1];
        }
    };

    constexpr dtype any_type() { return static_cast<dtype>(roll_.between(1, static_cast<int>(dtype::f64))); }

    constexpr void add_input(int i, dtype common, int rank) {
        constexpr lengths generic{1009, 1013, 7, 5, 3};
        tensor_type& input = made.inputs[i];
        input = {roll_.one_in(10) ? any_type() : common, roll_.one_in(3), rank};
        if (i == index_input)
            input = {roll_.among({dtype::i32, dtype::i64}), roll_.one_in(3), roll_.among({0, 1, 1, 2})};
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
        note_work(values_[count_++]);
    }

    /// Prefers values that nothing uses yet, so that few are dead.
    constexpr int pick() {
        for (int tries = 0;; ++tries) {
            const int i = roll_.one_in(3) ? count_ - 1 : roll_.below(count_);
            if (i != index_input && i != number_input && (!values_[i].is_used || tries > 0)) return i;
        }
    }

    constexpr void note_work(const form& x, std::int64_t per_element = 1) {
        double size = static_cast<double>(std::max<std::int64_t>(per_element, 1));
        for (int k = 0; k < x.rank; ++k) size *= static_cast<double>(std::max<std::int64_t>(x.at[k].actual, 1));
        made.most_work = std::max(made.most_work, size);
    }

    constexpr void try_step() {
        const int group = roll_.below(10);
        const auto from = [&](verb first, verb last) {
            return static_cast<verb>(roll_.between(static_cast<int>(first), static_cast<int>(last)));
        };
        step s{group < 1   ? from(verb::negate, verb::convert)
               : group < 4 ? from(verb::add, verb::choose)
               : group < 6 ? from(verb::centre, verb::argmax)
               : group < 9 ? from(verb::transpose, verb::tile)
                           : from(verb::matmul, verb::scatter),
               pick(), pick()};
        form x = values_[s.a];
        if (x.rank == 0 && s.does > verb::choose && s.does != verb::add_axis) return;
        s.axis = x.rank == 0 ? 0 : roll_.one_in(3) ? x.rank - 1 : roll_.below(x.rank);
        if (!complete(s, x, values_[s.b]) || x.rank > 8) return;
        double growth = 1e-11;
        for (int k = 0; k < x.rank; ++k) growth *= static_cast<double>(x.at[k].generic);
        if (growth > 1 && s.does >= verb::add) return;
        note_work(x, s.does == verb::matmul   ? values_[s.a].at[values_[s.a].rank - 1].actual
                     : s.does == verb::cumsum ? x.at[s.axis].actual / 8
                                              : 1);
        values_[s.a].is_used = true, x.is_used = false;
        values_[count_++] = x, made.steps[made.step_count++] = s;
    }

    static constexpr bool broadcast(form& x, const form& y, int skipped = 0) {
        while (x.rank < y.rank) x.insert(0, {});
        for (int k = 0; k < y.rank - skipped; ++k) {
            length& mine = x.at[k + x.rank - y.rank];
            if (mine.generic == 1) mine = y.at[k];
            if (y.at[k].generic != 1 && y.at[k].generic != mine.generic) return false;
        }
        return true;
    }

    template <class F>
    static constexpr void resize(length& n, F f) {
        n = {f(n.generic), f(n.actual)};
    }

    /// Fills in the rest of a step and turns `x` into its result, unless it does not suit these values.
    constexpr bool complete(step& s, form& x, const form& y) {
        length& along = x.at[s.axis];
        int* n = s.numbers;
        switch (s.does) {
        case verb::convert: n[0] = static_cast<int>(any_type()); return true;
        case verb::add:
        case verb::subtract:
        case verb::multiply:
        case verb::maximum:
        case verb::choose: return broadcast(x, y);
        case verb::centre:
        case verb::sum:
        case verb::mean:
        case verb::largest:
        case verb::count:
            n[0] = roll_.one_in(3) ? roll_.below(1 << x.rank) : 1 << s.axis;
            for (int k = 0; k < x.rank && s.does != verb::centre; ++k)
                if ((n[0] >> k & 1) != 0) x.at[k] = {};
            return true;
        case verb::argmax: along = {}; return true;
        case verb::transpose:
            for (int k = 0; k < x.rank; ++k) {
                const int other = roll_.below(k + 1);
                n[k] = k, std::swap(n[k], n[other]), std::swap(x.at[k], x.at[other]);
            }
            return x.rank > 1;
        case verb::add_axis: x.insert(s.axis = roll_.below(x.rank + 1), {}); return true;
        case verb::drop_axis:
            if (along.generic != 1) return false;
            return x.erase(s.axis), true;
        case verb::merge_axes:
            if (s.axis == 0) return false;
            along = {along.generic * x.at[s.axis - 1].generic, along.actual * x.at[s.axis - 1].actual};
            return x.erase(s.axis - 1), true;
        case verb::swap_extents: std::swap(along, x.at[0]); return s.axis != 0;
        case verb::repeat:
            if (y.rank == 0 || along.generic != 1) return false;
            along = y.at[n[0] = roll_.below(y.rank)];
            return true;
        case verb::slice:
            // The other end is the far one, so that the extent stays related to the input's.
            n[0] = roll_.below(3), n[1] = roll_.among({1, 1, 1, 2, 3, -1, -2});
            resize(along, [&](std::int64_t e) {
                const int stride = n[1] < 0 ? -n[1] : n[1];
                return (std::max<std::int64_t>(e - n[0], n[1] < 0 && e > 0 ? 1 : 0) + stride - 1) / stride;
            });
            return along.generic != 0;
        case verb::slice_to_argument: along.generic += 4; return true;
        case verb::concat:
            for (int k = 0; k < x.rank; ++k)
                if (x.rank != y.rank || (k != s.axis && x.at[k].generic != y.at[k].generic)) return false;
            along = {along.generic + y.at[s.axis].generic, along.actual + y.at[s.axis].actual};
            return true;
        case verb::gather:
            if (x.rank + values_[index_input].rank > 9) return false;
            made.index_limit = std::min(made.index_limit, along.actual);
            x.erase(s.axis);
            for (int k = 0; k < values_[index_input].rank; ++k) x.insert(s.axis + k, values_[index_input].at[k]);
            return true;
        case verb::pad:
            n[0] = roll_.below(3), n[1] = roll_.below(3), n[2] = roll_.among({0, 0, 1, 2, 3});
            return resize(along, [&](std::int64_t e) { return e + n[0] + n[1]; }), true;
        case verb::triangle: return x.rank > 1;
        case verb::tile: return resize(along, [](std::int64_t e) { return 2 * e; }), true;
        case verb::matmul: {
            // The second operand is transposed, so that values of one shape can meet.
            if (x.rank < 2 || y.rank < 2 || x.at[x.rank - 1].generic != y.at[y.rank - 1].generic) return false;
            x.at[x.rank - 1] = y.at[y.rank - 2];
            return broadcast(x, y, 2);
        }
        case verb::scatter:
            made.index_limit = std::min(made.index_limit, along.actual);
            n[0] = roll_.below(2);
            note_work(x, values_[index_input].at[0].actual / std::max<std::int64_t>(along.actual, 1) + 1);
            return values_[index_input].rank == 1;
        default: return true;
        }
    }

    dice roll_;
    bool is_static_[5]{};
    form values_[input_count + max_steps]{};
    int count_ = 0;
};

constexpr recipe make_recipe(std::uint64_t seed, const lengths& actual = {}) {
    return recipe_writer(seed, actual).made;
}

} // namespace property
