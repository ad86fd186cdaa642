// Runs a generated program on random extents, layouts and overlaps, and compares it with the reference.
#pragma once

#include <property/buffer.hpp>
#include <property/follow.hpp>
#include <tensorops/core/error.hpp>

#include <sstream>

namespace property {

struct trial {
    std::vector<buffer> inputs;
    int number = 0;
    std::vector<buffer> outputs; // none where the shapes must be refused
    int threads = 1;
};

using runner = std::function<void(const trial&)>;

/// How many trials ended in each way, and what went wrong first.
struct tally {
    int right = 0, right_in_place = 0, refused_overlaps = 0, refused_shapes = 0;
    std::string failure;
};

class trial_maker {
public:
    /// `budget` bounds the elements of any one value.
    trial_maker(std::uint64_t seed, int number, double budget) : roll_(seed * 100003 + number), seed_(seed) {
        do {
            recipe_ =
                make_recipe(seed, {choose_length(budget), choose_length(budget), choose_length(0), choose_length(0)});
        } while (recipe_.most_work > budget && ++tries_ < 50);
        if (tries_ == 50) recipe_ = make_recipe(seed, {2, 1, 2, 1});
        if (recipe_.most_work > 30 * budget) return;
        for (int i = 0; i < tensor_inputs; ++i) add_input(i);
        trial_.number = roll_.between(-3, 6);
    }

    void run(const runner& library, tally& counts) {
        if (trial_.inputs.empty()) return;
        std::vector<reference::array> all(input_count + max_steps);
        for (int i = 0; i < tensor_inputs; ++i) all[i] = trial_.inputs[i].contents();
        all[number_input] = trial_.number;
        std::string wrong;
        try {
            follow(recipe_, all.data());
            for (int i = 0; i < recipe_.result_count; ++i) add_output(i, all[recipe_.results[i]].extents);
            wrong = compare(library, all, counts);
        } catch (const reference::refusal& reason) {
            if (refusal_of(library).empty()) wrong.append("it was not refused, though ").append(reason.what());
            ++counts.refused_shapes;
        } catch (const std::out_of_range&) {
            return; // The library need not look at the indices of a value that no result uses.
        }
        if (!wrong.empty() && counts.failure.empty()) counts.failure = describe().append(wrong);
    }

private:
    /// Mostly short, and otherwise near a power of two, where tiles, pieces and shares end.
    std::int64_t choose_length(double budget) {
        if (budget < 100 || roll_.one_in(3)) return roll_.among({0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 7, 8, 9});
        if (roll_.one_in(4)) return roll_.between(10, 70);
        return (std::int64_t{1} << roll_.between(4, std::ilogb(budget))) + roll_.among({-1, 0, 0, 1, 5});
    }

    void add_input(int i) {
        const tensor_type& input = recipe_.inputs[i];
        const bool broadcasts = roll_.one_in(6);
        index extents;
        for (int k = 0; k < input.rank; ++k) {
            const bool is_one = input.length[k] < 0 || (broadcasts && input.dims[k].contains(1) && roll_.one_in(2));
            extents.push_back(is_one ? 1 : recipe_.actual[input.length[k]]);
        }
        const buffer made =
            make_buffer(roll_, input.type, extents, input.is_strided ? arrangement::any : arrangement::dense);
        const int limit = static_cast<int>(std::max<std::int64_t>(recipe_.index_limit, 1));
        if (i == index_input)
            fill(made, [&] { return roll_.between(-limit, limit - 1); });
        else
            fill(made, roll_, roll_.one_in(12));
        trial_.inputs.push_back(made);
    }

    /// An output is sometimes the very view that is an input, and sometimes lies anywhere in an input's memory.
    void add_output(int i, const index& extents) {
        const tensor_type& output = recipe_.outputs[i];
        buffer made =
            make_buffer(roll_, output.type, extents, output.is_strided ? arrangement::distinct : arrangement::dense);
        const buffer& input = trial_.inputs[roll_.below(3)];
        const auto spare = static_cast<std::int64_t>(input.memory->size() - made.memory->size());
        if (input.type == made.type && input.extents == extents && (output.is_strided || input.is_dense())) {
            if (roll_.one_in(2)) made = input, overlaps_ = true;
        } else if (spare >= 0 && roll_.one_in(8)) {
            made.memory = input.memory, made.first += roll_.below(spare / size_of(made.type) + 1);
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
            for (const buffer& each : *list) std::copy(next->begin(), next->end(), each.memory->begin()), ++next;
    }
    /// Memory but for the outputs' elements.
    snapshot surroundings() const {
        const snapshot all = all_memory();
        for (const buffer& each : trial_.outputs) fill(each, [] { return 0.0; });
        snapshot rest = all_memory();
        restore(all);
        return rest;
    }

    std::string compare(const runner& library, const std::vector<reference::array>& all, tally& counts) {
        const snapshot before = all_memory();
        const snapshot around = surroundings();
        if (std::string refusal = refusal_of(library); !refusal.empty()) {
            if (!overlaps_ || refusal.find("overlap") == std::string::npos) return refusal;
            if (!overlaps_partly_ && refusal.find("overlaps argument") != std::string::npos) return refusal;
            ++counts.refused_overlaps;
            return all_memory() == before ? "" : "a refused call wrote to memory";
        }
        for (int i = 0; i < recipe_.result_count; ++i) {
            const reference::array& exact = all[recipe_.results[i]];
            std::string wrong = difference(trial_.outputs[i].contents(), convert(exact, recipe_.outputs[i].type));
            if (!wrong.empty()) return wrong.append(" in output ").append(std::to_string(i));
        }
        if (surroundings() != around) return "memory outside the outputs changed";
        ++(overlaps_ ? counts.right_in_place : counts.right);
        if (recipe_.most_work < 20000) return "";

        const snapshot alone = all_memory();
        restore(before);
        trial_.threads = roll_.between(2, 8);
        library(trial_);
        return all_memory() == alone ? "" : "the result depends on the number of threads";
    }

    std::string describe() const {
        std::ostringstream text;
        text << "seed " << seed_ << ", number " << trial_.number << ", threads " << trial_.threads << "\n";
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

    dice roll_;
    std::uint64_t seed_;
    int tries_ = 0;
    recipe recipe_;
    trial trial_;
    bool overlaps_ = false, overlaps_partly_ = false;
};

/// Runs `count` trials with values of up to `budget` elements.
inline void run_trials(std::uint64_t seed, int count, double budget, const runner& library, tally& counts) {
    for (int i = 0; i < count && counts.failure.empty(); ++i) trial_maker(seed, i, budget).run(library, counts);
}

} // namespace property
