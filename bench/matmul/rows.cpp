// The shapes that matmul is compared on.
#include "../suite.hpp"

#include <sstream>

namespace bench {
namespace {

struct product {
    const char* family;
    std::int64_t rows, depth, columns;
    bool transposed = false;
    std::int64_t batch = 1;
};

constexpr product products[] = {
    {"square", 16, 16, 16},
    {"square", 32, 32, 32},
    {"square", 64, 64, 64},
    {"square", 128, 128, 128},
    {"square", 256, 256, 256},
    {"square", 512, 512, 512},
    {"square", 1024, 1024, 1024},
    {"square", 2048, 2048, 2048},
    {"odd", 17, 31, 23},
    {"odd", 127, 129, 131},
    {"odd", 333, 777, 555},
    {"odd", 1001, 1023, 999},
    {"skinny", 16, 2048, 2048},
    {"skinny", 2048, 16, 2048},
    {"skinny", 2048, 2048, 16},
    {"skinny", 32, 2048, 32},
    {"skinny", 2048, 64, 64},
    {"vector", 1, 1024, 1024},
    {"vector", 1, 1024, 1024, true},
    {"vector", 1024, 1024, 1},
    {"layer", 16, 384, 1536},
    {"layer", 64, 384, 1536},
    {"layer", 128, 384, 1536},
    {"layer", 32, 1536, 384},
    {"layer", 128, 1536, 384},
    {"layer", 16, 384, 1536, true},
    {"layer", 128, 384, 1536, true},
    {"heads", 128, 32, 128, true, 12},
    {"heads", 128, 128, 32, false, 12},
};

bool is_layer(const product& shape) { return std::string_view(shape.family) == "layer"; }

suite_row make_row(const product& shape, int threads, bool is_static, bool is_packed = false) {
    const problem p{.work = workload::matmul,
                    .batch = shape.batch,
                    .rows = shape.rows,
                    .columns = shape.columns,
                    .threads = threads,
                    .depth = shape.depth,
                    .transposed = shape.transposed,
                    .is_packed = is_packed,
                    .is_static = is_static};
    std::ostringstream name;
    name << "matmul/f32/" << (is_packed ? "packed" : shape.family) << '/';
    if (p.batch > 1) name << p.batch << 'x';
    name << p.rows << 'x' << p.depth << 'x' << p.columns << (p.transposed ? "t" : "") << "/threads:" << threads;
    std::ostringstream group;
    group << "matmul/"
          << (is_static         ? "static"
              : is_packed       ? "packed layers"
              : is_layer(shape) ? "plain layers"
                                : "dynamic")
          << "/threads:" << threads;
    const std::int64_t elements = p.batch * (p.rows * p.depth + p.depth * p.columns + p.rows * p.columns);
    return {name.str(), group.str(), false, elements * std::int64_t{sizeof(float)}, p};
}

} // namespace

std::vector<suite_row> matmul_rows() {
    std::vector<suite_row> rows{make_row({"static", static_extent, static_extent, static_extent}, 1, true)};
    for (const int threads : {1, 2}) {
        for (const product& shape : products) rows.push_back(make_row(shape, threads, false));
        for (const product& shape : products)
            if (is_layer(shape)) rows.push_back(make_row(shape, threads, false, true));
    }
    return rows;
}

} // namespace bench
