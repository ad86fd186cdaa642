// An embedding table split by rows over MPI ranks. Each rank sums the rows that it holds, and an allreduce adds up.
// Usage: mpirun -n RANKS sharded_embedding
#include <tensorops/tensorops.hpp>

#include <mpi.h>

#include <algorithm>
#include <iostream>
#include <random>
#include <vector>

namespace to = tensorops;

namespace {

constexpr std::int64_t row_count = 1000;
constexpr std::int64_t width = 64;
constexpr std::int64_t bag_count = 200;

constexpr auto pool = [](to::value table, to::value indices, to::value offsets) {
    return embedding_bag(table, indices, offsets, {});
};

/// Row 0 of a shard is padding, which is skipped. Indices of other ranks' rows are sent there.
constexpr auto pool_shard = [](to::value shard, to::value first_row, to::value indices, to::value offsets) {
    auto local = indices - first_row + 1;
    auto is_mine = local >= 1 && local < extent_of(shard, 0);
    return embedding_bag(shard, where(is_mine, local, 0), offsets, {.padding_index = 0});
};

/// Rows of the table after some padding. They are multiples of 1/64, so sums are exact in whatever order MPI adds.
to::tensor<float, to::dyn, width> make_rows(std::int64_t padding, std::int64_t first, std::int64_t end) {
    to::tensor<float, to::dyn, width> rows({padding + end - first, width});
    for (std::int64_t row = first; row < end; ++row) {
        std::mt19937 random(static_cast<unsigned>(row));
        for (int k = 0; k < width; ++k) rows(padding + row - first, k) = static_cast<float>(random() % 128) / 64 - 1;
    }
    return rows;
}

} // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    // Every rank gets the whole batch.
    std::mt19937 random(1);
    std::vector<std::int64_t> indices;
    std::vector<std::int64_t> offsets;
    for (int bag = 0; bag < bag_count; ++bag) {
        offsets.push_back(std::ssize(indices));
        for (auto length = random() % 20; length > 0; --length) indices.push_back(random() % row_count);
    }

    const to::host executor{.threads = 1};
    const std::int64_t first_row = row_count * rank / ranks;
    const auto shard = make_rows(1, first_row, row_count * (rank + 1) / ranks);
    auto sums = to::run(executor, pool_shard, shard, first_row, indices, offsets);
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);

    bool is_equal = true;
    if (rank == 0) {
        is_equal = std::ranges::equal(sums, to::run(executor, pool, make_rows(0, 0, row_count), indices, offsets));
        std::cout << sums << "\nThe result of " << ranks << " rank(s) " << (is_equal ? "equals" : "differs from")
                  << " that of one process.\n";
    }
    MPI_Finalize();
    return is_equal ? 0 : 1;
}
