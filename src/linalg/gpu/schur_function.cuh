// A function of a general matrix from its complex Schur form, in double precision for every type
// (Higham, Functions of Matrices, 2008, chapters 6 and 11):
//
//     A = Z T Zᴴ,    f(A) = Z f(T) Zᴴ.
//
// A random E of the size of T's rounding error is carried along, and ends as an estimate of the
// error in f(T). An item is left to the CPU if that is large, if A may be singular, or if an
// eigenvalue is near the negative axis, where the root and the logarithm jump.
#pragma once

#include "base/random.h"
#include "cuda/device/crew_launch.cuh"
#include "cuda/device/source.cuh"
#include "linalg/gpu/balance.cuh"
#include "linalg/gpu/schur.cuh"

namespace bsv {

// The base of a Solver. Its functions need the crew's writes to be visible, and leave their own so.
template <class Crew>
struct SchurFunction {
    using W = Complex<double>;
    // The largest relative error of a result, and the least distance from the axis for ‖A‖ = 1.
    static constexpr double MOST_ERROR = 0x1p-30, CLEAR_DISTANCE = 0x1p-22;
    const bsv_crew_batch &batch;
    int n;
    W *scratch;
    Held<W> t, z, error, spare;

    BSV_HOST_AND_DEVICE SchurFunction(const bsv_crew_batch &batch, typename Crew::Memory &memory)
        : batch(batch), n(batch.a.matrices.rows), scratch(Schur<W, Crew>::take_scratch(n, memory)),
          t(memory.template take_matrix<W>(n, n)), z(memory.template take_matrix<W>(n, n)),
          error(memory.template take_matrix<W>(n, n)), spare(memory.template take_matrix<W>(n, n)) {
    }

    static BSV_INLINE bool takes(const bsv_crew_batch &batch, int64_t item) {
        return batch.outcomes.status[item] == BSV_PENDING;
    }

    // Calls `use` with a zero of the type in which the items are stored.
    template <class Use>
    BSV_INLINE void with_stored_type(Use use) const {
        const bsv_type type = batch.a.matrices.type;
        if (type == BSV_FLOAT32)
            use(float{});
        else if (type == BSV_FLOAT64)
            use(double{});
        else if (type == BSV_COMPLEX64)
            use(Complex<float>{});
        else
            use(W{});
    }

    BSV_INLINE bool is_real() const {
        return batch.a.matrices.type == BSV_FLOAT32 || batch.a.matrices.type == BSV_FLOAT64;
    }

    // Sets each entry of a matrix to entry(i, j).
    template <class Entry>
    BSV_INLINE void assign(Held<W> to, Entry entry) const {
        Crew::sync();
        Crew::each_entry(n, n, [&](int i, int j) { to(i, j) = entry(i, j); });
        Crew::sync();
    }

    BSV_INLINE void load(int64_t item, Held<W> to) const {
        with_stored_type([&](auto zero) {
            const Source<decltype(zero)> a(batch.a, item);
            assign(to, [&](int i, int j) { return convert<W>(a(i, j)); });
        });
    }

    // Stores the X in `t` if the item `is_taken`. Returns whether X is within the range of its
    // type.
    BSV_INLINE bool store(int64_t item, bool is_taken) const {
        int is_finite = true;
        with_stored_type([&](auto zero) {
            using T = decltype(zero);
            const Stored<T> x = matrix_of<T>(result_of(batch, 0, n, n), item);
            Crew::each_entry(is_taken ? n : 0, n, [&](int i, int j) {
                is_finite &= Scale<RealOf<T>>(magnitude_bits(x(i, j) = convert<T>(t(i, j)))).finite;
            });
        });
        return Crew::reduce(is_finite, Min());
    }

    // Returns ‖T⁻¹‖, for which it overwrites the spare matrix.
    BSV_INLINE double inverse_norm() const {
        double sum = 0;
        Crew::each_in_turn(0, n, [&](int j) {
            for (int i = j; i >= 0; i--) {
                const W known = WholeLine::reduce(i + 1, j + 1, Sum(),
                                                  [&](int k) { return t(i, k) * spare(k, j); });
                sum += abs2(spare(i, j) = (identity<W>(i, j) - known) * reciprocal(t(i, i)));
            }
        });
        return sqrt(Crew::reduce(sum, Sum()));
    }

    // Replaces the A in `t`, whose largest entry must be near 1, by T, and sets Z and E. Returns
    // whether the item is clear of the doubts above.
    BSV_INLINE bool decompose() const {
        assign(z, [](int i, int j) { return identity<W>(i, j); });
        Balance<W, Crew>{n, t, z, true}.permute();
        const bool has_converged = Schur<W, Crew>{n, t, z, true, scratch}.decompose();
        const double norm = frobenius_norm<Crew>(n, n, t), rounding = 4 * DBL_EPSILON * norm / n;
        assign(error, [&](int i, int j) {
            return W{bsv_random_uniform(i, j), bsv_random_uniform(i, n + j)} * rounding;
        });
        const double condition = norm * inverse_norm();
        const int is_near_axis = reduce_range<Crew>(0, n, Max(), [&](int i) {
            return int(t(i, i).re <= 0 && fabs(t(i, i).im) <= CLEAR_DISTANCE * norm);
        });
        Crew::sync();
        return has_converged && !is_near_axis && condition * batch.uncertainty < 0x1p-5 &&
               condition * DBL_EPSILON < 16 * MOST_ERROR;
    }

    // If `is_active`, replaces T by its root U, and E by the F with U F + F U = E. Both are found
    // one diagonal after the other (Björck and Hammarling, Linear Algebra Appl. 52, 1983).
    BSV_INLINE void take_root(bool is_active) const {
        const int size = is_active ? n : 0;
        const auto product = [](int first, int last, auto left, int i, auto right, int j) {
            return WholeLine::reduce(first, last, Sum(),
                                     [&](int k) { return left(i, k) * right(k, j); });
        };
        const auto divided = [&](W x, int i, int j) { return x * reciprocal(t(i, i) + t(j, j)); };
        Crew::each_in_turn(0, size, [&](int i) { t(i, i) = square_root(t(i, i)); });
        for (int offset = 1; offset < n; offset++) {
            Crew::sync();
            Crew::each_in_turn(offset, size, [&](int j) {
                const int i = j - offset;
                t(i, j) = divided(t(i, j) - product(i + 1, j, t, i, t, j), i, j);
            });
        }
        for (int offset = 1 - n; offset < n; offset++) {
            Crew::sync();
            Crew::each_in_turn(max(offset, 0), size + min(offset, 0), [&](int j) {
                const int i = j - offset;
                const W known = product(i + 1, n, t, i, error, j) + product(0, j, error, i, t, j);
                error(i, j) = divided(error(i, j) - known, i, j);
            });
        }
        Crew::sync();
    }

    // Replaces f(T) by f(A). Returns whether an error of the norm `estimate` is small beside it.
    BSV_INLINE bool restore(double estimate) const {
        const bool is_accurate = estimate <= MOST_ERROR * frobenius_norm<Crew>(n, n, t);
        multiply<Crew>(n, n, n, z, t, [&](int i, int j, W sum) { spare(i, j) = sum; });
        Crew::sync();
        multiply<Crew>(n, n, n, spare, adjoint_of(z), [&](int i, int j, W sum) {
            t(i, j) = {sum.re, is_real() ? 0 : sum.im};
        });
        Crew::sync();
        return is_accurate;
    }
};

// Does what a bsv_crew_launcher does, for a Solver with that base.
template <template <class, class> class Solver>
cudaError_t launch_schur_function(const bsv_crew_batch &batch, bsv_crew_needs *needs,
                                  cudaStream_t stream) {
    const int threads = std::min(whole_warps(2 * batch.a.matrices.rows), MOST_BLOCK_THREADS);
    return launch_first_try<Solver, Complex<double>, GroupCrew<4, 4>, GroupCrew<8, 8>,
                            GroupCrew<16, 16>>(batch, needs, threads, stream);
}

} // namespace bsv
