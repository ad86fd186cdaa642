// The inputs of a shape rule, and the record of what the rule demands of them.
#pragma once

#include <tensorops/core/shape.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// The most elements that a value may have and still decide a shape: enough to pad both ends of every axis.
inline constexpr int max_contents = 2 * max_rank;

/// A condition on extents that could not be decided at compile time, with the message for when it fails.
struct guard {
    symbol holds = 1;
    std::string_view who;
    const char* format = "";
    symbol numbers[5]{};
    range inputs; // the op's edges, to list their shapes
};

/// What the elements of an index input must satisfy.
struct index_rule {
    enum class tag : std::uint8_t { indices, offsets };
    tag is = tag::indices;
    int input = 0;
    int component = -1; // where not negative, the rule covers only this index of the last axis
    symbol low = 0;
    symbol high = 0; // inclusive
};

/// The part of a trace that shape rules write to.
struct rule_log : symbol_table {
    list<guard> guards;
    list<index_rule> index_rules;
    list<bool> guarded; // by expression
    range inputs;       // of the op being applied
};

/// Writes "who: format; the inputs are f32[2], f32[3]".
template <class WriteNumber, class WriteInput>
TENSOROPS_COLD constexpr void write_refusal(message& out, const guard& g, WriteNumber write_number,
                                            WriteInput write_input) {
    out << g.who << ": ";
    out.expand(g.format, [&](int hole) { write_number(g.numbers[hole]); });
    for (int i = 0; i < g.inputs.count; ++i) {
        out << (i != 0 ? ", " : g.inputs.count == 1 ? "; the input is " : "; the inputs are ");
        write_input(i);
    }
}

} // namespace detail::inline TENSOROPS_ABI

/// The elements of a small integer value, as extents.
using contents = small_list<extent, detail::max_contents>;

namespace detail::inline TENSOROPS_ABI {
using contents_reader = bool (*)(rule_log&, int input, contents&);

/// Null where a shape rule is called outside a trace.
struct trace_link {
    rule_log* log;
    contents_reader read_contents;
};
} // namespace detail::inline TENSOROPS_ABI

inline namespace TENSOROPS_ABI {

/// The shapes of an op's inputs. It refers to them, so it must not outlive the call that it is passed to.
class shapes {
public:
    constexpr shapes(const shape* first, int count, detail::rule_log* trace = nullptr,
                     detail::contents_reader reader = nullptr)
        : detail{trace, reader}, first_(first), count_(count) {}
    constexpr shapes(const std::initializer_list<shape>& all) : shapes(all.begin(), static_cast<int>(all.size())) {}

    constexpr int size() const { return count_; }
    /// A missing input reads as a rank-0 shape, so that a rule can run to its end after a failed check.
    constexpr shape operator[](int input) const { return input < count_ ? first_[input] : shape{}; }
    constexpr const shape* begin() const { return first_; }
    constexpr const shape* end() const { return first_ + count_; }

    detail::trace_link detail;

private:
    const shape* first_;
    int count_;
};

} // namespace TENSOROPS_ABI

} // namespace tensorops
