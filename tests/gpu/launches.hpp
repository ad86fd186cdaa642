// Data with a chosen layout, and calls that say which kernels they launch.
#pragma once

#include <reference/reference.hpp>
#include <support/tensors.hpp>
#include <tensorops/gpu.hpp>

#include <sstream>

namespace test {

/// A seeded matrix on both sides. `skew` elements come before it, and `gap` after each row.
template <class T>
struct mirrored {
    test::vector<T> host;
    to::device_tensor<T, dyn> device;
    std::int64_t rows, columns, skew, gap;

    mirrored(std::int64_t height, std::int64_t width, std::int64_t before = 0, std::int64_t between = 0)
        : host(test::random<test::vector<T>>({before + height * (width + between)}, height + 7 * width + before)),
          device(to::to_device(host)), rows(height), columns(width), skew(before), gap(between) {}

    to::view<T, dyn, dyn> dense() { return {device.data() + skew, {rows, columns}}; }
    to::strided_view<T, dyn, dyn> strided(bool transposed = false) { return over(device.data(), transposed); }
    to::strided_view<T, dyn, dyn> on_host(bool transposed = false) { return over(host.data(), transposed); }
    reference::array before(bool transposed = false) { return reference::from(on_host(transposed)); }
    reference::array after(bool transposed = false) {
        auto now = to::to_host(device);
        return reference::from(over(now.data(), transposed));
    }

private:
    to::strided_view<T, dyn, dyn> over(T* data, bool transposed) const {
        if (transposed) return {data + skew, {columns, rows}, {1, columns + gap}};
        return {data + skew, {rows, columns}, {columns + gap, 1}};
    }
};

/// Runs a function, and returns its printed plan, which names the kernels.
template <class F, class Out, class... Arguments>
std::string run_and_print(F f, Out&& out, const Arguments&... arguments) {
    const auto call = to::prepare(to::gpu{}, f, out, arguments...);
    call();
    to::gpu{}.synchronize();
    std::ostringstream text;
    text << call;
    return text.str();
}

/// How many of a plan's kernels have this in their description.
inline int launches(const std::string& plan, const std::string& path) {
    int count = 0;
    for (std::size_t at = plan.find(path); at != std::string::npos; at = plan.find(path, at + 1)) ++count;
    return count;
}

} // namespace test
