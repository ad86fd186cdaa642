// Element types by their ONNX numbers, and arrays as .npy files.
#include "array.hpp"

#include <tensorops/npy.hpp>

#include <array>
#include <fstream>
#include <map>

namespace importer {

to::dtype dtype_from_onnx(std::int64_t number) {
    using enum to::dtype;
    static const std::map<std::int64_t, to::dtype> supported{{1, f32},
                                                             {2, u8},
                                                             {3, i8},
                                                             {4, u16},
                                                             {5, i16},
                                                             {6, i32},
                                                             {7, i64},
                                                             {9, boolean},
                                                             {10, f16},
                                                             {11, f64},
                                                             {12, u32},
                                                             {13, u64},
                                                             {16, bf16},
                                                             {17, f8_e4m3},
                                                             {18, f8_e4m3_fnuz},
                                                             {19, f8_e5m2},
                                                             {20, f8_e5m2_fnuz},
                                                             {21, u8},
                                                             {22, i8}};
    static const std::map<std::int64_t, const char*> others{{0, "UNDEFINED"},   {8, "STRING"},      {14, "COMPLEX64"},
                                                            {15, "COMPLEX128"}, {23, "FLOAT4E2M1"}, {24, "FLOAT8E8M0"},
                                                            {25, "UINT2"},      {26, "INT2"}};
    require(supported.contains(number), "the element type ",
            others.contains(number) ? others.at(number) : std::to_string(number), " is not supported");
    return supported.at(number);
}

const char* cpp_name(to::dtype type) {
    constexpr std::array names{"bool",
                               "std::uint8_t",
                               "std::int8_t",
                               "std::uint16_t",
                               "std::int16_t",
                               "std::uint32_t",
                               "std::int32_t",
                               "std::uint64_t",
                               "std::int64_t",
                               "to::half",
                               "to::bfloat16",
                               "float",
                               "double",
                               "to::float8_e4m3",
                               "to::float8_e4m3_fnuz",
                               "to::float8_e5m2",
                               "to::float8_e5m2_fnuz"};
    return names.at(static_cast<std::size_t>(type));
}

std::int64_t element_count(const integers& dims) {
    require(std::ssize(dims) <= to::max_rank, "rank ", dims.size(), " is past the limit of ", to::max_rank);
    std::int64_t count = 1;
    std::int64_t without_zeros = 1;
    for (const std::int64_t each : dims) {
        require(each >= 0, "the extent ", each, " is negative");
        require(each < (std::int64_t{1} << 48) / without_zeros, "the extents multiply to 2^48 or more");
        without_zeros *= std::max<std::int64_t>(each, 1);
        count *= each;
    }
    return count;
}

namespace {

// The library's reader needs the rank as a type.
template <class T, std::size_t... Axis>
std::string read_bytes(const std::filesystem::path& path, std::index_sequence<Axis...> /*axes*/) {
    const auto x = to::load_npy<T, (void(Axis), to::dyn)...>(path);
    return x.size() == 0 ? "" : std::string(reinterpret_cast<const char*>(x.data()), x.size() * sizeof(T));
}

} // namespace

array load_array(const std::filesystem::path& path) {
    const to::shape s = to::npy_shape(path);
    array made{s.dtype(), {}, {}};
    for (const std::int64_t each : s.extents()) made.dims.push_back(each);
    with_element(made.type, [&]<class T>() {
        [&]<std::size_t... Rank>(std::index_sequence<Rank...>) {
            ((Rank == made.dims.size() ? void(made.bytes = read_bytes<T>(path, std::make_index_sequence<Rank>{}))
                                       : void()),
             ...);
        }(std::make_index_sequence<to::max_rank + 1>{});
    });
    return made;
}

void save_array(const std::filesystem::path& path, const array& x) {
    to::shape s(x.type);
    for (const std::int64_t each : x.dims) s.push_back(each);
    std::ofstream file(path, std::ios::binary);
    file << to::detail::npy::format_header(s) << x.bytes << std::flush;
    require(file.good(), "cannot write ", path.string());
}

} // namespace importer
