// Everyday compositions with short runs, short axes or narrow types, each beside the loop that one would write by hand.
#include <tensorops/tensorops.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>

namespace {

namespace to = tensorops;
using std::int64_t, std::uint8_t;
using to::dyn, to::value;

constexpr to::host one{.threads = 1};
constexpr int rounds = 30;

/// Whole numbers below a limit, so that every order of summing them gives one result.
template <class T, std::size_t Rank>
auto numbers(const int64_t (&extents)[Rank], unsigned limit = 100) {
    auto x = [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
        return to::tensor<T, (void(Axis), dyn)...>({extents[Axis]...});
    }(std::make_index_sequence<Rank>{});
    std::mt19937 generator(limit);
    for (T& each : x) each = static_cast<T>(generator() % limit);
    return x;
}

template <class F>
double microseconds(const F& f) {
    const auto start = std::chrono::steady_clock::now();
    f();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

struct table {
    bool only_checks;
    bool all_right = true;

    /// `loop(out, inputs...)` gets pointers. Its extents are constants, which tensorops is not told.
    template <class F, class Loop, class... Inputs>
    void add(const char* name, F f, Loop loop, const Inputs&... inputs) {
        auto ours = to::run(one, f, inputs...);
        decltype(ours) theirs(ours.extents());
        const auto by_hand = [&] { loop(theirs.data(), inputs.data()...); };
        by_hand();
        const bool is_right = std::equal(ours.begin(), ours.end(), theirs.begin());
        all_right = all_right && is_right;
        if (!is_right || only_checks) return void(std::printf("| %s | %s |\n", name, is_right ? "right" : "WRONG"));
        double least[] = {HUGE_VAL, HUGE_VAL};
        for (int i = 0; i < rounds; ++i) {
            least[0] = std::min(least[0], microseconds([&] { to::run_into(one, f, ours, inputs...); }));
            least[1] = std::min(least[1], microseconds(by_hand));
        }
        std::printf("| %s | %.0f | %.0f | %.2f |\n", name, least[0], least[1], least[1] / least[0]);
    }
};

void add_movements(table& rows) {
    constexpr int height = 720;
    constexpr int width = 1280;
    const auto image = numbers<uint8_t>({height, width, 3});
    rows.add(
        "pad u8 pixels", [](value x) { return pad(x, {1, 1, 0, 1, 1, 0}); },
        [](uint8_t* y, const uint8_t* x) {
            constexpr int pitch = 3 * (width + 2);
            std::fill_n(y, pitch * (height + 2), 0);
            for (int r = 0; r < height; ++r) std::copy_n(x + r * 3 * width, 3 * width, y + (r + 1) * pitch + 3);
        },
        image);
    rows.add(
        "flip u8 pixels", [](value x) { return reverse(x, 1); },
        [](uint8_t* y, const uint8_t* x) {
            for (int r = 0; r < height; ++r)
                for (int c = 0; c < width; ++c)
                    std::copy_n(x + 3 * (r * width + width - 1 - c), 3, y + 3 * (r * width + c));
        },
        image);
    rows.add(
        "u8 pixels to planes", [](value x) { return transpose(x, {2, 0, 1}); },
        [](uint8_t* y, const uint8_t* x) {
            for (int k = 0; k < 3; ++k)
                for (int i = 0; i < height * width; ++i) y[k * height * width + i] = x[3 * i + k];
        },
        image);
    rows.add(
        "roll rows of 20", [](value x) { return to::concat({slice(x, 1, 5, 20), slice(x, 1, 0, 5)}, 1); },
        [](float* y, const float* x) {
            for (int i = 0; i < 20 * 50'000; i += 20) std::rotate_copy(x + i, x + i + 5, x + i + 20, y + i);
        },
        numbers<float>({50'000, 20}));
    rows.add(
        "repeat each element twice",
        [](value x) { return reshape(expand(unsqueeze(x, 2), {1, 1, 2}), {0, x.extent(1) * 2}); },
        [](float* y, const float* x) {
            for (int i = 0; i < 1000 * 400; ++i) y[2 * i] = y[2 * i + 1] = x[i];
        },
        numbers<float>({1000, 400}));
    rows.add(
        "look up in a table", [](value x, value at) { return gather(x, at, 0); },
        [](float* y, const float* x, const int* at) {
            for (int i = 0; i < 500'000; ++i) y[i] = x[at[i]];
        },
        numbers<float>({256}), numbers<int>({500'000}, 256));
}

void add_short_axes(table& rows) {
    constexpr int points = 300'000;
    rows.add(
        "sum rows of 3", [](value x) { return reduce_sum(x, 1); },
        [](float* y, const float* x) {
            for (int i = 0; i < points; ++i) y[i] = x[3 * i] + x[3 * i + 1] + x[3 * i + 2];
        },
        numbers<float>({points, 3}));
    rows.add(
        "products of 3 x 3", [](value a, value b) { return matmul(a, b); },
        [](float* y, const float* a, const float* b) {
            for (int i = 0; i < 9 * 30'000; i += 9)
                for (int r = i; r < i + 9; r += 3)
                    for (int c = 0; c < 3; ++c)
                        y[r + c] = a[r] * b[i + c] + a[r + 1] * b[i + 3 + c] + a[r + 2] * b[i + 6 + c];
        },
        numbers<float>({30'000, 3, 3}), numbers<float>({30'000, 3, 3}, 50));
}

void add_narrow_types(table& rows) {
    constexpr int count = 1'000'000;
    const auto bytes = numbers<uint8_t>({count});
    rows.add(
        "add u8", [](value a, value b) { return a + b; },
        [](uint8_t* y, const uint8_t* a, const uint8_t* b) {
            for (int i = 0; i < count; ++i) y[i] = static_cast<uint8_t>(a[i] + b[i]);
        },
        bytes, numbers<uint8_t>({count}, 256));
    rows.add(
        "count u8 above 50", [](value x) { return reduce_sum(x > 50, 0); },
        [](int64_t* y, const uint8_t* x) { *y = std::count_if(x, x + count, [](uint8_t each) { return each > 50; }); },
        bytes);
    rows.add(
        "argmax of f32", [](value x) { return argmax(x, 0); },
        [](int64_t* y, const float* x) { *y = std::max_element(x, x + count) - x; }, numbers<float>({count}, 1 << 24));
    rows.add(
        "divide i32 by 7", [](value x) { return x / 7; },
        [](int* y, const int* x) {
            for (int i = 0; i < count; ++i) y[i] = x[i] / 7;
        },
        numbers<int>({count}));
}

} // namespace

int main(int count, char** words) {
    table rows{.only_checks = count == 2 && std::string_view(words[1]) == "--check"};
    if (count != (rows.only_checks ? 2 : 1)) return std::fputs("Usage: everyday [--check]\n", stderr), 2;
    if (!rows.only_checks) std::puts("| work | tensorops us | loop us | speedup |\n|---|---:|---:|---:|");
    add_movements(rows);
    add_short_axes(rows);
    add_narrow_types(rows);
    return rows.all_right ? 0 : 1;
}
