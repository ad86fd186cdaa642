// The public names for running functions. Programs are written against these spellings, so lines here are only added.
#include <tensorops/graphviz.hpp>
#include <tensorops/tensorops.hpp>

#include <doctest/doctest.h>

namespace to = tensorops;

namespace {

template <class Executor, class Program>
std::int64_t bytes_of(const to::prepared_call<Executor, Program>& call) {
    return call.workspace_bytes();
}

template <class Scheduled>
constexpr bool is_fused(to::function_plan<Scheduled> plan) {
    return plan.stage_count() == 1 && !plan.uses_workspace();
}

} // namespace

TEST_CASE("a function is planned, measured, prepared and run") {
    constexpr auto f = [](to::value x) { return 1 - (to::named(x, "x") + 3); };
    const to::tensor<float, 4> x;
    const to::host executor{.threads = 1};

    constexpr auto plan = to::plan<decltype(x)>(f);
    static_assert(is_fused(plan) && !is_fused(to::plan<decltype(x)>(to::unfused(f))));
    CHECK(to::graphviz(plan).starts_with("digraph"));
    CHECK(to::output_shapes(f, x)[0] == x.shape());
    const to::work work = to::work_of(f, x);
    CHECK((work.bytes() == work.bytes_read + work.bytes_written && work.footprint == 32));
    CHECK((work.flops == 8 && work.stages == 1));

    auto y = to::run(executor, f, x);
    CHECK(y(0) == -2);
    const auto call = to::prepare(executor, f, y, x);
    CHECK((call.stage_count() == 1 && bytes_of(call) == to::workspace_bytes(executor, f, y, x)));
    call(y, y);
    CHECK(y(0) == 0);
    alignas(to::workspace_alignment) char room[64];
    to::run_into(to::with_workspace(executor, room, sizeof room), f, y, x);
    CHECK(y(0) == -2);

    // What a mistake shows, so it must stay incomplete.
    static_assert(std::is_class_v<to::compile_error<>>);
}
