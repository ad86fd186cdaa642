// Generates text with SmolLM2-135M. run.py fetches the model, and turns text into tokens and back.
#include "decoder.hpp"

#include <tensorops/npy.hpp>
#include <tensorops/safetensors.hpp>

#include <chrono>
#include <iostream>
#include <random>

#ifndef WEIGHTS
#define WEIGHTS f32
#endif

namespace to = tensorops;

int main(int count, char** given) try {
    if (count < 7) throw to::error("usage: generate MODEL.safetensors LOGITS.npy THREADS TOKENS TOP_K PROMPT_ID...");
    const to::safetensors file(given[1]);
    const to::host on{.threads = std::stoi(given[3])};
    llm::decoder<llm::smol_lm2_135m, llm::format::WEIGHTS> model(on, file);
    std::vector<std::int64_t> ids;
    for (int i = 6; i < count; ++i) ids.push_back(std::stoll(given[i]));

    llm::matrix logits = model(ids, 0);
    to::save_npy(given[2], logits);
    constexpr std::int64_t end_of_turn = 2;
    std::mt19937 random(1);
    const auto start = std::chrono::steady_clock::now();
    int made = 0;
    for (std::int64_t id = -1; made < std::stoi(given[4]) && id != end_of_turn; ++made) {
        id = to::run(on, llm::sample, logits, std::stoi(given[5]), 0.7F,
                     std::uniform_real_distribution<float>()(random))(0, 0);
        std::cout << id << '\n';
        logits = model({id}, std::ssize(ids) + made);
    }
    std::cerr << made / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()
              << " tokens a second\n";
} catch (const std::exception& e) {
    std::cerr << e.what() << '\n';
    return 1;
}
