// Runs a generated program on random extents, layouts and overlaps, and compares it with the reference.
#pragma once

#include <property/buffer.hpp>
#include <property/follow.hpp>
#include <tensorops/core/error.hpp>

#include <functional>
#include <map>
#include <sstream>

namespace property {

struct trial {
    std::vector<buffer> inputs;  // a number is one of rank 0
    std::vector<buffer> outputs; // none where the call must be refused
    int threads = 1;
};

using runner = std::function<void(const trial&)>;

/// How many trials ended in each way, and what went wrong first.
struct tally {
    int right = 0, right_in_place = 0, refused_overlaps = 0, refused_calls = 0;
    /// For each verb, how many right outputs depended on it where it gave a number that the reference is sure of.
    std::map<std::string_view, int> checked;
    std::string failure;
};

class trial_maker {
public:
    /// `budget` bounds the elements of any one value.
    trial_maker(const request& wanted, int number, double budget)
        : roll_(wanted.seed * 100003 + number), seed_(wanted.seed) {
        for (int tries = 0; tries == 0 || (recipe_.most_work > budget && tries < 50); ++tries)
            recipe_ =
                make_recipe(wanted, {choose_length(budget), choose_length(budget), choose_length(0), choose_length(0)});
        if (recipe_.most_work > budget) recipe_ = make_recipe(wanted, {2, 1, 2, 1});
        if (recipe_.most_work > 30 * budget) return;
        // One hard element spoils a whole sum of floats, so most trials have few or none.
        const int hard_odds = roll_.among({2, 2, 30, INT32_MAX, INT32_MAX, INT32_MAX});
        for (int i = 0; i < input_count; ++i) add_input(i, hard_odds);
    }

    void run(const runner& library, tally& counts) {
        if (trial_.inputs.empty()) return;
        for (int i = 0; i < input_count; ++i) {
            exact_[i] = trial_.inputs[i].contents();
            exact_[i].is_number = i >= tensor_inputs;
        }
        std::string wrong;
        try {
            follow(recipe_, exact_.data());
            for (int i = 0; i < recipe_.result_count; ++i) add_output(recipe_.results[i]);
        } catch (const reference::refusal& reason) {
            if (refusal_of(library).empty()) wrong.append("it was not refused, though ").append(reason.what());
            ++counts.refused_calls;
        } catch (const reference::unspecified&) {
            return;
        }
        if (!trial_.outputs.empty()) wrong = compare(library, counts);
        if (!wrong.empty() && counts.failure.empty()) counts.failure = describe().append(wrong);
    }

    const recipe& program() const { return recipe_; }
    /// There are none where the trial would be too much work.
    const std::vector<buffer>& inputs() const { return trial_.inputs; }

    std::string describe() const {
        std::ostringstream text;
        text.precision(20);
        text << "seed " << seed_ << ", threads " << trial_.threads << "\n";
        for (int i = 0; i < input_count + recipe_.step_count; ++i) {
            text << "%" << i << " = ";
            if (i >= input_count) describe_step(text, recipe_.steps[i - input_count]);
            text << shape_text(exact_[i]);
            for (std::size_t k = 0; k < std::min<std::size_t>(exact_[i].elements.size(), 6); ++k)
                text << " " << precise(exact_[i].elements[k]) << (is_known(exact_[i].elements[k]) ? "" : "?");
            text << "\n";
        }
        for (int i = 0; i < recipe_.result_count; ++i) text << "returns %" << recipe_.results[i].value << "\n";
        for (const auto* list : {&trial_.inputs, &trial_.outputs}) {
            for (const buffer& each : *list) {
                text << (list == &trial_.inputs ? "input " : "output ") << name_of(each.type);
                for (std::size_t k = 0; k < each.extents.size(); ++k)
                    text << " " << each.extents[k] << ":" << each.strides[k];
                text << " at " << static_cast<const void*>(each.data()) << "\n";
            }
        }
        return text.str();
    }

private:
    /// Mostly short, and otherwise near a power of two, where tiles, pieces and shares end.
    std::int64_t choose_length(double budget) {
        if (budget < 100 || roll_.one_in(3)) return roll_.among({0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 7, 8, 9});
        if (roll_.one_in(4)) return roll_.between(10, 70);
        return (std::int64_t{1} << roll_.between(4, std::ilogb(budget))) + roll_.among({-1, 0, 0, 1, 5});
    }

    void add_input(int i, int hard_odds) {
        const tensor_type& input = recipe_.inputs[i];
        const bool broadcasts = roll_.one_in(6);
        index extents;
        for (int k = 0; k < input.rank; ++k) {
            const bool is_one = input.length[k] < 0 || (broadcasts && input.dims[k].contains(1) && roll_.one_in(2));
            extents.push_back(is_one ? 1 : recipe_.actual[input.length[k]]);
        }
        const buffer made =
            make_buffer(roll_, input.type, extents, input.is_strided ? arrangement::any : arrangement::dense);
        const int count = static_cast<int>(std::max<std::int64_t>(recipe_.indices.count, 1));
        const int lowest = recipe_.indices.may_count_from_end && !is_unsigned(input.type) ? -count : 0;
        fill(made, [&]() -> long double {
            if (i == index_input) return roll_.between(lowest, count - 1);
            if (i == size_input) return roll_.between(-3, 6);
            if (i == number_input) return hard_number(roll_, recipe_.inputs[0].type);
            return roll_.one_in(hard_odds) ? hard_number(roll_, input.type) : small_number(roll_, input.type);
        });
        trial_.inputs.push_back(made);
    }

    /// An output is sometimes the very view that is an input, and sometimes lies anywhere in an input's memory.
    void add_output(const result& output) {
        const index& extents = exact_[output.value].extents;
        buffer made = make_buffer(roll_, output.stored_as.value_or(exact_[output.value].type), extents,
                                  output.is_strided ? arrangement::distinct : arrangement::dense);
        const buffer& input = trial_.inputs[roll_.below(3)];
        const auto spare = static_cast<std::int64_t>(input.memory->size() - made.memory->size());
        if (input.type == made.type && input.extents == extents && (output.is_strided || input.is_dense())) {
            if (roll_.one_in(2)) {
                made = input;
                overlaps_ = true;
            }
        } else if (spare >= 0 && roll_.one_in(8)) {
            made.memory = input.memory;
            made.first += roll_.below(spare / size_of(made.type) + 1);
            overlaps_ = overlaps_partly_ = true;
        }
        trial_.outputs.push_back(made);
    }

    std::string refusal_of(const runner& library) const {
        try {
            library(trial_);
            return "";
        } catch (const tensorops::error& refusal) {
            return refusal.what();
        }
    }

    using snapshot = std::vector<std::vector<unsigned char>>;
    snapshot all_memory() const {
        snapshot all;
        for (const auto* list : {&trial_.inputs, &trial_.outputs})
            for (const buffer& each : *list) all.push_back(*each.memory);
        return all;
    }
    void restore(const snapshot& all) const {
        auto next = all.begin();
        for (const auto* list : {&trial_.inputs, &trial_.outputs})
            for (const buffer& each : *list) *each.memory = *next++;
    }
    /// Memory but for the outputs' elements.
    snapshot surroundings() const {
        const snapshot all = all_memory();
        for (const buffer& each : trial_.outputs) fill(each, [] { return 0.0; });
        snapshot rest = all_memory();
        restore(all);
        return rest;
    }

    void count_checked_verbs(tally& counts) const {
        bool is_live[input_count + max_steps]{};
        for (int i = 0; i < recipe_.result_count; ++i) is_live[recipe_.results[i].value] = true;
        for (int i = recipe_.step_count - 1; i >= 0; --i) {
            const step& s = recipe_.steps[i];
            const auto& elements = exact_[input_count + i].elements;
            const auto is_sure = [](reference::number x) { return x.error <= (1 + std::abs(x.value)) / 100; };
            if (!is_live[input_count + i] || std::none_of(elements.begin(), elements.end(), is_sure)) continue;
            ++counts.checked[s.does->name];
            is_live[s.first] = true;
        }
    }

    std::string compare(const runner& library, tally& counts) {
        const snapshot before = all_memory();
        const snapshot around = surroundings();
        if (std::string refusal = refusal_of(library); !refusal.empty()) {
            if (std::any_of(exact_.begin(), exact_.end(), [](const auto& x) { return x.may_be_refused; }))
                return all_memory() == before ? "" : "a refused call wrote to memory";
            if (!overlaps_ || refusal.find("overlap") == std::string::npos) return refusal;
            if (!overlaps_partly_ && refusal.find("overlaps argument") != std::string::npos) return refusal;
            ++counts.refused_overlaps;
            return all_memory() == before ? "" : "a refused call wrote to memory";
        }
        for (int i = 0; i < recipe_.result_count; ++i) {
            const buffer& output = trial_.outputs[i];
            std::string wrong = difference(output.contents(), convert(exact_[recipe_.results[i].value], output.type));
            if (!wrong.empty()) return wrong.append(" in output ").append(std::to_string(i));
        }
        if (surroundings() != around) return "memory outside the outputs changed";
        ++(overlaps_ ? counts.right_in_place : counts.right);
        count_checked_verbs(counts);
        if (recipe_.most_work < 20000) return "";

        const snapshot alone = all_memory();
        restore(before);
        trial_.threads = roll_.between(2, 8);
        library(trial_);
        return all_memory() == alone ? "" : "the result depends on the number of threads";
    }

    void describe_step(std::ostream& text, const step& s) const {
        const auto literal = operands<reference::array>::literal_beside(exact_[s.first], s.salt);
        text << s.does->name << " of %" << s.first << (s.second == literal_operand ? "" : " and %");
        if (s.second != literal_operand) text << s.second;
        text << (s.is_swapped ? ", swapped" : "") << ", axis " << s.axis << ", literal " << name_of(literal.type) << " "
             << precise(literal.elements[0]) << ": ";
    }

    dice roll_;
    std::uint64_t seed_;
    recipe recipe_;
    trial trial_;
    std::array<reference::array, input_count + max_steps> exact_;
    bool overlaps_ = false, overlaps_partly_ = false;
};

/// Runs `count` trials with values of up to `budget` elements.
inline void run_trials(const request& wanted, int count, double budget, const runner& library, tally& counts) {
    for (int i = 0; i < count && counts.failure.empty(); ++i) trial_maker(wanted, i, budget).run(library, counts);
}

} // namespace property
