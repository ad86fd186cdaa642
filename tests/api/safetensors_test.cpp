// safetensors files: what they give, and how damaged ones are refused.
#include <op/checks.hpp>
#include <safetensors/file_bytes.hpp>
#include <tensorops/safetensors.hpp>

#include <fstream>

namespace {

/// The mapping outlives the file's name.
to::safetensors opened(const std::string& bytes) {
    const auto path =
        std::filesystem::temp_directory_path() / ("tensorops_" + std::to_string(::getpid()) + ".safetensors");
    std::ofstream(path, std::ios::binary) << bytes;
    const std::shared_ptr<void> removes(nullptr, [&](void* /*none*/) { std::filesystem::remove(path); });
    return to::safetensors(path);
}

std::string tensor_entry(const std::string& name, const std::string& type, const std::string& shape,
                         const std::string& offsets) {
    return '"' + name + R"(":{"dtype":")" + type + R"(","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
}

} // namespace

TEST_CASE("a safetensors file gives read-only views, whether or not its data is aligned") {
    const float numbers[] = {1.5F, -2, 3, 4};
    const std::string data = "\7" + std::string(reinterpret_cast<const char*>(numbers), sizeof numbers);
    for (std::string padding; padding.size() < 4; padding += ' ') {
        const to::safetensors file = opened(safetensors_bytes(
            R"({"__metadata__":{"format":"pt"},)" + tensor_entry("w\\u00e9", "F32", "[2,2]", "[1,17]") + "," +
                tensor_entry("flag", "U8", "[]", "[0,1]") + "," + tensor_entry("none", "BF16", "[3,0]", "[1,1]") + "}" +
                padding,
            data));
        const to::any_view w = file["w\u00e9"];
        CHECK(!w.is_writable());
        CHECK(w.data() == file["w\u00e9"].data());
        check_near(w.as<to::view<const float, 2, dyn>>(), {1.5, -2, 3, 4});
        check_near(file["flag"].as<to::view<const std::uint8_t>>(), {7});
        CHECK(file["none"].is<to::view<const to::bfloat16, 3, 0>>());
        CHECK(file.names() == std::vector<std::string>{"flag", "none", "w\u00e9"});
        CHECK((file.contains("flag") && !file.contains("__metadata__")));
        CHECK(file.metadata().at("format") == "pt");
        CHECK_REFUSED("has no tensor named 'model.none'; it has 3, such as 'none'", file["model.none"]);
    }
}

TEST_CASE("a damaged safetensors file is refused with its cause") {
    const auto refuses = [](const std::string& entries, std::size_t bytes, const char* cause) {
        CAPTURE(entries);
        CHECK_REFUSED(cause, opened(safetensors_bytes(entries, std::string(bytes, 'x'))));
    };
    const auto one = [](const char* type, const char* shape, const char* offsets) {
        return "{" + tensor_entry("a", type, shape, offsets) + "}";
    };
    const std::string first = "{" + tensor_entry("a", "U8", "[4]", "[0,4]") + ",";
    refuses(one("F32", "[2]", "[0,8]"), 7, "is truncated: tensor 'a' ends at byte 8 of the data, but there are only 7");
    refuses(one("F32", "[2]", "[0,8]"), 9, "bytes 8 to 9 of the data belong to no tensor");
    refuses(one("F32", "[2]", "[8,0]"), 8, "tensor 'a' needs 8 bytes, but its offsets are 8 and 0");
    refuses(one("F32", "[2]", "[-8,0]"), 8, "'data_offsets' that are not two whole numbers");
    refuses(one("F32", "[2]", "[0,8,8]"), 8, "'data_offsets' that are not two whole numbers");
    refuses(one("F32", "[2]", "[0]"), 8, "needs a 'dtype', a 'shape' and two 'data_offsets'");
    refuses(one("F32", "[2.0]", "[0,8]"), 8, "a 'shape' that is not a list of whole numbers");
    refuses(one("F32", "[4294967296,4294967296]", "[0,0]"), 0, "extents that overflow");
    refuses(one("U8", "[1,1,1,1,1,1,1,1,1]", "[0,1]"), 1, "has more than 8 axes");
    refuses(one("C64", "[1]", "[0,8]"), 8, "tensor 'a' has the unknown element type 'C64'");
    refuses(first + tensor_entry("b", "U8", "[2]", "[3,5]") + "}", 5, "tensors 'a' and 'b' overlap");
    refuses(first + tensor_entry("a", "U8", "[2]", "[4,6]") + "}", 6, "tensor 'a' is listed twice");
    refuses(first, 4, "not valid JSON");
    refuses("[]", 0, "not a JSON object");
    refuses(R"({"__metadata__":)" + std::string(100, '['), 0, "nested more than 16 deep");
    CHECK_REFUSED("is truncated: it has only 0 bytes", opened(""));
    CHECK_REFUSED("is truncated: its header has 2 bytes, but only 1 follow",
                  opened(safetensors_bytes("{}", "").substr(0, 9)));
    CHECK_REFUSED("the limit is 100000000", opened("<!DOCTYPE html>"));
    CHECK_REFUSED("is a Git LFS pointer", opened("version https://git-lfs.github.com/spec/v1\n"));
    CHECK_REFUSED("safetensors: 'no/such/file' cannot be opened: No such file", to::safetensors("no/such/file"));
}
