// A tensor whose element type and rank are known only at run time: a weight or a constant of the model.
#pragma once

#include "refusal.hpp"

#include <tensorops/core/dim.hpp>
#include <tensorops/core/dtype.hpp>

#include <cstring>
#include <filesystem>
#include <utility>

namespace importer {

namespace to = tensorops;
using integers = std::vector<std::int64_t>;

/// Calls `f.template operator()<T>()` with the element type `T` of `type`.
template <class F>
void with_element(to::dtype type, F f) {
    [&]<int... I>(std::integer_sequence<int, I...>) {
        ((type == static_cast<to::dtype>(I) ? f.template operator()<to::element_of<static_cast<to::dtype>(I)>>()
                                            : void()),
         ...);
    }(std::make_integer_sequence<int, to::detail::dtype_count>{});
}

/// The element type for a number of ONNX's TensorProto.DataType. Others are refused by name. A 4-bit integer is
/// held as an 8-bit one.
to::dtype dtype_from_onnx(std::int64_t number);
inline bool is_4bit(std::int64_t number) { return number == 21 || number == 22; }

/// The C++ spelling of an element type, such as "std::int64_t".
const char* cpp_name(to::dtype type);

/// The number of elements. Negative or absurd extents are refused.
std::int64_t element_count(const integers& dims);

struct array {
    to::dtype type = to::dtype::f32;
    integers dims;
    std::string bytes;
    bool is_4bit = false;

    std::int64_t size() const { return std::ssize(bytes) / to::size_of(type); }
    /// Element `i`, converted as C++ does.
    template <class Result>
    Result at(std::int64_t i) const {
        Result result{};
        with_element(type, [&]<class T>() {
            T element{};
            std::memcpy(static_cast<void*>(&element), bytes.data() + i * sizeof(T), sizeof(T));
            result = static_cast<Result>(+element);
        });
        return result;
    }
    /// Appends an element, converted as C++ does.
    template <class Number>
    void append(Number number) {
        with_element(type, [&]<class T>() {
            using via = std::conditional_t<std::is_class_v<T>, double, T>;
            const auto element = static_cast<T>(static_cast<via>(number));
            bytes.append(reinterpret_cast<const char*>(&element), sizeof(T));
        });
    }
};

template <class Number>
array array_of(to::dtype type, integers dims, const std::vector<Number>& elements) {
    array made{type, std::move(dims), {}};
    for (const Number each : elements) made.append(each);
    return made;
}

array load_array(const std::filesystem::path& path);
void save_array(const std::filesystem::path& path, const array& x);

} // namespace importer
