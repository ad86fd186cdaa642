// Checks a contender's result against plain f64 loops.
#pragma once

#include "workloads.hpp"

#include <string>
#include <vector>

namespace bench {

/// The number of elements in a problem's output.
std::int64_t output_size(const problem& p);

/// One row of the output of a composed formula.
std::vector<double> composed_row(const problem& p, std::int64_t row);

/// The right answer to one problem: every row of a small output, and rows spread over a large one.
class reference {
public:
    explicit reference(const problem& described);

    /// Runs `run`, and says what is wrong with its output: nothing if every element was written and these rows match.
    [[nodiscard]] std::string fault_in(const runner& run) const;

private:
    problem p;
    std::vector<std::int64_t> rows;
    std::vector<double> expected;
};

} // namespace bench
