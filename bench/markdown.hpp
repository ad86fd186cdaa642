// Markdown tables that also line up in a terminal.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <string>
#include <vector>

namespace bench {

/// A dash for NaN, which stands for a missing figure.
inline std::string cell(double number, int decimals, const char* unit = "") {
    if (std::isnan(number)) return "-";
    char text[64];
    std::snprintf(text, sizeof text, "%.*f%s", decimals, number, unit);
    return text;
}

using table_lines = std::vector<std::vector<std::string>>;

/// The first line names the columns, of which the first `text_columns` are aligned left. With no other line, it prints
/// nothing.
inline void print_table(const std::string& title, table_lines lines, std::size_t text_columns = 1) {
    if (lines.size() < 2) return;
    std::vector<std::size_t> widths(lines[0].size(), 3);
    for (const auto& line : lines) {
        for (std::size_t k = 0; k < line.size(); ++k) widths[k] = std::max(widths[k], line[k].size());
    }
    auto& rule = *lines.emplace(lines.begin() + 1);
    for (std::size_t k = 0; k < widths.size(); ++k) {
        rule.push_back(std::string(widths[k] - 1, '-').append(k < text_columns ? "-" : ":"));
    }
    std::cout << "\n## " << title << "\n\n";
    for (const auto& line : lines) {
        for (std::size_t k = 0; k < line.size(); ++k) {
            const std::string padding(widths[k] - line[k].size(), ' ');
            std::cout << "| " << (k < text_columns ? line[k] + padding : padding + line[k]) << ' ';
        }
        std::cout << "|\n";
    }
}

} // namespace bench
