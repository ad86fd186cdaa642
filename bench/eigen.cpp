// The workloads in Eigen at its fastest: Array expressions a row at a time, so that the row stays in L1.
#include "workloads.hpp"

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace bench {
namespace {

using Eigen::Dynamic;
using Eigen::Index;

/// Calls `body(thread, begin, end)` on equal shares of [0, count). One thread pays nothing for OpenMP.
template <class Body>
void share(int threads, Index count, const Body& body) {
    if (threads == 1) return body(0, Index{0}, count);
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int thread = 0; thread < threads; ++thread) {
        body(thread, count * thread / threads, count * (thread + 1) / threads);
    }
}

/// The workloads for elements of type T. Like the other contenders, they compute in f32 and round once.
template <class T>
class workloads {
public:
    explicit workloads(const problem& described) : p(described), scratch(p.columns + padding, p.threads) {}

    void scaled_sum() {
        share(p.threads, p.rows * p.columns, [&](int, Index begin, Index end) {
            const auto term = [&](int i) { return p.scales[i] * read(i, begin, end - begin); };
            write(begin, term(0) + term(1) + term(2) + term(3));
        });
    }

    void bias_gelu_residual() {
        for_each_row(p.rows, [&](Index row, const floats& /*kept*/) {
            const auto x = input_row(0, row) + per_column(p.bias);
            const auto gelu = 0.5F * x * (1.0F + (x * (1 / std::numbers::sqrt2_v<float>)).erf());
            write(row * p.columns, gelu + input_row(1, row));
        });
    }

    void softmax() {
        for_each_row(p.rows, [&](Index row, floats& kept) {
            const auto x = input_row(0, row);
            kept = (x - x.maxCoeff()).exp();
            write(row * p.columns, kept * (1 / kept.sum()));
        });
    }

    void residual_layer_norm() {
        for_each_row(p.rows, [&](Index row, floats& kept) {
            kept = input_row(0, row) + input_row(1, row);
            const auto centred = kept - kept.mean();
            const float factor = 1 / std::sqrt(centred.square().mean() + epsilon);
            write(row * p.columns, centred * factor * per_column(p.scale) + per_column(p.bias));
        });
    }

    void rms_norm() {
        for_each_row(p.rows, [&](Index row, const floats& /*kept*/) {
            const auto x = input_row(0, row);
            write(row * p.columns, x * (1 / std::sqrt(x.square().mean() + epsilon)) * per_column(p.scale));
        });
    }

    void row_sums() {
        for_each_row(p.rows, [&](Index row, const floats& /*kept*/) {
            output()[row] = static_cast<T>(input_row(0, row).sum());
        });
    }

    void column_sums() {
        share(p.threads, p.rows, [&](int thread, Index begin, Index end) {
            floats sum = scratch_row(thread);
            sum_rows(sum, begin, end, [](Index i) { return i; });
        });
        for (int thread = 1; thread < p.threads; ++thread) scratch_row(0) += scratch_row(thread);
        write(0, scratch_row(0));
    }

    void embedding_bag() {
        for_each_row(p.bags, [&](Index bag, floats& kept) {
            sum_rows(kept, p.offsets[bag], p.offsets[bag + 1], [&](Index i) { return p.indices[i]; });
            write(bag * p.columns, kept);
        });
    }

    // In tiles: assigning a whole transpose misses the cache on every element.
    void transpose() {
        using matrix = Eigen::Array<T, Dynamic, Dynamic, Eigen::RowMajor>;
        constexpr Index tile = Eigen::internal::packet_traits<T>::size;
        const Index bands = (p.rows + tile - 1) / tile;
        share(p.threads, p.batch * bands, [&](int, Index begin, Index end) {
            for (Index band = begin; band < end; ++band) {
                const Index image = band / bands * p.rows * p.columns;
                const Eigen::Map<const matrix> in(input(0) + image, p.rows, p.columns);
                Eigen::Map<matrix> out(output() + image, p.columns, p.rows);
                const Index row = band % bands * tile;
                const Index height = std::min(tile, p.rows - row);
                for (Index column = 0; column < p.columns; column += tile) {
                    const Index width = std::min(tile, p.columns - column);
                    if (height == tile && width == tile) {
                        Eigen::Array<T, tile, tile, Eigen::RowMajor> held = in.template block<tile, tile>(row, column);
                        held.transposeInPlace(); // in SIMD registers, at this size only
                        out.template block<tile, tile>(column, row) = held;
                    } else {
                        out.block(column, row, width, height) = in.block(row, column, height, width).transpose();
                    }
                }
            }
        });
    }

private:
    using array = Eigen::Array<T, Dynamic, 1>;
    using floats = Eigen::Map<Eigen::ArrayXf>;
    static constexpr Index padding = 32; // keeps the threads' scratch rows off each other's cache lines

    const T* input(int i) const { return static_cast<const T*>(p.inputs[i]); }
    T* output() const { return static_cast<T*>(p.output); }
    floats scratch_row(int thread) { return {scratch.col(thread).data(), p.columns}; }
    auto per_column(const float* data) const { return Eigen::Map<const Eigen::ArrayXf>(data, p.columns); }
    auto input_row(int i, Index row) const { return read(i, row * p.columns, p.columns); }

    auto read(int i, Index offset, Index count) const {
        return Eigen::Map<const array>(input(i) + offset, count).template cast<float>();
    }

    template <class Expression>
    void write(Index offset, const Expression& values) const {
        Eigen::Map<array>(output() + offset, values.size()) = values.template cast<T>();
    }

    /// Calls `body(row, kept)`, where `kept` is a row of f32 to work in.
    template <class Body>
    void for_each_row(Index count, const Body& body) {
        share(p.threads, count, [&](int thread, Index begin, Index end) {
            floats kept = scratch_row(thread);
            for (Index row = begin; row < end; ++row) body(row, kept);
        });
    }

    // Four rows to a pass, so that the running sum is loaded and stored a quarter as often.
    template <class RowAt>
    void sum_rows(floats& sum, Index i, Index end, const RowAt& row_at) const {
        const auto row = [&](Index at) { return input_row(0, row_at(at)); };
        sum.setZero();
        for (; i + 4 <= end; i += 4) sum += (row(i) + row(i + 1)) + (row(i + 2) + row(i + 3));
        for (; i < end; ++i) sum += row(i);
    }

    problem p;
    Eigen::ArrayXXf scratch;
};

template <class T>
runner prepare(const problem& p) {
    const auto bind = [&](void (workloads<T>::*run)()) -> runner {
        return [state = workloads<T>(p), run]() mutable { (state.*run)(); };
    };
    switch (p.work) {
    case workload::scaled_sum: return bind(&workloads<T>::scaled_sum);
    case workload::bias_gelu_residual: return bind(&workloads<T>::bias_gelu_residual);
    case workload::softmax: return bind(&workloads<T>::softmax);
    case workload::residual_layer_norm: return bind(&workloads<T>::residual_layer_norm);
    case workload::rms_norm: return bind(&workloads<T>::rms_norm);
    case workload::row_sums: return bind(&workloads<T>::row_sums);
    case workload::column_sums: return bind(&workloads<T>::column_sums);
    case workload::transpose:
    case workload::nchw_to_nhwc: return bind(&workloads<T>::transpose);
    case workload::matmul: return prepare_eigen_matmul(p);
    case workload::composed: return prepare_eigen_composed(p);
    case workload::embedding_bag: return bind(&workloads<T>::embedding_bag);
    }
    return {};
}

} // namespace

runner prepare_eigen(const problem& p) {
    switch (p.type) {
    case element::f32: return prepare<float>(p);
    case element::bf16: return prepare<Eigen::bfloat16>(p);
    case element::f16: return prepare<Eigen::half>(p);
    }
    return {};
}

} // namespace bench
