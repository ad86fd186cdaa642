// Seeded random elements for a function's arguments, valid where its ops take them as indices or offsets.
#pragma once

#include <tensorops/execute/launch.hpp>

#include <algorithm>
#include <limits>
#include <vector>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// SplitMix64. The standard distributions are slower, and differ between libraries.
class random_bits {
public:
    explicit random_bits(std::uint64_t seed) : state_(seed) {}

    std::uint64_t next() {
        std::uint64_t z = state_ += 0x9e3779b97f4a7c15U;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
        z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
        return z ^ (z >> 31);
    }
    double real(double low, double high) {
        return low + (high - low) * 0x1p-53 * static_cast<double>(static_cast<std::int64_t>(next() >> 11));
    }
    std::int64_t integer(dim range) {
        return range.min + static_cast<std::int64_t>(next() % (static_cast<std::uint64_t>(range.max - range.min) + 1));
    }

private:
    std::uint64_t state_;
};

/// What is free to choose about random elements.
struct random_settings {
    std::uint64_t seed = 0;
    double low = -1, high = 1; // of floating-point ones
};

/// An index rule on the extents of one call, traced back to an argument that it covers.
struct argument_rule {
    int argument = 0;
    index_rule rule;
};

/// Follows each index input back through movements and conversions, which keep its values.
inline std::vector<argument_rule> find_argument_rules(const graph_view& g, const std::int64_t* facts) {
    const list<std::int64_t> values = evaluate_all(g.expressions, facts);
    const auto number = [&](symbol s) { return is_constant(s) ? s : values[index_of(s)]; };
    std::vector<argument_rule> found;
    for (const node& user : g.nodes) {
        for (index_rule rule : g.index_rules[user.rules]) {
            rule.low = number(rule.low);
            rule.high = number(rule.high);
            const int input = g.edges[user.inputs.first + rule.input].node;
            list<bool> reached(g.nodes.size, false);
            reached[input] = true;
            for (int id = input; id >= 0; --id) {
                if (!reached[id]) continue;
                const node& n = g.nodes[id];
                if (n.is == role::param) {
                    found.push_back({n.data.first, rule});
                } else if (n.is == role::movement) {
                    rule.component = -1; // it may have moved, so every element must satisfy the rule
                    for (const route& r : g.routes[n.data])
                        if (r.input >= 0) reached[g.edges[n.inputs.first + r.input].node] = true;
                } else if (n.op->on_integers == integer_rule::identity) {
                    reached[g.edges[n.inputs.first].node] = true;
                }
            }
        }
    }
    return found;
}

/// Fills the arguments of one call.
class random_filler {
public:
    random_filler(const graph_view& g, const std::int64_t* facts, const random_settings& settings)
        : rules_(find_argument_rules(g, facts)), settings_(settings) {}

    template <class T>
    void fill(int argument, T* elements, std::int64_t size, std::int64_t last_extent) const {
        random_bits random(random_bits(settings_.seed).next() + static_cast<std::uint64_t>(argument));
        if constexpr (is_floating(dtype_of<T>)) {
            for (std::int64_t i = 0; i < size; ++i)
                elements[i] = T(static_cast<computed_type<T>>(random.real(settings_.low, settings_.high)));
        } else {
            constexpr auto most =
                static_cast<std::int64_t>(smaller<std::uint64_t>(std::numeric_limits<T>::max(), INT64_MAX));
            dim range;
            for (std::int64_t i = 0; i < size; ++i) {
                range = allowed(argument, i % last_extent, most);
                elements[i] = static_cast<T>(random.integer(range));
            }
            if (size == 0 || !holds_offsets(argument)) return;
            // They span all the indices, so that none is left unread.
            std::sort(elements, elements + size);
            elements[size - 1] = static_cast<T>(range.max);
            elements[0] = 0;
        }
    }

private:
    static constexpr std::int64_t most_without_rule = 100;

    /// Indices from the end are left out. Where no index is valid it gives 0, and the call then says what is wrong.
    dim allowed(int argument, std::int64_t component, std::int64_t most) const {
        dim range{0, most};
        bool is_ruled = false;
        for (const auto& [number, rule] : rules_) {
            if (number != argument || (rule.component >= 0 && rule.component != component)) continue;
            range = {larger(range.min, rule.low), smaller(range.max, rule.high)};
            is_ruled = true;
        }
        if (!is_ruled) return {0, smaller(most, most_without_rule)};
        return range.min <= range.max ? range : dim{0, 0};
    }

    bool holds_offsets(int argument) const {
        return std::ranges::any_of(rules_, [&](const argument_rule& each) {
            return each.argument == argument && each.rule.is == index_rule::tag::offsets;
        });
    }

    std::vector<argument_rule> rules_;
    random_settings settings_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
