// Prints tensors as NumPy's `print` does.
#pragma once

#include <tensorops/core/view.hpp>

#include <charconv>
#include <string>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// Writes the elements of one tensor in a common notation and width. All must be noted before any is written.
template <class T>
class element_format {
public:
    void note_range(T x) {
        if constexpr (is_float) {
            const number size = magnitude(x);
            if (!__builtin_isfinite(size) || size == 0) return;
            largest_ = larger(largest_, size);
            smallest_ = smallest_ == 0 ? size : smaller(smallest_, size);
        }
    }

    void note_width(T x) {
        const parts p = split(x, is_scientific(), max_decimals);
        if (p.is_word) {
            word_ = larger(word_, p.whole.size());
        } else {
            whole_ = larger(whole_, p.whole.size());
            decimals_ = larger(decimals_, p.decimals.size());
            exponent_ = larger(exponent_, p.exponent.size());
        }
    }

    std::string padded(T x) const {
        const std::size_t width = larger(word_, whole_ + (is_float ? 1 + decimals_ + exponent_ : 0));
        parts p = split(x, is_scientific(), max_decimals);
        if (is_float && !p.is_word) {
            // In a column of exponents, NumPy goes on with a number's true digits.
            if (is_scientific() && p.decimals.size() < decimals_)
                p = split(digits(x, std::chars_format::scientific, static_cast<int>(decimals_)));
            p.whole.append(".").append(p.decimals).append(decimals_ - p.decimals.size(), ' ');
            if (is_scientific()) p.whole.append(p.exponent.insert(2, exponent_ - p.exponent.size(), '0'));
        }
        return p.whole.insert(0, width - p.whole.size(), ' ');
    }

    /// A tensor of rank 0 prints as a scalar, with all of its digits.
    static std::string alone(T x) {
        const double size = magnitude(x);
        const bool scientific = size != 0 && (size < 1e-4 || size >= (sizeof(T) == 8 ? 1e16 : first_scientific));
        parts p = split(x, scientific, 32);
        if (is_float && !p.is_word && !scientific && p.decimals.empty()) p.decimals.push_back('0');
        return p.whole.append(p.decimals.empty() ? "" : ".").append(p.decimals).append(p.exponent);
    }

    static constexpr bool is_float = is_floating(dtype_of<T>);

private:
    using number = std::conditional_t<is_float, computed_type<T>, double>;
    static constexpr std::size_t max_decimals = 8;
    static constexpr double first_scientific = sizeof(T) == 8 ? 1e8 : sizeof(T) == 4 ? 1e6 : 1e3;

    struct parts {
        std::string whole{}, decimals{}, exponent{};
        bool is_word = false;
    };

    static number magnitude(T x) { return larger(static_cast<number>(x), -static_cast<number>(x)); }
    static number rounded(double x) { return static_cast<number>(static_cast<T>(x)); }

    bool is_scientific() const {
        if constexpr (is_float)
            return largest_ != 0 &&
                   (largest_ >= first_scientific || smallest_ < rounded(1e-4) || rounded(largest_ / smallest_) > 1000);
        return false;
    }

    template <class... Precision>
    static std::string digits(T x, std::chars_format notation, Precision... precision) {
        char text[64];
        return {text, std::to_chars(text, text + sizeof text, static_cast<number>(x), notation, precision...).ptr};
    }

    /// The fewest digits that tell `x` from its neighbours.
    static std::string shortest(T x, std::chars_format notation) {
        if constexpr (sizeof(T) <= 2) {
            for (int precision = 0;; ++precision) {
                std::string text = digits(x, notation, precision);
                double back = 0;
                std::from_chars(text.data(), text.data() + text.size(), back);
                if (rounded(back) == static_cast<number>(x)) return text;
            }
        } else {
            return digits(x, notation);
        }
    }

    static parts split(const std::string& text) {
        const std::size_t e = smaller(text.find('e'), text.size());
        const std::size_t point = smaller(text.find('.'), e);
        return {text.substr(0, point), point == e ? std::string() : text.substr(point + 1, e - point - 1),
                text.substr(e)};
    }

    static parts split(T x, [[maybe_unused]] bool scientific, [[maybe_unused]] std::size_t most_decimals) {
        if constexpr (std::is_same_v<T, bool>) {
            return {x ? "True" : "False"};
        } else if constexpr (!is_float) {
            return {std::to_string(x)};
        } else {
            const auto wide = static_cast<number>(x);
            if (!__builtin_isfinite(wide)) return {wide > 0 ? "inf" : wide < 0 ? "-inf" : "nan", {}, {}, true};
            const auto notation = scientific ? std::chars_format::scientific : std::chars_format::fixed;
            parts p = split(shortest(x, notation));
            if (p.decimals.size() > most_decimals) p = split(digits(x, notation, static_cast<int>(most_decimals)));
            p.decimals.erase(p.decimals.find_last_not_of('0') + 1);
            return p;
        }
    }

    number largest_ = 0, smallest_ = 0;
    std::size_t whole_ = 0, decimals_ = 0, exponent_ = 0;
    std::size_t word_ = std::is_same_v<T, bool> ? 5 : 0;
};

template <class T>
class tensor_printer {
public:
    tensor_printer(const T* data, int rank, const std::int64_t* extents, const std::int64_t* strides, std::int64_t size)
        : rank_(rank), extents_(extents), strides_(strides), shortens_(size > most_elements) {
        if (size == 0) {
            text.append("[]");
        } else if (data == nullptr) {
            refuse("print", "the data is a null pointer, but its shape is not empty");
        } else if (rank == 0) {
            text = element_format<T>::alone(*data);
        } else {
            visit(data, 0, &element_format<T>::note_range);
            visit(data, 0, &element_format<T>::note_width);
            write(data, 0);
        }
    }

    std::string text;

private:
    static constexpr std::int64_t most_elements = 1000;
    static constexpr std::int64_t edge = 3;
    static constexpr std::size_t line_width = 75;

    /// The index that is shown after `i`.
    std::int64_t after(std::int64_t i, int axis) const {
        return shortens_ && i + 1 == edge ? larger(edge, extents_[axis] - edge) : i + 1;
    }

    void visit(const T* first, int axis, void (element_format<T>::*note)(T)) {
        if (axis == rank_) return (format_.*note)(*first);
        for (std::int64_t i = 0; i < extents_[axis]; i = after(i, axis))
            visit(first + i * strides_[axis], axis + 1, note);
    }

    void write(const T* first, int axis) {
        text += '[';
        for (std::int64_t i = 0; i < extents_[axis]; i = after(i, axis)) {
            const T* item = first + i * strides_[axis];
            write_item(axis + 1 == rank_ ? format_.padded(*item) : std::string(), axis, i == 0);
            if (axis + 1 < rank_) write(item, axis + 1);
            if (after(i, axis) != i + 1) write_item("...", axis, false);
        }
        text += ']';
    }

    void write_item(const std::string& item, int axis, bool is_first) {
        const auto inner_axes = static_cast<std::size_t>(rank_ - 1 - axis);
        const std::size_t column = text.size() - (text.rfind('\n') + 1);
        if (!is_first && (inner_axes != 0 || column + 1 + item.size() + static_cast<std::size_t>(rank_) > line_width)) {
            text.erase(text.find_last_not_of(' ') + 1);
            text.append(larger<std::size_t>(inner_axes, 1), '\n').append(static_cast<std::size_t>(axis), ' ');
        }
        text.append(is_first ? "" : " ").append(item);
    }

    int rank_;
    const std::int64_t* extents_;
    const std::int64_t* strides_;
    bool shortens_;
    element_format<T> format_;
};

} // namespace detail::inline TENSOROPS_ABI

/// Prints a tensor or view in host memory as NumPy does. Past 1000 elements, only the ends of each axis are shown.
template <class Traits, detail::tensor_like X>
TENSOROPS_PER_BUILD std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const X& x) {
    static_assert(X::lives_in != memory::device, "tensorops: copy a device tensor with to_host to print it");
    detail::integers<X::rank()> strides;
    for (int axis = 0; axis < X::rank(); ++axis) strides.at[axis] = x.stride(axis);
    using printer = detail::tensor_printer<typename X::value_type>;
    return out << printer(x.data(), X::rank(), x.extents().at, strides.at, x.size()).text;
}

} // namespace tensorops
