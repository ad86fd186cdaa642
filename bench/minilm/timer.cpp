// Runs the imported all-MiniLM-L6-v2 once for each line of input, and prints the seconds. compare.py builds it.
#include <model.hpp>

#include <chrono>
#include <iostream>

int main(int argc, char** argv) {
    namespace to = tensorops;
    if (argc != 2) {
        std::cerr << "usage: timer FOLDER\n";
        return 2;
    }
    const std::filesystem::path folder = argv[1];
    const auto weights = model::load_weights(folder / "weights");
    const auto ids = to::load_npy<std::int64_t, to::dyn, to::dyn>(folder / "input_ids.npy");
    const auto mask = to::load_npy<std::int64_t, to::dyn, to::dyn>(folder / "attention_mask.npy");
    const auto types = to::load_npy<std::int64_t, to::dyn, to::dyn>(folder / "token_type_ids.npy");
    model::output_0 hidden({ids.extent(0), ids.extent(1), 384});
    const auto call = model::prepare(to::host{.threads = 1}, weights, hidden, ids, mask, types);
    call();
    to::save_npy(folder / "output.npy", hidden);

    for (std::string line; std::getline(std::cin, line);) {
        const auto start = std::chrono::steady_clock::now();
        call();
        std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n'
                  << std::flush;
    }
}
