// Operators that make a tensor out of attributes and shapes.
#include "../parser.hpp"

#include <cmath>
#include <numbers>

namespace importer {
namespace {

array constant_from_numbers(node_reader& n) {
    if (n.has("value_float")) return array_of(to::dtype::f32, {}, std::vector{n.get<float>("value_float")});
    if (n.has("value_int")) return array_of(to::dtype::i64, {}, integers{n.get<std::int64_t>("value_int")});
    if (n.has("value_floats")) {
        const auto& all = n.get<std::vector<float>>("value_floats");
        return array_of(to::dtype::f32, {std::ssize(all)}, all);
    }
    require(n.has("value_ints"), "it has no value, or one of strings");
    const auto& all = n.get<integers>("value_ints");
    return array_of(to::dtype::i64, {std::ssize(all)}, all);
}

const parser constant({"Constant"}, [](node_reader& n) -> terms {
    const char* tensor = n.has("value") ? "value" : "sparse_value";
    n.define_constant(n.has(tensor) ? n.get<shared_array>(tensor) : std::make_shared<array>(constant_from_numbers(n)));
    return {};
});

const parser constant_of_shape({"ConstantOfShape"}, [](node_reader& n) -> terms {
    array fill = n.has("value") ? *n.get<shared_array>("value") : array_of(to::dtype::f32, {}, integers{0});
    require(fill.size() == 1, "its value must be one number, not ", fill.size());
    fill.dims.clear();
    if (const auto dims = n.named_contents(0)) return {TO(broadcast, literal(fill), *dims)};
    return {TO(broadcast, literal(fill), n[0])};
});

length float_range_count(node_reader& n) {
    if (n.known(0) == nullptr || n.known(1) == nullptr) {
        const term count = converted(TO(ceil, (n.scalar(1) - n.scalar(0)) / n.scalar(2)), to::dtype::i64);
        if (const auto found = n.around().made.named_contents(TO(max, count, 0))) return found->front();
    }
    double given[3]{};
    for (int i = 0; i < 3; ++i) {
        require(n.constant(i).size() == 1, "input ", i, " must be one number");
        given[i] = n.constant(i).at<double>(0);
    }
    const double span = type_of(n[0]) == to::dtype::f64 ? given[1] - given[0] : static_cast<float>(given[1] - given[0]);
    const double count = std::ceil(span / given[2]);
    require(std::isfinite(count) && count < 0x1p48, "the range has no end");
    return fixed(static_cast<std::int64_t>(std::fmax(count, 0)));
}

length integer_range_count(node_reader& n) {
    const term span = n.element(1, 0) - n.element(0, 0);
    const term delta = n.element(2, 0);
    const shared_array known = n.known(2);
    require(known == nullptr || known->at<std::int64_t>(0) != 0, "the delta is 0");
    if (known != nullptr && known->at<std::int64_t>(0) == 1) return n.as_length(TO(max, span, 0));
    return n.as_length(TO(max, (span + delta - TO(where, delta > 0, 1, -1)) / delta, 0));
}

const parser range({"Range"}, [](node_reader& n) -> terms {
    n.ignore("stash_type"); // 16-bit floats are always computed in f32
    const term start = n.scalar(0);
    const term delta = n.scalar(2);
    const to::dtype type = type_of(start);
    const length count = to::is_floating(type) ? float_range_count(n) : integer_range_count(n);
    return {converted(start + converted(counting(count), to::computed_as(type)) * delta, type)};
});

const parser eye_like({"EyeLike"}, [](node_reader& n) -> terms {
    require(rank_of(n[0]) == 2, "the input must have rank 2");
    const to::dtype type = n.has("dtype") ? dtype_from_onnx(n.integer("dtype", 0)) : type_of(n[0]);
    return {converted(TO(iota, n[0], 1) - TO(iota, n[0], 0) == n.integer("k", 0), type)};
});

const parser window({"BlackmanWindow", "HammingWindow", "HannWindow"}, [](node_reader& n) -> terms {
    const term size = n.element(0, 0);
    const term period = converted(size, to::dtype::f64) - (n.flag("periodic", true) ? 0 : 1);
    const term angle =
        n.let("angle", converted(counting(n.as_length(size)), to::dtype::f64) * (2 * std::numbers::pi) / period);
    const term wave = TO(cos, angle);
    const to::dtype type = dtype_from_onnx(n.integer("output_datatype", 1));
    if (n.is("HannWindow")) return {converted(0.5 - 0.5 * wave, type)};
    if (n.is("BlackmanWindow")) return {converted(0.42 - 0.5 * wave + 0.08 * TO(cos, 2 * angle), type)};
    if (n.opset() < 29) return {converted(25.0 / 46 - 21.0 / 46 * wave, type)};
    return {converted(n.real("alpha", 0.54F) - n.real("beta", 0.46F) * wave, type)};
});

} // namespace
} // namespace importer
