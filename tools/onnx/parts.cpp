// Finds runs of lines that repeat, and cuts where the least passes from one part to the next.
#include "parts.hpp"

#include <algorithm>
#include <numeric>

namespace importer {

namespace {

constexpr int shortest_layer = 10, longest_layer = 4000, least_saved_lines = 40;
constexpr int most_arguments = 120;
/// What a dynamic extent is taken to be, in comparing cuts.
constexpr double usual_extent = 64;

class cutter {
public:
    explicit cutter(function& f) : f_(f) {
        for (const parameter& each : f.inputs) tokens_by_name_[each.identifier] = each.summary;
        for (const parameter& each : f.weights) tokens_by_name_[each.identifier] = each.summary;
        std::map<std::string, int> numbers;
        for (const line& each : f.lines) {
            const int token =
                numbers
                    .emplace(renamed(each.expression,
                                     [&](const std::string& name) {
                                         return tokens_by_name_.contains(name) ? tokens_by_name_[name] : name;
                                     }),
                             numbers.size())
                    .first->second;
            const bool is_copied = is_closed(each);
            tokens_by_name_[each.identifier] = is_copied ? std::to_string(token) : each.summary;
            if (is_copied) {
                copied_[each.identifier] = &each;
                continue;
            }
            places_[each.identifier] = static_cast<int>(lines_.size());
            lines_.push_back(&each);
            tokens_.push_back(token);
        }
        find_costs();
    }

    std::vector<part> parts() {
        const int count = static_cast<int>(lines_.size());
        if (count <= most_lines_in_part && f_.weights.size() <= most_arguments) return {};
        cut_repeats(0, count);
        cuts_.insert({0, count});
        std::vector<part> all;
        for (auto each = cuts_.begin(); *each != count; ++each) all.push_back(part_of(*each, *std::next(each)));
        return all;
    }

private:
    /// Whether a line is a few numbers that come from the dims alone. Each part has its own copy of those.
    bool is_closed(const line& each) {
        if (each.traced == to::detail::no_node) return true;
        const to::extent size = f_.trace().shape_of(each.traced).size();
        return size.is_static() && size.detail.symbol <= to::detail::max_contents && !is_output(each.identifier) &&
               std::ranges::none_of(identifiers_in(each.expression), [&](const std::string& name) {
                   return tokens_by_name_.contains(name) && !copied_.contains(name);
               });
    }
    bool is_output(const std::string& name) const {
        return std::ranges::find(f_.outputs, name, &parameter::identifier) != f_.outputs.end();
    }

    /// The bytes that would pass a cut before each line. Of equals, the better is after a value that is stored anyway.
    void find_costs() {
        last_reads_.resize(lines_.size());
        std::vector<int> reads(lines_.size());
        for (int i = 0; i < std::ssize(lines_); ++i) {
            last_reads_[i] = i;
            for (const std::string& name : identifiers_in(lines_[i]->expression)) {
                if (!places_.contains(name)) continue;
                last_reads_[places_[name]] = i;
                ++reads[places_[name]];
            }
        }
        costs_.resize(lines_.size() + 2);
        for (int i = 0; i < std::ssize(lines_); ++i) {
            const to::shape s = f_.trace().shape_of(lines_[i]->traced);
            double bytes = to::size_of(s.dtype());
            for (const to::extent& each : s.extents())
                bytes *= each.is_static() ? static_cast<double>(each.detail.symbol) : usual_extent;
            costs_[i + 1] += std::min(bytes, 1e12);
            costs_[last_reads_[i] + 1] -= std::min(bytes, 1e12);
        }
        std::partial_sum(costs_.begin(), costs_.end(), costs_.begin());
        for (int i = 0; i < std::ssize(lines_); ++i) costs_[i + 1] -= reads[i] > 1 ? 0.5 : 0;
    }

    int cheapest_cut(int first, int last) const {
        return static_cast<int>(std::min_element(costs_.begin() + first, costs_.begin() + last) - costs_.begin());
    }

    void cut_repeats(int first, int last) {
        int start = 0, period = 0, saved = least_saved_lines - 1;
        for (int p = shortest_layer; p <= std::min(longest_layer, (last - first) / 2); ++p) {
            for (int i = first, run = 0; i + p < last; ++i) {
                run = tokens_[i] == tokens_[i + p] ? run + 1 : 0;
                if (run < p || run <= saved) continue;
                start = i + 1 - run;
                period = p;
                saved = run;
            }
        }
        if (period == 0) return cut_to_size(first, last);
        const int end = start + saved + period;
        int at = cheapest_cut(start + period, start + 2 * period) - period;
        cut_repeats(first, at);
        for (; at + period <= end; at += period) cut_to_size(at, at + period);
        cut_repeats(at, last);
    }

    void cut_to_size(int first, int last) {
        cuts_.insert(first);
        const int count = last - first;
        if (count < 3 || (count <= most_lines_in_part && part_of(first, last).arguments.size() <= most_arguments))
            return;
        const int middle = cheapest_cut(first + count / 3, last - count / 3);
        cut_to_size(first, middle);
        cut_to_size(middle, last);
    }

    void need(part& p, std::set<std::string>& known, const std::string& name, int last) const {
        if (!known.insert(name).second) return;
        if (!tokens_by_name_.contains(name)) return;
        if (copied_.contains(name)) {
            for (const std::string& each : identifiers_in(copied_.at(name)->expression)) need(p, known, each, last);
            return p.lines.push_back(copied_.at(name));
        }
        p.arguments.push_back(name);
        if (places_.contains(name) && last_reads_[places_.at(name)] < last && !is_output(name))
            p.last_reads.push_back(name);
    }

    part part_of(int first, int last) const {
        part p;
        std::set<std::string> known;
        for (int i = first; i < last; ++i) {
            for (const std::string& name : identifiers_in(lines_[i]->expression)) need(p, known, name, last);
            known.insert(lines_[i]->identifier);
            p.lines.push_back(lines_[i]);
            if (last_reads_[i] >= last || is_output(lines_[i]->identifier)) p.results.push_back(lines_[i]->identifier);
        }
        return p;
    }

    function& f_;
    std::map<std::string, std::string> tokens_by_name_; // what a tensor looks like to a line that reads it
    std::map<std::string, const line*> copied_;
    std::map<std::string, int> places_;
    // For each line that is not copied.
    std::vector<const line*> lines_;
    std::vector<int> tokens_, last_reads_;
    std::vector<double> costs_;
    std::set<int> cuts_;
};

} // namespace

std::vector<part> cut_into_parts(function& f) {
    for (const to::detail::argument& each : f.trace().arguments)
        if (each.decides_shape) return {};
    return cutter(f).parts();
}

} // namespace importer
