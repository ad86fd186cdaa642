// A model as the first release's importer wrote it, which users keep in their sources. The expected numbers are
// ONNX Runtime's.
#include <api/model_v1/model.hpp>
#include <support/tensors.hpp>

#include <algorithm>

TEST_CASE("a folder of format version 1 compiles, loads and runs") {
    const auto weights = classifier::load_weights(std::filesystem::path(__FILE__).parent_path() / "model_v1/weights");
    const auto ids = test::filled<classifier::input_0>({2, 3}, {0, 3, 8, 5, -1, 2});
    classifier::output_0 scores;
    classifier::output_1 best;
    const auto check = [&] {
        CHECK(scores(0, 1) == doctest::Approx(0.09292418).epsilon(1e-6));
        CHECK(scores(1, 2) == doctest::Approx(0.11054166).epsilon(1e-6));
        test::check_near(best, {16, 1});
        std::ranges::fill(scores, 0.0F);
        std::ranges::fill(best, 0);
    };

    std::tie(scores, best) = classifier::run(to::host{}, weights, ids);
    check();
    classifier::run_into(to::host{}, weights, std::tie(scores, best), ids);
    check();
    classifier::prepare(to::host{}, weights, std::tie(scores, best), ids)();
    check();
}
