// The shapes that formulas of several stages are compared on.
#include "../suite.hpp"

#include <sstream>

namespace bench {
namespace {

struct composition {
    const char* name;
    formula composed;
    std::int64_t rows, depth, hidden, columns;
    std::int64_t batch = 1;
};

constexpr composition compositions[] = {
    {"costly_row", formula::costly_row, 700, 1500, 1500, 1500},
    {"classifier", formula::classifier, 60'000, 24, 200, 200},
    {"norm_then_product", formula::norm_then_product, 30'000, 384, 24, 24},
    {"mlp", formula::mlp, 40'000, 48, 192, 48},
    {"mlp", formula::mlp, 2048, 384, 1536, 384},
    {"attention", formula::attention, 1500, 64, 1500, 64, 6},
    {"attention", formula::attention, 128, 32, 128, 32, 96},
    {"widened_weights", formula::widened_weights, 2, 4096, 4096, 4096},
    {"widened_weights", formula::widened_weights, 64, 1536, 4096, 4096},
};

} // namespace

std::vector<suite_row> composed_rows() {
    std::vector<suite_row> rows;
    for (const int threads : {1, 2}) {
        for (const composition& shape : compositions) {
            const problem p{.work = workload::composed,
                            .batch = shape.batch,
                            .rows = shape.rows,
                            .columns = shape.columns,
                            .threads = threads,
                            .depth = shape.depth,
                            .composed = shape.composed,
                            .hidden = shape.hidden};
            const std::string thread_count = "/threads:" + std::to_string(threads);
            std::ostringstream name;
            name << "composed/f32/" << shape.name << '/';
            if (p.batch > 1) name << p.batch << 'x';
            name << p.rows << 'x' << p.depth << 'x' << p.hidden << thread_count;
            rows.push_back({.name = name.str(),
                            .group = "composed" + thread_count,
                            .bytes = p.batch * p.rows * (p.depth + p.columns) * std::int64_t{sizeof(float)},
                            .work = p});
        }
    }
    return rows;
}

} // namespace bench
