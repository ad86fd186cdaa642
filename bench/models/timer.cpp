// Runs an imported model on the inputs in a folder, saves its outputs there, and then runs it again for each line of
// input, printing the seconds. measure.py builds it, with MODEL_INPUTS listing the model's input types.
#include <packed.hpp>

#include <chrono>
#include <iostream>

namespace {

namespace to = tensorops;

template <class T, to::dim... E>
void load(to::tensor<T, E...>& x, const std::filesystem::path& path) {
    x = to::load_npy<T, E...>(path);
}

/// Calls `f(tensor, number)` on a tensor, or on each of a tuple.
template <class Tensors, class F>
void for_each(Tensors& all, F f) {
    if constexpr (requires { all.data(); }) {
        f(all, "0.npy");
    } else {
        int number = 0;
        std::apply([&](auto&... each) { (f(each, std::to_string(number++) + ".npy"), ...); }, all);
    }
}

} // namespace

int main(int argc, char** argv) {
    using namespace model::packed;
    if (argc != 3) {
        std::cerr << "usage: timer WEIGHTS FOLDER\n";
        return 2;
    }
    constexpr ::to::host one{.threads = 1};
    const weights loaded = load_weights(argv[1]);
    const std::filesystem::path folder = argv[2];
    std::tuple<MODEL_INPUTS> inputs;
    for_each(inputs, [&](auto& x, const std::string& name) { load(x, folder / "in" / name); });
    auto outputs = std::apply([&](const auto&... each) { return model::packed::run(one, loaded, each...); }, inputs);
    const auto call =
        std::apply([&](const auto&... each) { return model::packed::prepare(one, loaded, outputs, each...); }, inputs);
    call();
    for_each(outputs, [&](const auto& y, const std::string& name) { ::to::save_npy(folder / "out" / name, y); });

    for (std::string line; std::getline(std::cin, line);) {
        const auto start = std::chrono::steady_clock::now();
        call();
        std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n'
                  << std::flush;
    }
}
