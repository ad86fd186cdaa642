// A portable file with each thing that could carry one build's code into another.
#include "shared.hpp"

#include <cstdio>

namespace {

struct registration {
    registration() { started().push_back(LEVEL); }
    registration(const registration&) = delete;
    registration& operator=(const registration&) = delete;
    ~registration() { std::printf("stopped %d\n", LEVEL); }
};
__attribute__((init_priority(200))) const registration early;
const std::vector<double> halves(1000, 0.5 * LEVEL);

__attribute__((destructor)) void finish() { std::fprintf(stderr, "finished %d\n", LEVEL); }

} // namespace

int calls = 0;
thread_local int calls_here = 0;
float numbers[256];
std::string name = "a name that is too long to be held in place, of level " + std::to_string(LEVEL);

extern "C" int c_level() { return LEVEL; }

std::string levels_inside() {
    ++calls;
    ++calls_here;
    const volatile int first = 0;
    std::string all;
    for (const int each : {inline_level(), constant_level[first], table[first](), make_object()->level(), c_level(),
                           static_cast<int>(2 * halves[first])})
        all += std::to_string(each);
#if LEVEL != 1
    if (std::make_unique<rare_object>()->level() != 10 * LEVEL || rare_hook() > LEVEL) all += "?";
#endif
    return all;
}

std::unique_ptr<object> make_object() { return std::make_unique<object>(); }
std::function<int()> make_function() {
    return [] { return inline_level(); };
}
const void* address_of_constant() { return &same_everywhere; }
int (*address_of_entry())() { return c_level; }
void add_to_numbers(float amount) {
    for (float& each : numbers) each += amount;
}
void fail() { throw failure(); }
