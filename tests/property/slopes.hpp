// Compares the gradients of a generated program with finite differences of the reference.
#pragma once

#include <property/trial.hpp>
#include <tensorops/gradient/transforms.hpp>

namespace property {

/// The inputs that are differentiated: the tensors of f64.
constexpr bool is_variable(const recipe& r, int input) {
    return input < index_input && r.inputs[input].type == dtype::f64;
}

/// Whether differences of the reference can show its gradient. Rounding to another type makes steps that they would
/// miss, and the gradient passes over.
constexpr bool is_smooth(const recipe& r) {
    for (int i = 0; i < r.step_count; ++i)
        if (const step& s = r.steps[i];
            s.does->name.starts_with("convert") || (s.does->name.starts_with("scatter") && converts_updates(s)))
            return false;
    return is_variable(r, 0);
}

/// One number that depends on every element, each in its own way.
template <class V>
constexpr V weighed(const V& x, int salt) {
    V place = salt;
    typename operands<V>::axis_list axes;
    for (int k = 0; k < x.rank(); ++k) {
        place = place * 3 + iota(x, k);
        axes.push_back(k);
    }
    return reduce_sum(convert(x, dtype::f64) * (convert(mod(place, 7), dtype::f64) - 2.5), axes);
}

/// That of all the floating results. A program of one step shows that step alone.
template <class V>
constexpr V loss_of(const recipe& r, V* all) {
    follow(r, all);
    V loss = 0.0;
    for (int i = 0; i < (r.step_count == 1 ? 1 : r.result_count); ++i)
        if (const V& x = all[r.results[i].value]; is_floating(type_of(x))) loss = loss + weighed(x, i);
    return loss;
}

/// The gradient of `f` for each of the first three inputs, or zeros like the first where one is not a variable.
template <class F>
constexpr std::array<tensorops::value, index_input> gradients_of(const recipe& r, const tensorops::value* inputs, F f) {
    using tensorops::value;
    std::array<value, index_input> variables;
    for (int i = 0; i < index_input; ++i) variables[i] = inputs[is_variable(r, i) ? i : 0];
    return tensorops::grad([&](const std::array<value, index_input>& own) {
        value all[input_count + max_steps];
        for (int i = 0; i < input_count; ++i) all[i] = is_variable(r, i) ? own[i] : inputs[i];
        return f(r, all);
    })(variables);
}

/// A loss of the gradients of the square of the other, so that its own gradient takes second derivatives.
constexpr tensorops::value loss_of_gradients(const recipe& r, tensorops::value* all) {
    tensorops::value loss = 0.0;
    const auto squared = [](const recipe& same, tensorops::value* own) { return pow(loss_of(same, own), 2); };
    for (const tensorops::value& each : gradients_of(r, all, squared)) loss = loss + weighed(each, 1);
    return reshape(loss, {1});
}

struct slope_tally {
    int right = 0; // slopes that were clear, and not 0
    std::string failure;
};

class slope_trial {
public:
    slope_trial(const request& wanted, int number, double budget)
        : maker_(wanted, number, budget), roll_(wanted.seed + 77 * number) {
        trial_.inputs = maker_.inputs();
        for (int i = 0; i < index_input && !trial_.inputs.empty(); ++i) {
            const buffer& x = trial_.inputs[i];
            const int lowest = roll_.among({-(1 << 20), -(1 << 20), 1 << 16, 1 << 19});
            if (is_floating(x.type))
                fill(x, [&] { return roll_.between(lowest, 1 << 20) * (number % 2 == 0 ? 0x1p-20 : 0x3p-20); });
            const buffer& like = trial_.inputs[is_variable(maker_.program(), i) ? i : 0];
            trial_.outputs.push_back(make_buffer(roll_, dtype::f64, like.extents, arrangement::dense));
        }
    }

    /// `library` gives the gradients. They are those of the reference's loss, or else of what `instead` gives.
    void run(const runner& library, const runner& instead, slope_tally& counts) {
        instead_ = instead;
        if (trial_.inputs.empty() || !is_known(loss_at(0, {}, 0))) return;
        try {
            library(trial_);
        } catch (const tensorops::error& refusal) {
            if (!may_be_refused_ &&
                !std::string_view(refusal.what()).starts_with("remap: a gradient would need more than 8 axes"))
                counts.failure = refusal.what();
            return;
        }
        for (int i = 0; i < index_input && counts.failure.empty(); ++i)
            if (is_variable(maker_.program(), i)) compare(i, counts);
    }

private:
    /// The loss, a distance along a direction of one input.
    reference::number loss_at(int input, const std::vector<double>& direction, double distance) {
        std::array<reference::array, input_count + max_steps> all;
        for (int i = 0; i < input_count; ++i) {
            all[i] = trial_.inputs[i].contents();
            all[i].is_number = i >= tensor_inputs;
        }
        // The reference rounds only what is exact.
        for (std::size_t k = 0; k < direction.size(); ++k)
            all[input].elements[k] = {all[input].elements[k].value + direction[k] * distance, 1e-13};
        try {
            const reference::number loss = loss_of(maker_.program(), all.data()).elements[0];
            for (const reference::array& each : std::span(all).subspan(input_count)) {
                may_be_refused_ = may_be_refused_ || each.may_be_refused;
                // As in PyTorch, a value that is not finite may spoil a gradient even where it is dropped.
                for (const reference::number x : each.elements)
                    if (!is_known(x) || !(std::abs(x.value) < 1e3)) return reference::unknown;
            }
            if (!instead_) return loss;
            trial moved{trial_.inputs, {make_buffer(roll_, dtype::f64, {1}, arrangement::dense)}};
            const buffer& x = moved.inputs[input] =
                make_buffer(roll_, dtype::f64, all[input].extents, arrangement::dense);
            auto next = all[input].elements.begin();
            fill(x, [&] { return (next++)->value; });
            instead_(moved);
            const reference::number found = moved.outputs[0].contents().elements[0];
            return std::abs(found.value) < 1e3 ? found : reference::unknown;
        } catch (const std::runtime_error&) {
            return reference::unknown;
        }
    }

    void compare(int input, slope_tally& counts) {
        constexpr double h = 1e-7;
        std::vector<double> direction;
        long double slope = 0;
        for (const reference::number each : trial_.outputs[input].contents().elements)
            slope += each.value * direction.emplace_back(roll_.between(-64, 64) / 64.0);
        const reference::number losses[] = {loss_at(input, direction, -h), loss_at(input, direction, 0),
                                            loss_at(input, direction, h)};
        const long double before = (losses[1].value - losses[0].value) / h;
        const long double after = (losses[2].value - losses[1].value) / h;
        const long double tolerance = 1e-5 * (1 + std::abs(after));
        // A kink or a jump is in the way.
        if (!is_known(losses[0]) || !is_known(losses[2]) || !(std::abs(after - before) < tolerance) ||
            std::abs(after) > 1e6)
            return;
        if (std::abs(slope - (before + after) / 2) <= tolerance)
            counts.right += std::abs(slope) > 1e-3 ? 1 : 0;
        else
            counts.failure = maker_.describe()
                                 .append("the slope along input ")
                                 .append(std::to_string(input))
                                 .append(" is ")
                                 .append(std::to_string(slope))
                                 .append(", not ")
                                 .append(std::to_string(after));
    }

    trial_maker maker_;
    dice roll_;
    trial trial_;
    runner instead_;
    bool may_be_refused_ = false;
};

inline void compare_slopes(const request& wanted, int count, double budget, const runner& library, slope_tally& counts,
                           const runner& instead = {}) {
    for (int i = 0; i < count && counts.failure.empty(); ++i)
        slope_trial(wanted, i, budget).run(library, instead, counts);
}

} // namespace property
