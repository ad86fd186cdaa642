// Views of run-time type and rank, and dispatch on them.
#include <op/checks.hpp>
#include <tensorops/any_view.hpp>

#include <vector>

static_assert(!std::is_constructible_v<to::any_view, matrix<float>>, "a temporary owner would leave it dangling");

TEST_CASE("an any_view gives back the elements that it was made from") {
    auto x = test::counting<matrix<float>>({2, 3});
    const to::any_view whole = x;
    CHECK(whole.shape() == x.shape());
    CHECK(whole.as<to::view<float, dyn, 3>>().data() == x.data());

    const to::any_view part = x.subview(1, 1, 3);
    CHECK(!part.is_row_major());
    CHECK(part.as<to::strided_view<float, 2, 2>>()(1, 0) == 4);
    CHECK(part.with_rank(4).as<to::strided_view<float, 1, 1, 2, 2>>()(0, 0, 1, 1) == 5);
    CHECK(to::any_view(x.subview(0, 1, 2).subview(1, 0, 2)).is_row_major());

    std::vector<int> numbers(6);
    CHECK(to::any_view(numbers).is<to::view<int, 6>>());
    CHECK(to::any_view(numbers.data(), to::dtype::i32, {3, 1, 2}).strides() == to::axis_list{2, 2, 1});
}

TEST_CASE("a view of another type, rank, extent, layout or constness is refused") {
    matrix<float> x({2, 3});
    const to::any_view whole = x;
    CHECK_REFUSED("any_view: the tensor is f32[2, 3], but must be f64[dyn, dyn]",
                  whole.as<to::strided_view<const double, dyn, dyn>>());
    CHECK_REFUSED("but must be f32[dyn]", whole.as<to::strided_view<const float, dyn>>());
    CHECK_REFUSED("but must be f32[dyn, 4]", whole.as<to::strided_view<const float, dyn, 4>>());
    CHECK_REFUSED("is strided f32[2, 2], but must be row-major f32[2, 2]",
                  to::any_view(x.subview(1, 0, 2)).as<to::view<const float, 2, 2>>());
    CHECK_REFUSED("is read-only f32[2, 3], but must be writable f32[2, 3]",
                  to::any_view(std::as_const(x)).as<to::strided_view<float, 2, 3>>());
    CHECK_REFUSED("rank 2 cannot be raised to 1", whole.with_rank(1));
}

TEST_CASE("an impossible description is refused") {
    alignas(8) char bytes[8]{};
    CHECK_REFUSED("is negative", to::any_view(bytes, to::dtype::u8, {-1}));
    CHECK_REFUSED("2 extent(s), but 1 stride(s)", to::any_view(bytes, to::dtype::u8, {1, 1}, {1}));
    CHECK_REFUSED("at most 8 axes", to::any_view(bytes, to::dtype::u8, {1, 1, 1, 1, 1, 1, 1, 1, 1}));
    CHECK_REFUSED("overflow", to::any_view(bytes, to::dtype::f32, {INT64_MAX / 2}));
    CHECK_REFUSED("not a multiple", to::any_view(bytes + 1, to::dtype::f32, {1}));
}

TEST_CASE("dispatch takes the first listed type that fits") {
    matrix<float> x({2, 3});
    const auto is_strided = [](const to::any_view& given) {
        using dense = to::view<float, dyn, dyn>;
        using strided = to::strided_view<float, dyn, dyn>;
        return to::dispatch<dense, strided>(given, [](auto typed) { return typed.is_strided; });
    };
    CHECK(!is_strided(x));
    CHECK(is_strided(x.subview(1, 0, 2)));
    CHECK_REFUSED(
        "dispatch: the tensor is f32[3], but must be writable row-major f32[dyn, dyn] or writable f32[dyn, dyn]",
        is_strided(x[0]));

    const auto width = [](to::dtype type) {
        return to::dispatch<float, to::half, double>(type, []<class T>() { return sizeof(T); });
    };
    CHECK(width(to::dtype::f16) == 2);
    CHECK(width(to::dtype::f64) == 8);
    CHECK_REFUSED("dispatch: the element type is i8, but must be f32 or f16 or f64", width(to::dtype::i8));
}
