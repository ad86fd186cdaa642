// The spellings of the 8-bit floats, and of a scatter's promise.
#include <support/executor.hpp>
#include <support/tensors.hpp>
#include <tensorops/npy.hpp>

#include <sstream>
#include <unistd.h>

TEST_CASE("8-bit floats have dtypes, print, and pass through .npy files by name") {
    static_assert(to::dtype_of<to::float8_e4m3> == to::dtype::f8_e4m3 &&
                  to::dtype_of<to::float8_e5m2> == to::dtype::f8_e5m2);
    static_assert(std::is_same_v<to::element_of<to::dtype::f8_e4m3_fnuz>, to::float8_e4m3_fnuz>);
    static_assert(std::is_same_v<to::element_of<to::dtype::f8_e5m2_fnuz>, to::float8_e5m2_fnuz>);
    static_assert(to::float8_e4m3::from_bits(0x38) == 1 && to::float8_e4m3(1).bits == 0x38);

    const auto x = test::vector_of<to::float8_e5m2_fnuz>({0.3F, -14});
    CHECK((std::ostringstream() << x).str().find("[  0.3 -14. ]") != std::string::npos);

    const auto path =
        std::filesystem::temp_directory_path() / ("tensorops_float8_" + std::to_string(getpid()) + ".npy");
    to::save_npy(path, x);
    CHECK(test::elements(to::load_npy<to::float8_e5m2_fnuz, to::dyn>(path)) == test::elements(x));
    CHECK_THROWS_WITH_AS(to::npy_shape(path), doctest::Contains("does not say which 8-bit float"),
                         to::invalid_argument);
    CHECK_THROWS_AS((to::load_npy<std::uint8_t, to::dyn>(path)), to::invalid_argument);
    std::filesystem::remove(path);
}

TEST_CASE("a scatter can be told that its indices are unique") {
    constexpr auto put = [](to::value x, to::value at, to::value updates) {
        return scatter_elements(x, at, updates, 0, {.reduction = to::scatter::add, .unique = true});
    };
    const auto y = test::run(put, test::vector_of<float>({1, 2, 3}), test::vector_of<int>({2, 0}),
                             test::vector_of<float>({10, 20}));
    CHECK(test::elements(y) == std::vector<double>{21, 2, 13});
}
