// Rotary position embedding: pairs of each head's features are turned by angles that depend on the position.
#pragma once

#include <tensorops/core/view.hpp>
#include <tensorops/op/arithmetic.hpp>
#include <tensorops/op/compare.hpp>
#include <tensorops/op/convert.hpp>

namespace tensorops {

struct rotary_options {
    /// Whether a pair is two neighbours, instead of one feature from each half.
    bool interleaved = false;
    /// How many of a head's features turn. 0 means all.
    std::int64_t rotary_embedding_dim = 0;
    /// How many heads the last axis holds, unless the input has rank 4. 0 means one.
    std::int64_t num_heads = 0;
};

namespace detail::inline TENSOROPS_ABI {

/// How the last axis of the input falls into heads and pairs.
struct rotary_layout : rotary_options {
    static constexpr std::string_view name() { return "rotary_embedding"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.interleaved, "interleaved"), f(self.rotary_embedding_dim, "rotary_embedding_dim"),
                    f(self.num_heads, "num_heads"));
    }

    constexpr std::int64_t heads(int rank) const { return rank == 4 || num_heads == 0 ? 1 : num_heads; }
    template <class Shape>
    constexpr extent pairs(const Shape& x) const {
        return (rotary_embedding_dim == 0 ? x[-1] / heads(x.rank()) : extent(rotary_embedding_dim)) / 2;
    }
};

/// What a feature needs in order to turn with its partner in the other half.
enum class rotary_term : std::uint8_t { partner, sign, angle };

/// One such term for each element of input 0. For an angle, the table and any position ids follow it.
struct rotary_halves : rotary_layout {
    static constexpr auto kind = tensorops::kind::movement;
    rotary_term term = rotary_term::partner;

    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.rotary_embedding_dim, "rotary_embedding_dim"), f(self.num_heads, "num_heads"),
                    f(self.term, "term"));
    }
    template <class Shapes>
    constexpr shape compute_shape(Shapes in) const {
        if (in.size() == 3) check_shapes{in, *this}.indices(2, 0, in[1][0] - 1);
        return in[0].with_dtype(in[in.size() == 1 ? 0 : 1].dtype());
    }
    template <class Position>
    constexpr source compute(Position at, shapes in) const {
        const int last = at.size() - 1;
        const auto half = pairs(in[0]);
        const auto feature = heads(in[0].rank()) == 1 ? at[last] : at[last] % (in[0][last] / heads(in[0].rank()));
        const auto turns = rotary_embedding_dim == 0 ? extent(1) : feature < 2 * half;
        const auto is_second = feature >= half;
        if (term == rotary_term::sign) return source{}.number_if(turns, 2 * is_second - 1);
        if (term == rotary_term::partner) {
            at[last] = at[last] + (1 - 2 * is_second) * half;
            return source{}.read_if(turns, 0, at);
        }
        const auto pair = feature - is_second * half;
        const shape tokens = in[in.size() - 1];
        Position token;
        if (tokens.rank() == (in.size() == 3 ? 2 : 3)) token.push_back(at[0] * (tokens[0] != 1));
        token.push_back(at[last - 1]);
        if (in.size() == 2) {
            token.push_back(pair);
            return source{}.read_if(turns, 1, token);
        }
        const auto id = look_up(in, 2, token);
        return source{}.read_if(turns && id >= 0 && id < in[1][0], 1, {id, pair});
    }
};

/// The interleaved form. It is a kernel because its index maps would change course at every element.
struct rotary_neighbours : rotary_layout {
    static constexpr auto kind = tensorops::kind::kernel;

    template <class Shapes>
    constexpr shape compute_shape(Shapes in) const {
        if (in.size() == 4) check_shapes{in, *this}.indices(3, 0, tensorops::min(in[1][0], in[2][0]) - 1);
        return in[0];
    }
    template <class Input, class Cos, class Sin, class... Ids>
    constexpr auto compute(const axis_list& at, const Input& x, const Cos& cos, const Sin& sin,
                           const Ids&... ids) const {
        using T = computed_type<typename Input::value_type>;
        constexpr int last = Input::rank() - 1;
        const std::int64_t feature = heads(last + 1) == 1 ? at[last] : at[last] % (x.extent(last) / heads(last + 1));
        const auto* own = &x.at(at);
        if (rotary_embedding_dim != 0 && feature >= rotary_embedding_dim) return static_cast<T>(*own);
        const std::int64_t side = 1 - 2 * (feature & 1);
        const auto partner = multiply(static_cast<T>(own[side * x.stride(last)]), static_cast<T>(-side));
        return tensorops::fma(static_cast<T>(*own), angle<T>(cos, at[0], at[last - 1], feature >> 1, ids...),
                              multiply(partner, angle<T>(sin, at[0], at[last - 1], feature >> 1, ids...)));
    }

    /// Reads a view whose rank is `Unbatched`, or one more for a batch axis that may broadcast.
    template <int Unbatched, class View, class... Index>
    static constexpr const auto& of_token(const View& view, [[maybe_unused]] std::int64_t batch, Index... index) {
        if constexpr (View::rank() == Unbatched)
            return view(index...);
        else
            return view(view.extent(0) == 1 ? 0 : batch, index...);
    }

private:
    template <class T, class Table>
    static constexpr T angle(const Table& table, std::int64_t batch, std::int64_t token, std::int64_t pair) {
        return static_cast<T>(of_token<2>(table, batch, token, pair));
    }
    template <class T, class Table, class Ids>
    static constexpr T angle(const Table& table, std::int64_t batch, std::int64_t token, std::int64_t pair,
                             const Ids& ids) {
        const auto id = static_cast<std::int64_t>(of_token<1>(ids, batch, token));
        return id >= 0 && id < table.extent(0) ? static_cast<T>(table(id, pair)) : T(0);
    }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

/// The inputs are the tensor, the cosines, the sines and optional position ids.
struct rotary_embedding : detail::rotary_layout {
    static constexpr auto kind = tensorops::kind::composite;

    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const auto x = in[0];
        check.has(3, 4).floating(0).require(x.rank() >= 2 && x.rank() <= 4, "the input must have rank 2 to 4");
        check.require(num_heads >= 0 && rotary_embedding_dim >= 0, "num_heads or rotary_embedding_dim is negative");
        check.require(x[-1] % heads(x.rank()) == 0, "{} heads do not divide {} features", heads(x.rank()), x[-1]);
        const auto head = x[-1] / heads(x.rank());
        const auto turned = rotary_embedding_dim == 0 ? head : extent(rotary_embedding_dim);
        check.require(turned % 2 == 0 && turned <= head,
                      "{} features cannot turn: it takes an even number, up to the {} of a head", turned, head);
        for (int i = 1; i < 3; ++i) {
            check.floating(i).same(in[i][-1], pairs(x), "a table has {} angles for {} pairs");
            if (in.size() == 4) check.rank(i, 2);
        }
        if (in.size() == 4) check.integer(3);
        // The ids, or else both tables, have a sequence axis, and a batch axis before it if the input does.
        for (int i = in.size() == 4 ? 3 : 1; i < in.size(); ++i) {
            const int axes = in[i].rank() - (i == 3 ? 0 : 1);
            check.require(axes == 1 || (axes == 2 && x.rank() > 2), "input {} cannot have rank {}", i, in[i].rank());
            check.same(in[i][axes - 1], x[-2], "{} positions are given for a sequence of {}");
            if (axes == 2)
                check.require(in[i][0] == x[0] || in[i][0] == 1, "input {} has a batch of {}, not {}", i, in[i][0],
                              x[0]);
        }
        return x;
    }
    template <class Values>
    constexpr value compute(const Values& in) const {
        if (interleaved) return tensorops::apply(detail::rotary_neighbours{*this}, in);
        using detail::rotary_halves;
        using detail::rotary_term;
        const auto& x = in[0];
        auto angles = [&](const auto& table) {
            const rotary_halves read{*this, rotary_term::angle};
            if (in.size() == 4) return detail::promoted_to(tensorops::apply(read, x, table, in[3]), x.dtype());
            return detail::promoted_to(tensorops::apply(read, x, table), x.dtype());
        };
        const auto sign = tensorops::apply(rotary_halves{*this, rotary_term::sign}, x);
        const auto partner = tensorops::apply(rotary_halves{*this, rotary_term::partner}, x);
        const auto turned = tensorops::fma(x, angles(in[1]), partner * sign * angles(in[2]));
        if (rotary_embedding_dim == 0) return turned;
        return tensorops::where(sign == 0, x, turned);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// As ONNX's RotaryEmbedding. `x` is [batch, heads, sequence, features], [batch, sequence, features] or
/// [sequence, features], and the tables are [batch, sequence, pairs] or [sequence, pairs].
template <detail::a_value V>
constexpr value rotary_embedding(const V& x, const value& cos, const value& sin, rotary_options options = {}) {
    return tensorops::apply(op::rotary_embedding{{options}}, x, cos, sin);
}

/// The same with tables of [positions, pairs], read at `position_ids` of [batch, sequence] or [sequence].
template <detail::a_value V>
constexpr value rotary_embedding(const value& x, const value& cos, const value& sin, const V& position_ids,
                                 rotary_options options = {}) {
    return tensorops::apply(op::rotary_embedding{{options}}, x, cos, sin, position_ids);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

/// For a table, neighbours are first sorted into halves, whose index maps give the gradient.
constexpr value gradient(const op::rotary_embedding& op, const auto& b) {
    if (b.index == 0) {
        if (b.inputs.size() == 3) return rotary_embedding(b.cotangent, b.inputs[1], -b.inputs[2], op);
        return rotary_embedding(b.cotangent, b.inputs[1], -b.inputs[2], b.inputs[3], op);
    }
    const auto in_halves = [&](const auto& x) {
        return b.remap(x, x.shape().extents(), [&](const auto& at, auto& from) {
            const auto half = op.pairs(x.shape());
            const auto feature = at[x.rank() - 1] % (x.extent(-1) / op.heads(x.rank()));
            from = at;
            if (op.interleaved)
                from[x.rank() - 1] =
                    at[x.rank() - 1] + (feature < 2 * half) * (feature - (feature >= half) * (2 * half - 1));
            return 1;
        });
    };
    auto halves = op;
    halves.interleaved = false;
    return b.through(
        [&](const decltype(b.inputs)& in) {
            const decltype(b.input) all[] = {in_halves(in[0]), in[1], in[2], in[in.size() - 1]};
            return halves.compute(decltype(b.inputs)(all, in.size()));
        },
        in_halves(b.cotangent));
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
