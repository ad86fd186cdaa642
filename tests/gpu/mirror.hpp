// A copy on the device of the host memory that a call touches, so that a test's layouts reach the GPU unchanged.
#pragma once

#include <tensorops/gpu.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace test {

/// Keeps strides, misalignment, overlaps and null pointers. Call `include` for each tensor, then `upload`, then `find`.
class mirror {
public:
    template <class Tensor>
    void include(const Tensor& x, bool is_output) {
        const auto extents = x.extents();
        const auto strides =
            tensorops::detail::dynamic_view<const typename Tensor::value_type, Tensor::rank()>(x).strides();
        include({x.data(), sizeof *x.data(), Tensor::rank(), extents.at, strides.at}, is_output);
    }

    /// Tensors that meet share an allocation. The others get one each, so that a sanitizer sees overruns.
    void upload() {
        std::sort(tensors_.begin(), tensors_.end(), [](const span& a, const span& b) { return a.first < b.first; });
        for (const span& each : tensors_) {
            if (pieces_.empty() || each.first >= pieces_.back().last) pieces_.push_back({each.first, each.last, {}});
            pieces_.back().last = std::max(pieces_.back().last, each.last);
        }
        for (piece& each : pieces_) {
            tensorops::tensor<std::uint8_t, tensorops::dyn> staged({each.padding() + each.size()});
            std::memset(staged.data(), padding_byte, each.padding());
            std::memcpy(staged.data() + each.padding(), each.first, each.size());
            each.on_device = tensorops::to_device(staged);
        }
    }

    /// The view on the device that stands for `x`. `T` is its element type, const or not.
    template <class T, class Tensor, class Element, tensorops::dim... E>
    auto find(const Tensor& x, const tensorops::detail::extents_base<Element, E...>& like) {
        auto* first = static_cast<T*>(address_of(x.data(), x.size() == 0));
        if constexpr (Tensor::is_strided)
            return typename tensorops::detail::bounded_view<
                T, std::integer_sequence<std::int64_t, E.min...>,
                std::integer_sequence<std::int64_t, E.max...>>::type(first, like.extents(), x.strides());
        else
            return tensorops::view<T, E...>(first, like.extents());
    }

    /// Brings the outputs back, with whatever lies between their elements, and checks that nothing else has changed.
    void download() {
        for (const piece& each : pieces_) {
            const auto staged = tensorops::to_host(each.on_device);
            const std::uint8_t* copy = staged.data() + each.padding();
            for (const span& out : tensors_)
                if (out.is_output && each.holds(out.first))
                    std::memcpy(out.first, copy + (out.first - each.first),
                                static_cast<std::size_t>(out.last - out.first));
            if (std::memcmp(each.first, copy, each.size()) != 0 ||
                std::count(staged.data(), copy, padding_byte) != copy - staged.data())
                FAIL_CHECK("a kernel wrote outside its outputs");
        }
    }

private:
    /// NaN in every float type, so that a read from before a tensor shows too.
    static constexpr std::uint8_t padding_byte = 0xff;

    struct span {
        std::uint8_t* first;
        std::uint8_t* last;
        bool is_output;
    };

    struct piece {
        std::uint8_t* first;
        std::uint8_t* last;
        tensorops::device_tensor<std::uint8_t, tensorops::dyn> on_device;

        std::size_t size() const { return static_cast<std::size_t>(last - first); }
        /// How far past a 64-byte boundary it starts, on both sides.
        std::size_t padding() const { return reinterpret_cast<std::uintptr_t>(first) % 64; }
        bool holds(const std::uint8_t* address) const { return first <= address && address < last; }
    };

    void include(const tensorops::detail::region& elements, bool is_output) {
        const tensorops::detail::span_of_bytes bytes(elements);
        if (elements.data == nullptr || bytes.empty()) return;
        auto* data = static_cast<std::uint8_t*>(const_cast<void*>(elements.data));
        auto* first = data - (reinterpret_cast<std::uintptr_t>(data) - bytes.first);
        tensors_.push_back({first, first + (bytes.last - bytes.first), is_output});
    }

    void* address_of(const void* on_host, bool is_empty) {
        const auto* address = static_cast<const std::uint8_t*>(on_host);
        for (piece& each : pieces_)
            if (!is_empty && each.holds(address))
                return each.on_device.data() + each.padding() + (address - each.first);
        return nullptr;
    }

    std::vector<span> tensors_;
    std::vector<piece> pieces_;
};

} // namespace test
