// What a portable file has in common with the rest of its program. Whatever holds code says which build it is.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

// A digit for the build, which shows a mix-up even on a processor that could run every one.
#if defined(__AVX512F__)
#define LEVEL 4
#elif defined(__AVX2__)
#define LEVEL 3
#else
#define LEVEL 1
#endif

__attribute__((noinline)) inline int inline_level() { return LEVEL; }
inline constexpr int constant_level[] = {LEVEL};
inline constexpr int (*const table[])() = {inline_level};
inline constexpr char same_everywhere = 0;

struct object {
    virtual ~object() = default;
    virtual int level() const { return LEVEL; }
};
/// The oldest build of the portable file never names these.
struct rare_object : object {
    int level() const override { return 10 * LEVEL; }
};
inline int (*rare_hook)() = inline_level;

struct failure : std::exception {};

inline std::vector<int>& started() {
    static std::vector<int> levels;
    return levels;
}

extern int calls;
extern thread_local int calls_here;
extern float numbers[256];
extern std::string name;

/// The level that each way of reaching code or a constant gives, as digits.
std::string levels_inside();
extern "C" int c_level();
std::unique_ptr<object> make_object();
std::function<int()> make_function();
const void* address_of_constant();
int (*address_of_entry())();
void add_to_numbers(float amount);
void fail();
