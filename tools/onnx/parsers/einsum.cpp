// Einsum, as transposes, sums and one matmul for each further operand.
#include "../parser.hpp"

#include <algorithm>

namespace importer {
namespace {

/// A value with a letter for each axis. The axes of an ellipsis are digits, counted from the last.
struct operand {
    term x;
    std::string labels;
};

bool holds(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

template <class Keep>
std::string filtered(std::string labels, Keep keep) {
    std::erase_if(labels, [&](char label) { return !keep(label); });
    return labels;
}

std::string expanded(std::string labels, std::int64_t ellipsis_rank) {
    const std::size_t dots = labels.find("...");
    require(std::ranges::count_if(labels, [](unsigned char c) { return std::isalpha(c) == 0; }) ==
                (dots == std::string::npos ? 0 : 3),
            "the equation is malformed");
    if (dots == std::string::npos) return labels;
    require(ellipsis_rank >= 0, "the equation has more labels than an input has axes");
    return labels.replace(dots, 3, std::string("76543210").substr(to::max_rank - ellipsis_rank));
}

/// Takes diagonals, and sums over the labels that are not `needed`.
operand simplified(node_reader& n, operand a, const std::string& needed) {
    integers summed;
    std::string kept;
    const term given = a.x;
    for (int k = 0; k < std::ssize(a.labels); ++k) {
        const auto first = static_cast<int>(a.labels.find(a.labels[k]));
        if (first != k) a.x = TO(where, TO(iota, given, first) == TO(iota, given, k), a.x, 0);
        if (first != k || !holds(needed, a.labels[k]))
            summed.push_back(k);
        else
            kept += a.labels[k];
    }
    return {n.let("operand", summed.empty() ? a.x : without_axes(TO(reduce_sum, a.x, summed), summed)), kept};
}

term arranged(const operand& a, const std::string& order) {
    integers permutation;
    for (const char label : order) permutation.push_back(static_cast<std::int64_t>(a.labels.find(label)));
    return order == a.labels ? a.x : TO(transpose, a.x, permutation);
}

operand contracted(node_reader& n, const operand& a, const operand& b, const std::string& needed) {
    const std::string batch = filtered(a.labels, [&](char c) { return holds(b.labels, c) && holds(needed, c); });
    const std::string inner = filtered(a.labels, [&](char c) { return holds(b.labels, c) && !holds(needed, c); });
    const std::string rows = filtered(a.labels, [&](char c) { return !holds(b.labels, c); });
    const std::string columns = filtered(b.labels, [&](char c) { return !holds(a.labels, c); });
    const auto extents = [&](const operand& of, const std::string& labels) {
        lengths all;
        for (const char label : labels) all.push_back(n.extent(of.x, static_cast<int>(of.labels.find(label))));
        return all;
    };
    const auto matrices = [&](const operand& of, const std::string& down, const std::string& across) {
        return reshaped(arranged(of, text_of(batch, down, across)),
                        chained(extents(of, batch), {product(extents(of, down)), product(extents(of, across))}));
    };
    // Flattening would hide inner extents that differ but have the same product.
    lengths agreed = n.extents(b.x);
    for (const char label : inner) agreed[b.labels.find(label)] = extents(a, {label})[0];
    const operand checked{inner.size() > 1 ? n.let("operand", TO(with_extents, b.x, agreed)) : b.x, b.labels};
    const term ab = n.let("product", TO(matmul, matrices(a, rows, inner), matrices(checked, inner, columns)));
    const lengths dims = chained(n.extents(ab, 0, rank_of(ab) - 2), chained(extents(a, rows), extents(b, columns)));
    return {reshaped(ab, dims), text_of(batch, rows, columns)};
}

const parser einsum({"Einsum"}, [](node_reader& n) -> terms {
    const std::string equation = filtered(n.get<std::string>("equation"), [](char c) { return c != ' '; });
    const std::size_t arrow = equation.find("->");
    std::istringstream left(equation.substr(0, arrow).append(","));
    std::vector<operand> operands;
    std::string all;
    std::int64_t widest = 0;
    for (std::string labels; std::getline(left, labels, ',');) {
        const term& x = n[static_cast<int>(operands.size())];
        const std::int64_t ellipsis_rank = rank_of(x) - std::ssize(labels) + 3;
        if (holds(labels, '.')) widest = std::max(widest, ellipsis_rank);
        operands.push_back({x, expanded(labels, ellipsis_rank)});
        require(std::ssize(operands.back().labels) == rank_of(x), "the equation does not fit the ranks of the inputs");
        all += operands.back().labels;
    }
    std::string once = filtered(all, [&](char c) { return c > '9' && std::ranges::count(all, c) == 1; });
    std::ranges::sort(once);
    const std::string result =
        expanded(arrow == std::string::npos ? text_of("...", once) : equation.substr(arrow + 2), widest);
    for (const char label : result)
        require(holds(all, label) && std::ranges::count(result, label) == 1, "the equation's result is malformed");

    const auto needed_after = [&](std::size_t last) {
        std::string needed = result;
        for (std::size_t i = last + 1; i < operands.size(); ++i) needed += operands[i].labels;
        return needed;
    };
    operand total = simplified(n, operands[0], needed_after(0));
    for (std::size_t i = 1; i < operands.size(); ++i) {
        const operand next = simplified(n, operands[i], needed_after(i).append(total.labels));
        total = simplified(n, contracted(n, total, next, needed_after(i)), needed_after(i));
    }
    return {converted(arranged(total, result), type_of(n[0]))};
});

} // namespace
} // namespace importer
