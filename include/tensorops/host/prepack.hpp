// Weights in the order that the host's products read them.
#pragma once

#include <tensorops/execute/prepack_options.hpp>
#include <tensorops/host/pool.hpp>

namespace tensorops {

namespace detail {

struct packed_state {
    host_buffer buffer;
    std::int64_t bytes = 0;
    const char* build = nullptr;
    bool is_transposed = false;

    TENSOROPS_PER_BUILD void* elements_for_this_build() const {
        if (build != nullptr && __builtin_strcmp(build, TENSOROPS_QUOTE(TENSOROPS_ABI)) != 0)
            refuse("prepack", "the weights were packed by code that was built for other instructions or with other "
                              "flags; pack them where they are used");
        return buffer.data();
    }
};

} // namespace detail

/// What `prepack` gives on the host. It is an argument like any tensor, but its elements cannot be addressed.
/// Move-only.
template <class T, dim... E>
class packed_tensor : public detail::extents_base<T, E...> {
    static_assert(sizeof...(E) >= 2, "tensorops: prepack takes a matrix, or a batch of them");
    using base = detail::extents_base<T, E...>;

public:
    static constexpr memory lives_in = memory::host;
    static constexpr bool is_strided = false;

    /// It holds nothing, until another is assigned to it.
    TENSOROPS_PER_BUILD packed_tensor() : base(detail::unchecked{}, {E.min...}) {}
    TENSOROPS_PER_BUILD packed_tensor(const typename base::extents_type& all, detail::packed_state state)
        : base(detail::unchecked{}, all), detail(std::move(state)) {}
    // As an owner's, these hold nothing but scalar moves.
    packed_tensor(packed_tensor&& other) noexcept
        : base(detail::by_scalars{}, other), detail(std::move(other.detail)) {}
    packed_tensor& operator=(packed_tensor&& other) noexcept {
        this->take_extents(other);
        detail = std::move(other.detail);
        return *this;
    }
    ~packed_tensor() = default;

    TENSOROPS_PER_BUILD packed_tensor clone() const {
        return {this->extents(), {detail.buffer.clone(detail.bytes), detail.bytes, detail.build, detail.is_transposed}};
    }
    /// What the options of `prepack` said.
    bool is_transposed() const { return detail.is_transposed; }

    detail::packed_state detail;
};

namespace detail::inline TENSOROPS_ABI {

/// The columns of a panel, or 0 for a type that is kept in row-major order. Quantised weights are: their scales lie in
/// the same order, and a product reads either order as fast as memory gives it.
template <class T>
inline constexpr int panel_columns =
    is_floating(dtype_of<T>) && sizeof(T) > 1 ? tile_columns<computed_type<element_of<dtype_of<T>>>> : 0;

/// Panels hold `width` columns of the right operand, row after row. The last is filled up with zeros.
struct unpack_panels {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr bool unpacks = true;
    extent rows, columns, is_transposed;
    int width = 1;

    static constexpr std::string_view name() { return "unpack_panels"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.rows, "rows"), f(self.columns, "columns"), f(self.is_transposed, "is_transposed"),
                    f(self.width, "width"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        shape result = in[0].with_extent(in[0].rank() - 1, rows);
        result.push_back(columns);
        return result;
    }
    template <class Position>
    constexpr source compute(const Position& at, shapes /*in*/) const {
        Position from;
        for (int k = 0; k + 2 < at.size(); ++k) from.push_back(at[k]);
        const auto i = at[at.size() - 2];
        const auto j = at[at.size() - 1];
        from.push_back(tensorops::select(is_transposed, (i / width * columns + j) * width + i % width,
                                         (j / width * rows + i) * width + j % width));
        return source{}.read(0, from);
    }
};

template <dtype Type, int Width, dim... E>
struct packed_parameter : parameter<Type, layout::packed, E...> {
    static constexpr value add_to(graph& g) {
        const value stored = add_parameter(g, packed_parameter::described);
        const argument a = g.arguments[g.arguments.size - 1];
        const shape given = stored.shape();
        const extent is_transposed(&g, g.symbols.fact(a.first_stride(), dim{0, 1}));
        const auto whole = [](const extent& columns) { return (columns + (Width - 1)) / Width * Width; };
        shape flat(Type);
        for (int k = 0; k + 2 < a.rank; ++k) flat.push_back(given[k]);
        flat.push_back(tensorops::select(is_transposed, whole(given[-2]) * given[-1], given[-2] * whole(given[-1])));
        g.nodes[stored.detail.id].extents = g.boxes.intern(flat.detail.symbols);
        return tensorops::apply(deferred<unpack_panels, packed_parameter>{given[-2], given[-1], is_transposed, Width},
                                stored);
    }
};

template <class T, dim... E>
    requires(panel_columns<T> != 0)
struct parameter_for<packed_tensor<T, E...>> {
    using type = packed_parameter<dtype_of<T>, panel_columns<T>, E...>;
};

/// The dims go through plain integers, since nvcc cannot spell a deduced `dim` for the host compiler.
template <class T, std::int64_t... Min, std::int64_t... Max>
auto find_packed(std::integer_sequence<std::int64_t, Min...>, std::integer_sequence<std::int64_t, Max...>)
    -> packed_tensor<T, dim{Min, Max}...>;
template <class T, dim... E>
auto find_packed(const extents_base<T, E...>&)
    -> decltype(find_packed<std::remove_const_t<T>>(std::integer_sequence<std::int64_t, E.min...>{},
                                                    std::integer_sequence<std::int64_t, E.max...>{}));

template <class X>
packed_state pack_weights(const host& executor, const X& x, bool is_transposed) {
    using T = typename X::value_type;
    packed_state packed{.buffer = {}, .build = TENSOROPS_QUOTE(TENSOROPS_ABI), .is_transposed = is_transposed};
    if (x.size() == 0) return packed;
    if (x.data() == nullptr) refuse("prepack", "the data is a null pointer, but its shape is not empty");
    const bool swaps = panel_columns<T> != 0 && is_transposed;
    const std::int64_t depth = x.extent(swaps ? -1 : -2);
    const std::int64_t columns = x.extent(swaps ? -2 : -1);
    const std::int64_t width = panel_columns<T> != 0 ? panel_columns<T> : columns;
    const std::int64_t panels = divide_up(columns, width);
    const std::int64_t count = x.size() / depth / columns * panels;
    packed.bytes = saturating_multiply(count * depth, width * std::int64_t{sizeof(T)});
    packed.buffer = host_buffer(packed.bytes);
    share_out(executor, threads_for(executor.threads, x.size()), count,
              [&](int /*share*/, std::int64_t first, std::int64_t last) {
                  for (std::int64_t i = first; i < last; ++i) {
                      plane<const T> from{x.data(), x.stride(swaps ? -1 : -2), x.stride(swaps ? -2 : -1)};
                      std::int64_t matrix = i / panels;
                      for (int k = X::rank() - 3; k >= 0; matrix /= x.extent(k--))
                          from.data += matrix % x.extent(k) * x.stride(k);
                      T* const to = static_cast<T*>(packed.buffer.data()) + i * depth * width;
                      const std::int64_t used = smaller(width, columns - i % panels * width);
                      if (used != width)
                          __builtin_memset(static_cast<void*>(to), 0,
                                           static_cast<std::size_t>(depth * width) * sizeof(T));
                      copy_plane<T>({to, width, 1}, shifted(from, 0, i % panels * width), depth, used);
                  }
              });
    return packed;
}

} // namespace detail::inline TENSOROPS_ABI

inline namespace TENSOROPS_ABI {

/// A copy of a matrix, or of a batch of them, in the layout that `matmul` reads fastest as its right operand. It
/// arrives in a function as a value of the same shape and type, which any op may read.
template <detail::tensor_like X>
auto prepack(const pooled_host& executor, const X& weights, prepack_options options = {}) {
    static_assert(X::lives_in != memory::device, "tensorops: prepack on the host takes host data");
    return decltype(detail::find_packed(weights))(
        weights.extents(),
        detail::pack_weights(detail::backend<pooled_host>::resolve(executor), weights, options.transposed));
}

} // namespace TENSOROPS_ABI
} // namespace tensorops
