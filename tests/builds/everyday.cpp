// A little of everything that depends on the compiler or its flags: each inline instruction, each narrow type, and
// arithmetic that must not be reordered. It prints what is wrong, and fails if anything is.
#include <tensorops/tensorops.hpp>

#include <cstdio>
#include <vector>

namespace to = tensorops;
using to::value;

namespace {

constexpr int count = 37; // whole vectors and a partial one, at any width
int failures = 0;

template <class T, class F>
to::tensor<T, to::dyn> tabulate(F f) {
    to::tensor<T, to::dyn> x({count});
    for (int i = 0; i < count; ++i) x(i) = static_cast<T>(f(i));
    return x;
}

template <class Tensor, class F>
void check(const char* what, const Tensor& got, F wanted, double tolerance = 0) {
    for (int i = 0; i < got.size(); ++i) {
        const double error = static_cast<double>(got(i)) - wanted(i);
        if (error <= tolerance * wanted(i) && -error <= tolerance * wanted(i)) continue;
        std::printf("%s: element %d is %.9g, not %.9g\n", what, i, static_cast<double>(got(i)), double(wanted(i)));
        ++failures;
        return;
    }
}

void check_narrow_types() {
    const auto number = [](int i) { return i * 3; };
    check("bytes", to::run(to::host{}, [](value x) { return x; }, tabulate<std::uint8_t>(number)), number);
    constexpr auto f = [](value i8, value u16, value i16, value u32, value f16, value bf16) {
        return std::tuple{i8 + 1, u16 + i16, convert<double>(f16 + bf16) + i16,
                          convert<to::half>(convert<long>(u32) + i8)};
    };
    const auto [bytes, shorts, doubles, halves] = to::run(
        to::host{}, f, tabulate<std::int8_t>(number), tabulate<std::uint16_t>(number), tabulate<std::int16_t>(number),
        tabulate<std::uint32_t>(number), tabulate<to::half>(number), tabulate<to::bfloat16>(number));
    check("i8", bytes, [](int i) { return i * 3 + 1; });
    check("16-bit integers", shorts, [](int i) { return i * 6; });
    check("16-bit floats", doubles, [](int i) { return i * 9; });
    check("64-bit integers", halves, [](int i) { return i * 6; });
}

void check_arithmetic() {
    constexpr auto f = [](value x) {
        const value small = x * 0 + 1e-6F;
        return std::tuple{sqrt(x) + x, where(x > 9, floor(x / 2), min(max(x, 2), 7)), log1p(small), exp(log(x + 1))};
    };
    const auto [roots, chosen, logs, same] = to::run(to::host{}, f, tabulate<float>([](int i) { return i * i; }));
    check("sqrt", roots, [](int i) { return i + i * i; });
    check("where", chosen, [](int i) { return i > 3 ? i * i / 2 : i == 3 ? 7 : i == 2 ? 4 : 2; });
    check("log1p", logs, [](int) { return 9.999995e-7; }, 1e-6);
    check("exp", same, [](int i) { return i * i + 1; }, 2e-6);
    const auto flat = tabulate<float>([](int) { return 1234.56; });
    check("layer_norm", to::run(to::host{}, [](value x) { return layer_norm(x, 1, 0); }, flat), [](int) { return 0; });
}

void check_byte_products() {
    constexpr auto f = [](value x, value codes) {
        const value rows = broadcast(x, {3, count});
        return std::tuple{-matmul(rows, convert<std::int8_t>(x)), codes + 1};
    };
    const auto [sums, decoded] = to::run(to::host{}, f, tabulate<std::uint8_t>([](int i) { return 219 + i; }),
                                         tabulate<to::float8_e4m3>([](int i) { return i % 9; }));
    check("8-bit products", sums, [](int) { return 162393; });
    check("8-bit floats", decoded, [](int i) { return i % 9 + 1; });
}

/// The numbers go in and out as bits, so that this file's own flags cannot change them.
[[maybe_unused]] void check_special_numbers() {
    const auto bits = tabulate<std::uint32_t>([](int i) {
        return i % 3 == 0 ? 0x7fc00000 : i % 3 == 1 ? 0xff800000 : 0;
    });
    std::vector<float> x(count);
    __builtin_memcpy(x.data(), bits.data(), sizeof(float) * count);
    constexpr auto f = [](value v) {
        return is_nan(max(1, v)) * 4 + is_inf(v) * 2 + (exp(v) == 0) + convert<int>(v * 0);
    };
    check("NaN and infinity", to::run(to::host{}, f, x), [](int i) { return i % 3 == 0 ? 4 : i % 3 == 1 ? 3 : 0; });
}

} // namespace

int main() {
    check_narrow_types();
    check_arithmetic();
    check_byte_products();
#ifndef EXPECTS_WARNING
    check_special_numbers();
#endif
    return failures;
}
