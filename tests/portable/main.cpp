// The rest of the program of hazards.cpp. It fails unless that file ran one build, and this file none of its code.
#include "shared.hpp"

#include <cstdio>

namespace {

int failures = 0;

void check(bool holds, const char* what) {
    if (!holds) std::printf("wrong: %s\n", what);
    failures += holds ? 0 : 1;
}

const int level_before_main = c_level();
const std::size_t started_before = started().size();

} // namespace

int main() {
    const int level = c_level();
    const volatile int first = 0;
    check(level_before_main == level && started_before == 1, "calls and priorities among static initialisers");
    check(started() == std::vector{level} && name.back() == '0' + level, "the initialisers that ran");
    check(levels_inside() == std::string(6, static_cast<char>('0' + level)), "what the portable file reaches");
    check(make_object()->level() == level && make_function()() == level, "code that it hands out");
    check(inline_level() == 1 && constant_level[first] == 1 && table[first]() == 1 && rare_hook() == 1 &&
              std::make_unique<object>()->level() == 1 && std::make_unique<rare_object>()->level() == 10,
          "what this file reaches");
    add_to_numbers(2);
    check(calls == 1 && calls_here == 1 && numbers[255] == 2, "shared variables");
    check(address_of_constant() == &same_everywhere && address_of_entry() == c_level, "addresses");
    try {
        fail();
        check(false, "throwing");
    } catch (const failure&) {
        std::printf("ran %d\n", level);
    }
    return failures;
}
