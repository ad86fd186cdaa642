// Chooses the suite's shapes, and lays their buffers out in pools that are filled once.
#include "suite.hpp"

#include "element_types.hpp"
#include "reference.hpp"

#include <tensorops/core/tensor.hpp>

#include <algorithm>
#include <map>
#include <random>

namespace bench {
namespace {

using std::int64_t;

constexpr int64_t cache_elements = 1 << 16;
constexpr int64_t longest_row = 100'000;
constexpr int64_t bag_size = 32;

struct family {
    workload work;
    const char* name;
    const char* group;
    int inputs;  ///< of full size
    int outputs; ///< of full size
};

constexpr family families[] = {
    {workload::bias_gelu_residual, "bias_gelu_residual", "fused", 2, 1},
    {workload::softmax, "softmax", "fused", 1, 1},
    {workload::residual_layer_norm, "residual_layer_norm", "fused", 2, 1},
    {workload::rms_norm, "rms_norm", "fused", 1, 1},
    {workload::scaled_sum, "scaled_sum", "single", 4, 1},
    {workload::row_sums, "row_sums", "single", 1, 0},
    {workload::column_sums, "column_sums", "single", 1, 0},
    {workload::transpose, "transpose", "single", 1, 1},
    {workload::nchw_to_nhwc, "nchw_to_nhwc", "single", 1, 1},
    {workload::embedding_bag, "embedding_bag", "single", 1, 0},
};

/// Extents to try. With no rows, there are as many as fill the cache or DRAM size; with rows, as many images.
struct outline {
    int64_t columns = 0;
    int64_t rows = 0;
};

/// The first is the typical one, which also runs in the 16-bit types and on two threads.
std::vector<outline> outlines(const family& f, bool in_dram) {
    const workload work = f.work;
    if (work == workload::nchw_to_nhwc) return {{28 * 28, 64}, {112 * 112, 3}, {7 * 7, 512}};
    if (work == workload::embedding_bag) return {{64}, {16}, {127}, {1024}};
    // The fused workloads are layers of models, so they get the widths that those have.
    if (std::string_view(f.group) == "fused") return {{1024}, {96}, {384}, {768}, {1001}, {3072}, {4096}, {50257}};
    if (in_dram) return {{1024}, {16}, {127}, {longest_row}};
    return {{1024}, {16}, {127}, {4099}, {longest_row}};
}

suite_row make_row(const family& f, outline shape, element type, bool in_dram, int64_t elements, int threads) {
    problem p{.work = f.work, .type = type, .rows = shape.rows, .columns = shape.columns, .threads = threads};
    if (p.rows == 0) {
        p.rows = std::max<int64_t>(elements / p.columns, 2);
    } else {
        p.batch = std::max<int64_t>(elements / (p.rows * p.columns), 2);
    }
    std::string extents = std::to_string(p.rows) + "x" + std::to_string(p.columns);
    if (f.work == workload::nchw_to_nhwc) extents = std::to_string(p.batch) + "x" + extents;

    int64_t bytes = f.inputs * p.batch * p.rows * p.columns * size_of(type);
    if (f.work == workload::embedding_bag) {
        // From DRAM, a call gathers as much as the table holds; any less would stay in cache for the next call.
        p.bags = in_dram ? p.rows / bag_size : p.rows / 4;
        p.index_count = p.bags * bag_size;
        bytes = p.index_count * (p.columns * size_of(type) + int64_t{sizeof *p.indices});
    }
    bytes += output_size(p) * size_of(type);

    const std::string type_name = type == element::f32 ? "f32" : type == element::bf16 ? "bf16" : "f16";
    const std::string place = in_dram ? "dram" : "cache";
    const std::string thread_count = "threads:" + std::to_string(threads);
    return {f.name + ("/" + type_name) + "/" + place + "/" + extents + "/" + thread_count,
            f.group + ("/" + place) + "/" + thread_count, in_dram, bytes, p};
}

/// Room for a DRAM row's buffers, and for the gaps between them.
constexpr int64_t pool_bytes = dram_bytes + (1 << 20);

template <class T>
tensorops::tensor<T, tensorops::dyn> random_numbers(int64_t count, unsigned seed) {
    tensorops::tensor<T, tensorops::dyn> numbers({count});
    // A prime period: quick to fill, yet no two rows of any shape in the suite are in step.
    const int64_t period = std::min<int64_t>(count, 1'000'003);
    std::mt19937 generator(seed);
    std::uniform_real_distribution<float> uniform(-3, 3);
    T* data = numbers.data();
    for (int64_t i = 0; i < period; ++i) data[i] = T(uniform(generator));
    for (int64_t i = period; i < count; ++i) data[i] = data[i - period];
    return numbers;
}

const char* input_pool(element type) {
    return with_type(type, []<class T>(T) {
        static const auto pool = random_numbers<T>(pool_bytes / sizeof(T), 1);
        return reinterpret_cast<const char*>(pool.data());
    });
}

struct bag_lists {
    std::vector<int64_t> indices, offsets;
};

const bag_lists& bags_for(const problem& p) {
    static std::map<std::pair<int64_t, int64_t>, bag_lists> made;
    auto& lists = made[{p.rows, p.bags}];
    if (lists.offsets.empty()) {
        std::mt19937 generator(4);
        std::uniform_int_distribution<int64_t> any_row(0, p.rows - 1);
        for (int64_t i = 0; i < p.bags * bag_size; ++i) lists.indices.push_back(any_row(generator));
        for (int64_t bag = 0; bag <= p.bags; ++bag) lists.offsets.push_back(bag * bag_size);
    }
    return lists;
}

} // namespace

std::vector<suite_row> suite() {
    std::vector<suite_row> rows;
    for (const family& f : families) {
        if (f.work == workload::scaled_sum) rows.push_back(make_row(f, {16}, element::f32, false, 16 * 16, 1));
        for (const bool in_dram : {false, true}) {
            const auto add = [&](outline shape, element type, int threads) {
                const int64_t elements = in_dram ? dram_bytes / size_of(type) / (f.inputs + f.outputs) : cache_elements;
                rows.push_back(make_row(f, shape, type, in_dram, elements, threads));
            };
            const auto shapes = outlines(f, in_dram);
            for (const outline shape : shapes) add(shape, element::f32, 1);
            add(shapes[0], element::bf16, 1);
            add(shapes[0], element::f16, 1);
            add(shapes[0], element::f32, 2);
        }
    }
    std::ranges::copy(matmul_rows(), std::back_inserter(rows));
    std::ranges::copy(composed_rows(), std::back_inserter(rows));
    return rows;
}

problem with_buffers(problem p) {
    static tensorops::tensor<std::uint8_t, tensorops::dyn> output({pool_bytes / 2});
    static const auto scale = random_numbers<float>(longest_row, 2);
    static const auto bias = random_numbers<float>(longest_row, 3);

    // Each buffer starts on a cache line, at its own offset in a page, so that the streams don't fight over cache sets.
    constexpr int64_t page = 4096;
    constexpr int64_t stagger = 11 * 64;
    const bool multiplies = p.work == workload::matmul;
    const bool composes = p.work == workload::composed;
    const int64_t first_input = composes ? std::max(p.batch * p.rows, p.hidden) * p.depth
                                         : p.batch * p.rows * (multiplies ? p.depth : p.columns);
    const int64_t spacing = (first_input * size_of(p.type) + page - 1) / page * page + stagger;
    const int inputs = composes ? 3 : multiplies ? 2 : std::ranges::find(families, p.work, &family::work)->inputs;
    for (int i = 0; i < inputs; ++i) p.inputs[i] = input_pool(p.type) + stagger + i * spacing;
    p.output = output.data();
    p.scale = scale.data();
    p.bias = bias.data();
    if (p.work == workload::embedding_bag) {
        p.indices = bags_for(p).indices.data();
        p.offsets = bags_for(p).offsets.data();
    }
    return p;
}

} // namespace bench
