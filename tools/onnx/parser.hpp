// What a parser sees of a node, and the registry of parsers.
#pragma once

#include "translate.hpp"

namespace importer {

/// The newest opset of the standard operators that the parsers follow.
inline constexpr std::int64_t newest_opset = 29;

/// One node that is being parsed. An attribute or input that its parser never asks for is refused, so that nothing in a
/// model is silently ignored.
class node_reader {
public:
    node_reader(const node& n, translator& around) : node_(n), around_(around), function_(around.made) {}

    /// For the parsers that look beyond their own node.
    const node& own() const { return node_; }
    translator& around() const { return around_; }

    bool is(std::string_view operation) const { return node_.operation == operation; }
    const std::string& operation() const { return node_.operation; }
    std::int64_t opset() const { return node_.opset; }

    bool has(const std::string& name) const { return node_.attributes.contains(name); }
    template <class T>
    const T& get(const std::string& name) {
        const T* found = std::get_if<T>(&find(name));
        require(found != nullptr, "the attribute ", name, " has the wrong type");
        return *found;
    }
    template <class T>
    T get(const std::string& name, const T& otherwise) {
        return has(name) ? get<T>(name) : otherwise;
    }
    std::int64_t integer(const std::string& name, std::int64_t otherwise) { return get(name, otherwise); }
    bool flag(const std::string& name, bool otherwise = false) { return integer(name, otherwise ? 1 : 0) != 0; }
    float real(const std::string& name, float otherwise) { return get(name, otherwise); }
    /// A string attribute that must be one of `allowed`, of which the first is the default.
    std::string choice(const std::string& name, const std::vector<std::string>& allowed);
    /// Accepts an attribute that cannot change the result.
    void ignore(const std::string& name) { seen_attributes_.insert(name); }

    int input_count() const { return static_cast<int>(node_.inputs.size()); }
    bool has_input(int i) const { return i < input_count() && !node_.inputs[i].empty(); }
    const term& operator[](int i) { return function_.at(input_name(i)); }
    terms inputs();
    /// An input's elements, or null unless they are known now.
    shared_array known(int i) { return function_.constant(input_name(i)); }
    /// Whether an input is all zeros, and may be folded away.
    bool is_zero(int i);
    bool is_4bit(int i) { return function_.nibbles.contains(input_name(i)); }
    void gives_4bit() { function_.nibbles.insert(node_.outputs.at(0)); }
    /// The elements of an input that must be known now.
    const array& constant(int i);
    integers constant_integers(int i);
    /// The one element of an input that must be known now.
    std::int64_t constant_integer(int i);
    /// Integers that are an attribute in older opsets and a constant input in newer ones.
    std::optional<integers> attribute_or_input(const std::string& name, int i);
    /// Element `k` of an integer input of rank 0 or 1, which may be known only at run time.
    term element(int i, int k);
    /// How many elements an input of rank 0 or 1 has.
    int count(int i);
    /// The elements of an input as extents, which may be known only at run time.
    lengths dims(int i);
    /// A number that is never negative, as an extent.
    length as_length(const term& x);
    /// An input of one element, at rank 0.
    term scalar(int i);
    std::optional<lengths> named_contents(int i) { return function_.named_contents((*this)[i]); }

    int output_count() const { return static_cast<int>(node_.outputs.size()); }
    bool wants(int output) const { return output < output_count() && !node_.outputs[output].empty(); }
    /// Defines output 0 as data. The parser then returns no terms.
    void define_constant(const shared_array& data);

    /// `number` as an axis from 0, where a negative one counts from the end.
    static int axis(std::int64_t number, int rank);
    length extent(const term& x, std::int64_t axis) const { return function_.extent_of(x, axis); }
    /// The extents of `x` from axis `first` up to `last`.
    lengths extents(const term& x, int first = 0, int last = to::max_rank) const;
    term let(const char* hint, const term& x);

    /// Gives the node's outputs their lines.
    void finish(const terms& results);

private:
    const attribute& find(const std::string& name);
    const std::string& input_name(int i);

    const node& node_;
    translator& around_;
    function& function_;
    std::set<std::string> seen_attributes_;
    std::set<int> seen_inputs_;
    std::map<int, shared_array> constants_;
};

/// Takes a family of operators. To register one, define it at namespace scope in parsers/.
struct parser {
    using parse_function = terms (*)(node_reader&);
    using screen_function = void (*)(node_reader&);

    /// `screen` refuses what the attributes alone rule out. It also runs where the inputs could not be imported.
    parser(const std::vector<std::string>& operators, parse_function parse, screen_function screen = nullptr);

    parse_function parse;
    screen_function screen;
};

/// Every parser, by the name of each of its operators. One of another domain is "domain.Name".
const std::map<std::string, const parser*>& parsers();

/// `x` under other extents, where 0 is an extent of 0.
term reshaped(const term& x, const lengths& dims);
/// A 1-D `x` laid along `axis` of a tensor of rank `rank`, for broadcasting.
term along(node_reader& n, const term& x, int axis, int rank);
/// `x` without these axes, whose extents must be 1.
term without_axes(const term& x, const integers& axes);
/// `x` with NaN for what overflows an 8-bit float `type`, if the node does not saturate.
term with_overflow(node_reader& n, const term& x, to::dtype type);
/// `first`, `first + 1`, ... up to `last`.
integers axes_between(int first, int last);
length product(const lengths& factors);

template <class T>
std::vector<T> chained(std::vector<T> a, const std::vector<T>& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

} // namespace importer
