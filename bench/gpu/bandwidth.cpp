// Times each workload on the GPU, checks its result, and prints its speed as a share of the device's copy bandwidth.
#include "../element_types.hpp"
#include "../reference.hpp"

#include <tensorops/gpu.hpp>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <random>
#include <string_view>

namespace bench {
namespace {

namespace to = tensorops;
using std::int64_t;

constexpr const char* usage = R"(Usage: bandwidth [--mebibytes N] [--check] [WORKLOAD...]

  --mebibytes N   What one call reads and writes, from 1 to 16384. The default, 1024, is well past any GPU's cache.
  --check         Check small cases, and time nothing
  WORKLOAD        Run only these, such as softmax
)";

struct family {
    workload work;
    const char* name;
    int inputs;  ///< of full size
    int outputs; ///< of full size
};

constexpr family families[] = {
    {workload::scaled_sum, "scaled_sum", 4, 1},
    {workload::bias_gelu_residual, "bias_gelu_residual", 2, 1},
    {workload::softmax, "softmax", 1, 1},
    {workload::residual_layer_norm, "residual_layer_norm", 2, 1},
    {workload::rms_norm, "rms_norm", 1, 1},
    {workload::row_sums, "row_sums", 1, 0},
    {workload::column_sums, "column_sums", 1, 0},
    {workload::transpose, "transpose", 1, 1},
    {workload::embedding_bag, "embedding_bag", 1, 0},
};

constexpr int64_t shortest_row = 256;
constexpr int64_t longest_row = 32768;
constexpr int64_t bag_size = 32;

struct options {
    int64_t bytes = int64_t{1} << 30;
    bool only_check = false;
    std::vector<family> chosen;
};

options parse(const std::vector<std::string_view>& words) {
    options parsed;
    for (auto word = words.begin(); word != words.end(); ++word) {
        const auto* named = std::ranges::find(families, *word, &family::name);
        if (named != std::end(families)) {
            parsed.chosen.push_back(*named);
        } else if (*word == "--check") {
            parsed.only_check = true;
            parsed.bytes = 64 << 10;
        } else if (*word == "--mebibytes") {
            const std::string_view number = ++word == words.end() ? "" : *word;
            int64_t count = 0;
            if (std::from_chars(number.begin(), number.end(), count).ptr != number.end() || count < 1 || count > 16384)
                throw std::invalid_argument("--mebibytes takes a number from 1 to 16384");
            parsed.bytes = count << 20;
        } else {
            throw std::invalid_argument(std::string(*word).append(" is neither an option nor a workload"));
        }
    }
    if (parsed.chosen.empty()) parsed.chosen.assign(std::begin(families), std::end(families));
    return parsed;
}

/// The same elements on the host, for the reference, and on the device.
template <class T>
struct twin {
    explicit twin(to::tensor<T, to::dyn> elements) : host(std::move(elements)), device(to::to_device(host)) {}
    to::tensor<T, to::dyn> host;
    to::device_tensor<T, to::dyn> device;
};

template <class T>
twin<T> random_numbers(int64_t count, unsigned seed) {
    to::tensor<T, to::dyn> numbers({count});
    // A prime period: quick to fill, yet no two rows are in step.
    constexpr int64_t period = 1'000'003;
    std::mt19937 generator(seed);
    std::uniform_real_distribution<float> uniform(-3, 3);
    T* data = numbers.data();
    for (int64_t i = 0; i < count; ++i) data[i] = i < period ? T(uniform(generator)) : data[i - period];
    return twin<T>(std::move(numbers));
}

/// Each row once, in random order, so that none is found in cache.
twin<int64_t> shuffled_rows(int64_t rows) {
    to::tensor<int64_t, to::dyn> indices({rows});
    std::iota(indices.begin(), indices.end(), 0);
    std::shuffle(indices.begin(), indices.end(), std::mt19937(4));
    return twin<int64_t>(std::move(indices));
}

twin<int64_t> bag_offsets(const problem& p) {
    to::tensor<int64_t, to::dyn> offsets({p.bags + 1});
    for (int64_t bag = 0; bag <= p.bags; ++bag) offsets(bag) = std::min(bag * bag_size, p.rows);
    return twin<int64_t>(std::move(offsets));
}

/// The median time of one call. Calls are queued back to back, so the host's share is hidden behind the device's.
double seconds_per_call(const runner& run) {
    constexpr int calls = 20;
    std::array<double, 5> samples{};
    for (double& sample : samples) {
        run();
        to::gpu{}.synchronize();
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < calls; ++i) run();
        to::gpu{}.synchronize();
        sample = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
    }
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
}

/// Bytes read and written per second by the runtime's own copy from device to device.
double copy_bandwidth(int64_t bytes) {
    const auto from = random_numbers<float>(bytes / 2 / 4, 1);
    to::device_tensor<float, to::dyn> copy(from.host.extents());
    return static_cast<double>(bytes) / seconds_per_call([&] {
               to::detail::check_status(TENSOROPS_GPU_API(MemcpyAsync)(copy.data(), from.device.data(), bytes / 2,
                                                                       TENSOROPS_GPU_API(MemcpyDeviceToDevice),
                                                                       nullptr),
                                        "copying");
           });
}

/// The rows of the table for one element type.
template <class T>
class table {
public:
    table(const options& given, element type, double copy_speed)
        : given_(given), type_(type), copy_speed_(copy_speed),
          pool_(random_numbers<T>(std::max<int64_t>(given.bytes / sizeof(T), 4 * longest_row), 1)) {}

    /// Prints a row, and says whether its result was right.
    bool add_row(const family& f, int64_t columns) const {
        problem p{.work = f.work, .type = type_, .columns = columns};
        p.rows = std::max<int64_t>(given_.bytes / sizeof(T) / (f.inputs + f.outputs) / columns, 1);
        p.bags = (p.rows + bag_size - 1) / bag_size;
        p.index_count = p.rows; // the bags name each row of the table once
        const auto indices = shuffled_rows(p.rows);
        const auto offsets = bag_offsets(p);
        to::tensor<T, to::dyn> result({output_size(p)});
        to::device_tensor<T, to::dyn> output({output_size(p)});

        const auto placed = [&](auto data_of, T* out) {
            problem there = p;
            for (int i = 0; i < f.inputs; ++i) there.inputs[i] = data_of(pool_) + i * p.rows * columns;
            there.scale = data_of(scale_);
            there.bias = data_of(bias_);
            there.indices = data_of(indices);
            there.offsets = data_of(offsets);
            there.output = out;
            return there;
        };
        const auto on_host = [](const auto& both) { return both.host.data(); };
        const auto on_device = [](const auto& both) { return both.device.data(); };
        runner run;
        // The reference has poisoned the host's output by then, so that an element that is not written shows.
        const std::string fault = reference(placed(on_host, result.data())).fault_in([&] {
            output = to::to_device(result);
            run = prepare_tensorops(placed(on_device, output.data()));
            run();
            std::ranges::copy(to::to_host(output), result.begin());
        });

        int64_t bytes = (f.inputs * p.rows * columns + output_size(p)) * int64_t{sizeof(T)};
        if (f.work == workload::embedding_bag) bytes += p.rows * int64_t{sizeof(int64_t)};
        std::printf("%-20s %-4s %8lld %7lld", f.name, type_ == element::f32 ? "f32" : "bf16",
                    static_cast<long long>(p.rows), static_cast<long long>(columns));
        if (!fault.empty() || given_.only_check) {
            std::printf(" %s%s\n", fault.empty() ? "right" : "WRONG: ", fault.c_str());
        } else {
            const double seconds = seconds_per_call(run);
            const double speed = static_cast<double>(bytes) / seconds;
            std::printf(" %10.1f %8.1f %6.1f%%\n", seconds * 1e6, speed * 1e-9, 100 * speed / copy_speed_);
        }
        std::fflush(stdout);
        return fault.empty();
    }

    bool add_rows() const {
        bool all_right = true;
        const int64_t step = given_.only_check ? longest_row / shortest_row : 2;
        for (const family& f : given_.chosen)
            for (int64_t columns = shortest_row; columns <= longest_row; columns *= step)
                all_right &= add_row(f, columns);
        return all_right;
    }

private:
    options given_;
    element type_;
    double copy_speed_;
    twin<T> pool_;
    twin<float> scale_ = random_numbers<float>(longest_row, 2);
    twin<float> bias_ = random_numbers<float>(longest_row, 3);
};

bool run(const options& given) {
    const double copy_speed = copy_bandwidth(given.bytes);
    if (!given.only_check) {
        std::printf("Device copy bandwidth: %.1f GB/s, counting reads and writes\n", copy_speed * 1e-9);
        std::printf("%-20s %-4s %8s %7s %10s %8s %7s\n", "workload", "type", "rows", "columns", "us", "GB/s", "share");
    }
    const bool wide_right = table<float>(given, element::f32, copy_speed).add_rows();
    return table<to::bfloat16>(given, element::bf16, copy_speed).add_rows() && wide_right;
}

} // namespace
} // namespace bench

int main(int count, char** words) {
    try {
        if (count == 2 && std::string_view(words[1]) == "--help") return std::fputs(bench::usage, stdout) < 0;
        return bench::run(bench::parse({words + 1, words + count})) ? 0 : 1;
    } catch (const std::invalid_argument& mistake) {
        std::fprintf(stderr, "%s\n\n%s", mistake.what(), bench::usage);
        return 2;
    } catch (const tensorops::error& failure) {
        std::fprintf(stderr, "%s\n", failure.what());
        return 1;
    }
}
