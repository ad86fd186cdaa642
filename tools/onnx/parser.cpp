// Reads a node's attributes and inputs for its parser.
#include "parser.hpp"

#include <algorithm>

namespace importer {

namespace {

std::map<std::string, const parser*>& registry() {
    static std::map<std::string, const parser*> all;
    return all;
}

} // namespace

parser::parser(const std::vector<std::string>& operators, parse_function parse, screen_function screen)
    : parse(parse), screen(screen) {
    for (const std::string& each : operators)
        if (!registry().emplace(each, this).second) throw std::logic_error(text_of(each, " has two parsers"));
}

const std::map<std::string, const parser*>& parsers() { return registry(); }

const attribute& node_reader::find(const std::string& name) {
    require(has(name), "the attribute ", name, " is missing");
    seen_attributes_.insert(name);
    const attribute& found = node_.attributes.at(name);
    if (const auto* fault = std::get_if<unusable>(&found)) refuse("the attribute ", name, ": ", fault->why);
    return found;
}

std::string node_reader::choice(const std::string& name, const std::vector<std::string>& allowed) {
    std::string chosen = get(name, allowed[0]);
    require(std::ranges::count(allowed, chosen) != 0, name, ' ', quote(chosen), " is not supported; only ",
            joined(allowed));
    return chosen;
}

const std::string& node_reader::input_name(int i) {
    require(has_input(i), "input ", i, " is missing");
    seen_inputs_.insert(i);
    return node_.inputs[i];
}

terms node_reader::inputs() {
    terms all{(*this)[0]};
    for (int i = 1; i < input_count(); ++i) all.push_back((*this)[i]);
    return all;
}

bool node_reader::is_zero(int i) {
    const shared_array data = function_.is_packed ? known(i) : nullptr;
    return data != nullptr && data->bytes.find_first_not_of('\0') == std::string::npos;
}

const array& node_reader::constant(int i) {
    shared_array& found = constants_[i];
    if (found == nullptr) found = function_.constant(input_name(i), true);
    if (found != nullptr) return *found;
    std::vector<std::string> remedies;
    for (const std::string& each : function_.inputs_behind(node_.inputs[i]))
        remedies.push_back(text_of("--constant ", quote(each), "=FILE.npy"));
    for (const std::string& each : function_.dims_behind(node_.inputs[i]))
        remedies.push_back(text_of("--dim ", quote(each), "=N"));
    refuse("its input ", quote(node_.inputs[i]), " must be known at compile time; ",
           remedies.empty() ? "--dim may make it so" : text_of("fix it with ", joined(remedies, " ")));
}

integers node_reader::constant_integers(int i) {
    const array& x = constant(i);
    require(to::is_integer(x.type), "input ", i, " must hold integers");
    integers all;
    for (std::int64_t k = 0; k < x.size(); ++k) all.push_back(x.at<std::int64_t>(k));
    return all;
}

std::int64_t node_reader::constant_integer(int i) {
    const integers all = constant_integers(i);
    require(all.size() == 1, "input ", i, " must be one number, not ", all.size());
    return all[0];
}

std::optional<integers> node_reader::attribute_or_input(const std::string& name, int i) {
    if (has_input(i)) return constant_integers(i);
    if (has(name)) return get<integers>(name);
    return std::nullopt;
}

term node_reader::element(int i, int k) {
    const term& x = (*this)[i];
    require(to::is_integer(type_of(x)) && rank_of(x) <= 1, "input ", i, " must hold integers, at rank 0 or 1");
    if (const shared_array all = known(i); all != nullptr && k < all->size())
        return number(to::dtype::i64, all->at<std::int64_t>(k));
    if (const auto all = named_contents(i); all && k < std::ssize(*all)) return as_term((*all)[k]);
    return converted(rank_of(x) == 0 && k == 0 ? x : TO(gather, x, k), to::dtype::i64);
}

int node_reader::count(int i) {
    const to::extent size = (*this)[i].traced.shape().size();
    require(rank_of((*this)[i]) <= 1 && size.is_static() && size.detail.symbol <= to::detail::max_inputs, "input ", i,
            " must be a short list whose length is known at compile time");
    return static_cast<int>(size.detail.symbol);
}

lengths node_reader::dims(int i) {
    lengths all;
    for (int k = 0; k < count(i); ++k) all.push_back(as_length(element(i, k)));
    return all;
}

length node_reader::as_length(const term& x) {
    const auto known = function_.named_contents(x);
    const bool is_spelled = known && known->size() == 1;
    if (is_spelled)
        require(known->front().traced.bounds().max >= 0, "the extent ", known->front().text, " is negative");
    if (is_spelled && known->front().traced.bounds().min >= 0) return known->front();
    // Only a value's shape can turn its elements into extents, and check them.
    const auto allocate = [](const to::value& dims) { return to::allocate<bool>(dims); };
    const term zeros = let(
        "extent", call("to::allocate<bool>", allocate, reshaped(is_spelled ? as_term(known->front()) : x, {fixed(1)})));
    return {zeros.traced.extent(0), text_of(zeros.text, ".extent(0)")};
}

term node_reader::scalar(int i) { return rank_of((*this)[i]) == 0 ? (*this)[i] : reshaped((*this)[i], {}); }

void node_reader::define_constant(const shared_array& data) {
    if (wants(0)) function_.add_constant(node_.outputs[0], data, false);
}

int node_reader::axis(std::int64_t number, int rank) {
    require(-rank <= number && number < rank, "axis ", number, " does not exist at rank ", rank);
    return static_cast<int>(number < 0 ? number + rank : number);
}

lengths node_reader::extents(const term& x, int first, int last) const {
    lengths all;
    for (int k = first; k < std::min(last, rank_of(x)); ++k) all.push_back(extent(x, k));
    return all;
}

term node_reader::let(const char* hint, const term& x) {
    if (identifiers_in(x.text) == std::vector{x.text}) return x;
    return function_.let(text_of(wants(0) ? node_.outputs[0] : node_.name, '_', hint), x);
}

void node_reader::finish(const terms& results) {
    function_.check();
    ignore("consumed_inputs"); // a hint for memory reuse in the first opsets
    for (const auto& each : node_.attributes)
        require(seen_attributes_.contains(each.first), "the attribute ", quote(each.first), " is not supported");
    for (int i = 0; i < input_count(); ++i)
        require(!has_input(i) || seen_inputs_.contains(i), "input ", i, " is not supported");
    for (int i = 0; i < output_count(); ++i) {
        if (!wants(i) || function_.has(node_.outputs[i])) continue;
        require(i < std::ssize(results), "output ", i, " is not supported");
        for (int k = 0; k < (is("Shape") || is("Size") ? 0 : is("CastLike") ? 1 : input_count()); ++k)
            function_.operands[node_.outputs[i]].push_back(node_.inputs[k]);
        function_.define(node_.outputs[i], results[i]);
        // Only movements take 4-bit integers, and give the same type.
        const bool moves = has_input(0) && !is("Cast") && !is("CastLike") && type_of(results[i]) == type_of((*this)[0]);
        if (moves && is_4bit(0)) function_.nibbles.insert(node_.outputs[i]);
    }
}

term reshaped(const term& x, const lengths& dims) {
    const auto is_zero = [](const length& each) { return each.traced.is(0); };
    if (std::ranges::none_of(dims, is_zero)) return TO(reshape, x, dims);
    return TO(reshape, x, dims, options<to::reshape_options>({true}, {{"allow_zero", "true"}}));
}

term along(node_reader& n, const term& x, int axis, int rank) {
    require(rank_of(x) == 1, "a tensor with one element for each channel must have rank 1, not ", rank_of(x));
    node_reader::axis(axis, rank);
    return axis == rank - 1 ? x : reshaped(x, chained({n.extent(x, 0)}, lengths(rank - axis - 1, fixed(1))));
}

term without_axes(const term& x, const integers& axes) { return axes.empty() ? x : TO(squeeze, x, axes); }

term with_overflow(node_reader& n, const term& x, to::dtype type) {
    if (n.flag("saturate", true) || type <= to::dtype::f64) return x;
    require(type != to::dtype::f8_e5m2, "saturate=0 is not supported for FLOAT8E5M2");
    // Halfway to the next step. The tie goes to the even side.
    const term size = TO(abs, converted(x, to::dtype::f32));
    const term overflows =
        type == to::dtype::f8_e4m3 ? size > 464 : size >= (type == to::dtype::f8_e4m3_fnuz ? 248 : 61440);
    return TO(where, overflows, std::numeric_limits<float>::quiet_NaN(), x);
}

integers axes_between(int first, int last) {
    integers all;
    for (int k = first; k < last; ++k) all.push_back(k);
    return all;
}

length product(const lengths& factors) {
    length total = fixed(1);
    for (const length& each : factors) total = total.traced.is(1) ? each : each.traced.is(1) ? total : total * each;
    return total;
}

} // namespace importer
