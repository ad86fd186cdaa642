// Generated programs, compiled as a user's would be, on random extents, layouts, overlaps and numbers of threads.
#include <property/compiled.hpp>

#include <doctest/doctest.h>

namespace {

void check_program(std::uint64_t seed, const property::runner& library) {
    property::tally counts;
    run_trials(seed, 60, 90, library, counts);
    run_trials(seed, 8, 5000, library, counts);
    run_trials(seed, 2, 70000, library, counts);
    CHECK(counts.failure == "");
    CHECK_MESSAGE(counts.right > 10, "seed ", seed);
}

template <std::uint64_t... Seeds>
void check_programs() {
    (check_program(Seeds, property::compiled<Seeds>::run), ...);
}

} // namespace

// The seeds are picked to cover each rank, element type and kind of step between them.
TEST_CASE("generated programs agree with the reference") {
    check_programs<7, 96, 118, 337, 548, 678, 734, 808, 865, 1030, 1350, 1491>();
}
