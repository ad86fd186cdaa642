// The public names for holding data. Programs are written against these spellings, so lines here are only added.
#include <tensorops/any_view.hpp>
#include <tensorops/npy.hpp>
#include <tensorops/tensorops.hpp>

#include <doctest/doctest.h>

namespace to = tensorops;

namespace {

static_assert(TENSOROPS_VERSION ==
              10000 * TENSOROPS_VERSION_MAJOR + 100 * TENSOROPS_VERSION_MINOR + TENSOROPS_VERSION_PATCH);

template <class T, to::dtype Type>
constexpr bool names = to::element<T> && to::dtype_of<T> == Type && std::is_same_v<to::element_of<Type>, T> &&
                       to::size_of(Type) == sizeof(T);
static_assert(names<bool, to::dtype::boolean> && names<float, to::dtype::f32> && names<double, to::dtype::f64>);
static_assert(names<to::half, to::dtype::f16> && names<to::bfloat16, to::dtype::bf16>);
static_assert(names<std::uint8_t, to::dtype::u8> && names<std::int8_t, to::dtype::i8>);
static_assert(names<std::uint16_t, to::dtype::u16> && names<std::int16_t, to::dtype::i16>);
static_assert(names<std::uint32_t, to::dtype::u32> && names<std::int32_t, to::dtype::i32>);
static_assert(names<std::uint64_t, to::dtype::u64> && names<std::int64_t, to::dtype::i64>);
static_assert(to::is_floating(to::dtype::f16) && to::is_integer(to::dtype::i8) && to::is_unsigned(to::dtype::u8));
static_assert(to::promote(to::dtype::u8, to::dtype::i8) == to::dtype::i16);
static_assert(to::computed_as(to::dtype::f16) == to::dtype::f32 && std::is_same_v<to::computed_type<to::half>, float>);
static_assert(std::string_view(to::name_of(to::dtype::bf16)) == "bf16");
static_assert(to::half::from_bits(0x3c00).bits == 0x3c00 && to::bfloat16::from_bits(0x3f80).bits == 0x3f80);

constexpr to::dim few{1, 4};
static_assert(few.min == 1 && few.max == 4 && few.contains(2) && !to::dyn.is_static() && to::max_rank == 8);

static_assert(std::is_base_of_v<std::runtime_error, to::error> && std::is_base_of_v<to::error, to::invalid_argument>);
static_assert(std::is_base_of_v<to::error, to::unimplemented> && std::is_base_of_v<to::error, to::device_error>);

static_assert(requires(const to::error& failure) { failure.what(); });

using table = to::tensor<float, to::dyn, 3>;
static_assert(table::lives_in == to::memory::host && to::view<float>::lives_in == to::memory::any);
static_assert(to::outline<float>::lives_in == to::memory::none && to::memory::device != to::memory::host);
static_assert(std::is_same_v<decltype(to::load_npy<float, to::dyn, 3>("x.npy")), table>);
static_assert(std::is_same_v<decltype(to::npy_shape("x.npy")), to::shape>);
static_assert(requires(const table& x) { to::save_npy("x.npy", x); });

} // namespace

TEST_CASE("lists and shapes keep their members") {
    to::small_list<int, 2> list{1};
    list.push_back(2);
    static_assert(std::is_same_v<to::axis_list::value_type, std::int64_t>);
    CHECK((list.size() == 2 && !list.empty() && !list.overflowed() && list.end() - list.begin() == 2));

    to::shape s(to::dtype::f32, {2});
    s.push_back(3);
    CHECK((s.dtype() == to::dtype::f32 && s.rank() == 2 && s.extent(-1).is(3) && s.size().is(6)));
    CHECK(s.with_dtype(to::dtype::i8).with_extent(0, 5) == to::shape(to::dtype::i8, {5, 3}));
    CHECK(s.extents().size() == 2);
}

TEST_CASE("tensors and views keep their members") {
    table x({2, 3});
    x(1, 2) = 7;
    const to::view<float, to::dyn, 3> whole = x.view();
    const to::strided_view<const float, 2, 1> column = x.subview(1, 2, 3);
    static_assert(std::is_same_v<table::element_type, float> && std::is_same_v<table::value_type, float>);
    static_assert(!table::is_static && !table::is_strided && table::rank() == 2 && table::bounds(1) == to::dim{3});
    const table::extents_type extents = x.extents();
    CHECK(to::outline<float, 2, to::dyn>(extents).shape() == x.shape());
    CHECK((x.size() == 6 && x.extent(0) == 2 && x.stride(0) == 3 && x.begin() == x.data() && x.end() == x.data() + 6));
    CHECK((x.clone()[1](2) == 7 && whole.at({1, 2}) == 7 && column(1, 0) == 7));
    CHECK(to::strided_view<float, 2, 3>(x.data(), extents, whole.strides())(1, 2) == 7);

    const to::any_view any(x.data(), to::dtype::f32, {2, 3}, {3, 1});
    CHECK((any.is_writable() && any.is_row_major() && any.with_rank(3).is<to::view<float, 1, 2, 3>>()));
    CHECK(any.as<to::view<float, 2, 3>>()(1, 2) == 7);
    CHECK(to::dispatch<to::view<float, 2, 3>>(any, [](auto typed) { return typed(1, 2); }) == 7);
    CHECK(to::dispatch<float>(any.dtype(), []<class T>() { return sizeof(T); }) == 4);
}
