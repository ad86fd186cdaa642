// Loading and saving .npy files, against bytes that are built here by hand.
#include "npy/file_bytes.hpp"

#include <tensorops/npy.hpp>

#include <doctest/doctest.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

namespace {

namespace fs = std::filesystem;
namespace to = tensorops;
using namespace std::string_literals;
using doctest::Contains;
using to::dyn;

/// A folder that lasts for one test, with one file name in it.
struct folder {
    fs::path directory;
    fs::path path;

    folder() {
        std::string name = fs::temp_directory_path() / "tensorops_npy_XXXXXX";
        REQUIRE(mkdtemp(name.data()) != nullptr);
        directory = name;
        path = directory / "x.npy";
    }
    ~folder() { fs::remove_all(directory); }

    const fs::path& holding(const std::string& bytes) const {
        std::ofstream(path, std::ios::binary) << bytes;
        return path;
    }
    std::string contents() const {
        std::string bytes(fs::file_size(path), '\0');
        std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
        return bytes;
    }
    auto file_count() const { return std::distance(fs::directory_iterator(directory), {}); }

    void check_refused(const std::string& bytes, const char* cause) const {
        CHECK_THROWS_WITH_AS((to::load_npy<float, dyn>(holding(bytes))), Contains(cause), to::invalid_argument);
    }
};

std::string dict(const std::string& type, const std::string& extents, const std::string& fortran_order = "False") {
    return "{'descr': '" + type + "', 'fortran_order': " + fortran_order + ", 'shape': " + extents + ", }";
}

template <class X>
std::vector<typename X::value_type> elements(const X& x) {
    return {x.begin(), x.end()};
}

const std::string one_and_minus_two = "\0\0\x80\x3f\0\0\0\xc0"s;

} // namespace

TEST_CASE_FIXTURE(folder, "format versions 1 to 3 load, and others are refused") {
    for (const int version : {1, 2, 3}) {
        holding(npy_bytes(dict("<f4", "(2,)"), one_and_minus_two, version));
        CHECK(elements(to::load_npy<float, dyn>(path)) == std::vector{1.0F, -2.0F});
    }
    check_refused(npy_bytes(dict("<f4", "(2,)"), one_and_minus_two, 4), "format version 4.0");
}

TEST_CASE_FIXTURE(folder, "a header may have any key order, quotes and spacing, and Python 2's long integers") {
    holding(npy_bytes("{ \"shape\":(1L,2L,),\n\"fortran_order\" : False,'descr':'=f4'}  \n", one_and_minus_two));
    CHECK(elements(to::load_npy<float, 1, 2>(path)) == std::vector{1.0F, -2.0F});
}

TEST_CASE_FIXTURE(folder, "big-endian elements are swapped") {
    holding(npy_bytes(dict(">i2", "(2,)"), "\1\2\xff\xfe"));
    CHECK(elements(to::load_npy<std::int16_t, 2>(path)) == std::vector<std::int16_t>{258, -2});
    holding(npy_bytes(dict(">f8", "()"), "\x3f\xf8\0\0\0\0\0\0"s));
    CHECK(to::load_npy<double>(path)() == 1.5);
}

TEST_CASE_FIXTURE(folder, "Fortran order is rearranged, across several chunks and with swapped bytes") {
    std::string data;
    for (int k = 0; k < 101; ++k)
        for (int j = 0; j < 7; ++j)
            for (int i = 0; i < 53; ++i) {
                const int row_major = (i * 7 + j) * 101 + k;
                data += {static_cast<char>(row_major >> 8), static_cast<char>(row_major)};
            }
    const auto x =
        to::load_npy<std::uint16_t, 53, dyn, dyn>(holding(npy_bytes(dict(">u2", "(53, 7, 101)", "True"), data)));
    std::vector<std::uint16_t> expected(53 * 7 * 101);
    std::iota(expected.begin(), expected.end(), 0);
    CHECK(elements(x) == expected);
}

TEST_CASE_FIXTURE(folder, "empty arrays keep their extents") {
    for (const char* fortran_order : {"False", "True"}) {
        holding(npy_bytes(dict("<f4", "(3000000000, 0)", fortran_order), ""));
        to::save_npy(path, to::load_npy<float, dyn, dyn>(path));
        CHECK(to::npy_shape(path) == to::shape(to::dtype::f32, {3'000'000'000, 0}));
    }
}

TEST_CASE_FIXTURE(folder, "any byte but zero loads as true") {
    to::save_npy(path, to::load_npy<bool, 4>(holding(npy_bytes(dict("|b1", "(4,)"), "\0\1\2\xff"s))));
    CHECK(contents().ends_with("\n\0\1\1\1"s));
}

TEST_CASE_FIXTURE(folder, "16-bit floats load") {
    CHECK(float{to::load_npy<to::half>(holding(npy_bytes(dict("<f2", "()"), "\0\x3e"s)))()} == 1.5F);
    CHECK(float{to::load_npy<to::bfloat16>(holding(npy_bytes(dict("<V2", "()"), "\xc0\x3f")))()} == 1.5F);
}

TEST_CASE_FIXTURE(folder, "every element type is saved as NumPy spells it, and loads again") {
    const auto check_type = [&]<class T>(T one, const std::string& code) {
        to::save_npy(path, to::view<const T>(&one));
        CHECK(contents().find(dict(code, "()")) == 10);
        CHECK(static_cast<float>(to::load_npy<T>(path)()) == 1);
    };
    check_type(true, "|b1");
    check_type(std::int8_t{1}, "|i1");
    check_type(std::uint8_t{1}, "|u1");
    check_type(std::int16_t{1}, "<i2");
    check_type(std::uint16_t{1}, "<u2");
    check_type(std::int32_t{1}, "<i4");
    check_type(std::uint32_t{1}, "<u4");
    check_type(std::int64_t{1}, "<i8");
    check_type(std::uint64_t{1}, "<u8");
    check_type(to::half(1.0F), "<f2");
    check_type(to::bfloat16(1.0F), "<V2");
    check_type(1.0F, "<f4");
    check_type(1.0, "<f8");
}

TEST_CASE_FIXTURE(folder, "a wrong type, rank or extent says what the file holds") {
    holding(npy_bytes(dict("<f4", "(1, 2)"), one_and_minus_two));
    const std::string whole = "load_npy: '" + path.string() + "' holds f32[1, 2], but i32[dyn, 2] was asked for";
    CHECK_THROWS_WITH_AS((to::load_npy<int, dyn, 2>(path)), whole.c_str(), to::invalid_argument);
    CHECK_THROWS_WITH((to::load_npy<float, dyn>(path)), Contains("holds f32[1, 2], but f32[dyn]"));
    CHECK_THROWS_WITH((to::load_npy<float, 1, 2, 1>(path)), Contains("holds f32[1, 2], but f32[1, 2, 1]"));
    CHECK_THROWS_WITH((to::load_npy<float, 1, 3>(path)), Contains("holds f32[1, 2], but f32[1, 3]"));
    CHECK_THROWS_WITH((to::load_npy<float, to::dim{2, 4}, 2>(path)), Contains("holds f32[1, 2], but f32[2..4, 2]"));
}

TEST_CASE_FIXTURE(folder, "a file cut at any byte is refused as truncated") {
    const std::string whole = npy_bytes(dict("<f4", "(2,)"), one_and_minus_two);
    check_refused("", "is empty");
    for (std::size_t size = 1; size < whole.size(); ++size) check_refused(whole.substr(0, size), "is truncated");
}

TEST_CASE_FIXTURE(folder, "absurd sizes are refused without allocating them") {
    check_refused(npy_bytes(dict("<f4", "(1000000000000000,)"), "abcd"), "needs 4000000000000000 bytes, but 4 remain");
    for (const char* extents : {"(99999999999999999999,)", "(9223372036854775807,)", "(4294967296, 4294967296)",
                                "(0, 4294967296, 4294967296)"})
        check_refused(npy_bytes(dict("<f4", extents), ""), "overflow");
    check_refused(npy_bytes(dict("<f4", "(1, 1, 1, 1, 1, 1, 1, 1, 1)"), "abcd"), "more than the 8 axes");
    check_refused("\x93NUMPY\2\0\xff\xff\xff\xff"s, "claims a header of 4294967295 bytes");
}

TEST_CASE_FIXTURE(folder, "malformed headers are refused") {
    for (const char* extents : {"(-1,)", "(1.5,)", "(1 2)", "(,)", "[2]", "(2"})
        check_refused(npy_bytes(dict("<f4", extents), one_and_minus_two), "malformed header");
    check_refused(npy_bytes(dict("<f4", "(2,)", "0"), one_and_minus_two), "expected True or False");
    check_refused(npy_bytes(dict("<f4", "(2,)") + "x", one_and_minus_two), "expected nothing more");
    check_refused(npy_bytes("{'descr': '<f4", ""), "expected a string");
    check_refused(npy_bytes("{'descr': '<f4', 'shape': ()}", "abcd"), "lacks");
    check_refused(npy_bytes("{'shape': (), 'shape': ()}", ""), "repeated key 'shape'");
    check_refused(npy_bytes("{'\x1b[2J': 1}", ""), "key '?[2J'");
}

TEST_CASE_FIXTURE(folder, "other kinds of file and array are named") {
    check_refused("PK\3\4 and the rest", ".npz");
    check_refused("\x80\4\x95 and the rest", "pickle");
    check_refused("1,2,3\n", "not a .npy file");
    check_refused(npy_bytes(dict("|O", "(1,)"), ""), "pickled Python objects");
    check_refused(npy_bytes("{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (1,)}", "abcd"), "structured");
    check_refused(npy_bytes(dict("<c8", "(1,)"), one_and_minus_two), "complex numbers of type '<c8'");
    check_refused(npy_bytes(dict("<U2", "(1,)"), one_and_minus_two), "strings");
    CHECK_THROWS_WITH(to::npy_shape(directory), Contains("not a regular file"));
    CHECK_THROWS_WITH(to::npy_shape(directory / "missing.npy"), Contains("missing.npy' cannot be opened"));
}

TEST_CASE_FIXTURE(folder, "a saved file is version 1, with its data at a multiple of 64 bytes") {
    const float numbers[] = {1, -2};
    to::save_npy(path, to::view<const float, 2>(numbers));
    std::string header = dict("<f4", "(2,)");
    header.resize(128 - 10 - 1, ' ');
    CHECK(contents() == npy_bytes(header + "\n", one_and_minus_two));
}

TEST_CASE_FIXTURE(folder, "a strided view is saved in logical order") {
    const int numbers[] = {0, 1, 2, 3, 4, 5};
    to::save_npy(path, to::strided_view<const int, 3, 2>(numbers + 2, {3, 2}, {-1, 3}));
    CHECK(elements(to::load_npy<int, 3, 2>(path)) == std::vector{2, 5, 1, 4, 0, 3});

    to::save_npy(path, to::strided_view<const int, dyn, 3>(numbers, {20'000, 3}, {0, 2}));
    std::vector<int> expected;
    for (int row = 0; row < 20'000; ++row) expected.insert(expected.end(), {0, 2, 4});
    CHECK(elements(to::load_npy<int, 20'000, 3>(path)) == expected);
}

TEST_CASE_FIXTURE(folder, "a save that runs out of room leaves the old file, and nothing else") {
    holding("old");
    rlimit usual{};
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    const rlimit tight{200, usual.rlim_max};
    const auto usual_handler = std::signal(SIGXFSZ, SIG_IGN);
    // The short one fails only when its buffer is flushed.
    for (const int count : {100, 100'000}) {
        std::string message;
        setrlimit(RLIMIT_FSIZE, &tight);
        try {
            to::save_npy(path, to::tensor<float, dyn>({count}));
        } catch (const to::error& e) {
            message = e.what();
        }
        setrlimit(RLIMIT_FSIZE, &usual);
        CHECK(message.find("x.npy' cannot be written") != std::string::npos);
        CHECK(contents() == "old");
        CHECK(file_count() == 1);
    }
    std::signal(SIGXFSZ, usual_handler);
}

TEST_CASE_FIXTURE(folder, "a null pointer, a folder and a missing folder are refused") {
    const to::tensor<float, 2> x;
    CHECK_THROWS_WITH(to::save_npy(path, to::view<float, 2>(nullptr, {2})), Contains("null pointer"));
    CHECK_THROWS_WITH(to::save_npy(directory, x), Contains("not a regular file"));
    CHECK_THROWS_WITH(to::save_npy(directory / "missing" / "x.npy", x), Contains("cannot be written"));
    CHECK(file_count() == 0);
}

TEST_CASE_FIXTURE(folder, "saving follows a symbolic link and keeps the file's permissions") {
    constexpr auto owner_only = fs::perms::owner_read | fs::perms::owner_write;
    fs::permissions(holding("old"), owner_only);
    fs::create_symlink("x.npy", directory / "link");
    to::save_npy(directory / "link", to::tensor<float, 2>());
    CHECK(fs::is_symlink(directory / "link"));
    CHECK(to::npy_shape(path) == to::shape(to::dtype::f32, {2}));
    CHECK(fs::status(path).permissions() == owner_only);
}

TEST_CASE_FIXTURE(folder, "saves that race for one path leave one whole file") {
    std::vector<std::jthread> writers;
    for (int writer = 1; writer <= 4; ++writer)
        writers.emplace_back(
            [this, writer] { to::save_npy(path, to::strided_view<const int, dyn>(&writer, {100'000}, {0})); });
    writers.clear();
    const auto x = to::load_npy<int, dyn>(path);
    CHECK(elements(x) == std::vector(100'000, x(0)));
    CHECK(file_count() == 1);
}
