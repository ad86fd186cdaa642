// Generated programs, compiled as a user's would be, on random extents, layouts, overlaps and numbers of threads.
#include <property/compiled.hpp>

#include <doctest/doctest.h>

namespace {

using property::request;
using tensorops::dtype;

void check_program(const request& wanted, const property::runner& library) {
    property::tally counts;
    run_trials(wanted, 60, 90, library, counts);
    run_trials(wanted, 8, 5000, library, counts);
    run_trials(wanted, 2, 70000, library, counts);
    CHECK(counts.failure == "");
    for (const std::string_view name : wanted.verbs)
        if (!name.empty()) CHECK_MESSAGE(counts.checked[name] > 5, std::string(name), " of seed ", wanted.seed);
}

// Each costs seconds to compile, so they share out the element types, the ranks and the kinds of step.
constexpr request programs[] = {
    {.seed = 1, .type = dtype::boolean, .rank = 2, .verbs = {"logical_xor", "pad", "reduce_any", "cumsum"}},
    {.seed = 2, .type = dtype::u8, .rank = 3, .verbs = {"min", "scatter_elements", "argmax"}},
    {.seed = 3, .type = dtype::i16, .rank = 1, .verbs = {"operator/", "concat", "clip", "dequantize_linear"}},
    {.seed = 4, .type = dtype::u64, .rank = 6, .verbs = {"operator>>", "transpose", "gather", "reduce_prod"}},
    {.seed = 5, .type = dtype::f16, .rank = 2, .verbs = {"embedding_bag at offsets", "gelu"}},
    {.seed = 6, .type = dtype::bf16, .rank = 2, .verbs = {"rotary_embedding", "quantize_linear"}},
    {.seed = 7, .type = dtype::f32, .rank = 4, .verbs = {"reshape to merge axes", "softmax", "matmul"}},
    {.seed = 8, .type = dtype::f64, .rank = 2, .verbs = {"slice", "layer_norm", "scatter_nd"}},
};

template <std::size_t Number>
constexpr request program = programs[Number];

template <std::size_t... Number>
void check_programs(std::index_sequence<Number...> /*all*/) {
    (check_program(program<Number>, property::compiled<program<Number>>::run), ...);
}

} // namespace

TEST_CASE("generated programs agree with the reference") {
    check_programs(std::make_index_sequence<std::size(programs)>{});
}
