// eig on the GPU. A crew balances an item, finds its Schur form and its eigenvectors,
// stores them in order, and checks them. docs/functions.md gives the residual and `rcond`.
//
// It computes in the type W. In single precision, it leaves an item to the retry in double if it is
// graded and has a small eigenvalue, or if its vectors are ill-conditioned.

#pragma once

#include "cuda/device/crew_launch.cuh"
#include "linalg/gpu/balance.cuh"
#include "linalg/gpu/crew_inverse.cuh"
#include "ops/eig/op.h"
#include "ops/eig/vectors.cuh"

namespace bsv {

template <class T, class W, class Crew>
struct EigSolver : TakesAll {
    using Real = RealOf<W>;
    using C = Complex<Real>;
    using StoredNumber = Complex<RealOf<T>>;
    const bsv_crew_batch &batch;
    Crew crew;
    int n;
    C *values; // of the scaled matrix
    W *scratch;
    Held<W> t, z;

    BSV_HOST_AND_DEVICE EigSolver(const bsv_crew_batch &batch, Crew crew,
                                  typename Crew::Memory &memory)
        : batch(batch), crew(crew), n(batch.a.matrices.rows), values(memory.template take<C>(n)),
          scratch(Schur<W, Crew>::take_scratch(n, memory)), t(memory.template take_matrix<W>(n, n)),
          z(memory.template take_matrix<W>(n, batch.options.values_only ? 0 : n)) {}

    BSV_INLINE bool has_vectors() const { return !batch.options.values_only; }
    BSV_INLINE SchurVectors<W, Crew> vectors() const { return {n, t, z, values}; }

    // Whether a matrix of that scale leaves room for the sums of its entries.
    static BSV_INLINE bool is_within_range(Scale<Real> scale) {
        const int top = top_exponent(scale.factor);
        return scale.finite && top < 2 * Limits<Real>::bias - 16;
    }

    // Multiplies T by `factor`, or clears it for a factor of 0, which spares a lost item's warp the
    // iteration.
    BSV_INLINE void rescale(Real factor) const {
        Crew::sync();
        Crew::each_entry(n, n,
                         [&](int i, int j) { t(i, j) = factor > 0 ? t(i, j) * factor : W{}; });
        Crew::sync();
    }

    // Returns the least size of a row and its column together that is not zero. Beside the
    // diagonal, only the entries within [first, last) count, as no others affect the eigenvalues.
    BSV_INLINE Real least_line(int first, int last) const {
        Real least = INFINITY;
        Crew::each_line(0, n, [&](auto line) {
            const int i = line.index;
            const Real size =
                max(rough_size(t(i, i)),
                    line.reduce(first, i >= first && i < last ? last : first, Max(), [&](int k) {
                        return max(rough_size(t(i, k)), rough_size(t(k, i)));
                    }));
            least = size > 0 ? min(least, size) : least;
        });
        return Crew::reduce(least, Min());
    }

    BSV_INLINE void read_values(bool is_hermitian) const {
        Crew::each_in_turn(0, n, [&](int j) {
            C value = {real(t(j, j)), is_hermitian ? 0 : imag(t(j, j))};
            if constexpr (!Scalar<W>::is_complex) {
                const bool is_first = j + 1 < n && t(j + 1, j) != 0;
                if (!is_hermitian && (is_first || (j > 0 && t(j, j - 1) != 0))) {
                    const TwoRows<W> block(t, is_first ? j : j - 1);
                    const Real im = sqrt(-block.discriminant());
                    value = {(block.a + block.d) / 2, is_first ? im : -im};
                }
            }
            values[j] = value;
        });
        Crew::sync();
    }

    // Whether a value may have lost digits that the matrix determines: see core/retry_limits.h. In
    // double precision the CPU would do better only for a Hermitian matrix, or at the ends of the
    // range of numbers. `least` is from least_line before the matrix was scaled.
    BSV_INLINE bool may_have_lost_a_value(bool is_hermitian, Real least) const {
        constexpr bool is_double = IS_DOUBLE<Real>;
        const int bits = bsv_graded_bits(is_double);
        const int graded = is_hermitian ? bits / 2 : (is_double ? 100 : bits);
        const Real small =
            is_hermitian || !is_double ? Real(bsv_small_value(is_double)) : Real(0x1p-100);
        const int has_small = reduce_range<Crew>(
            0, n, Max(), [&](int j) { return int(rough_size(values[j]) < small); });
        return has_small && exponent_of(least) < Limits<Real>::bias - graded;
    }

    // Whether the stored value `left` comes before `right`, where `is_earlier` breaks a tie.
    BSV_INLINE bool precedes(StoredNumber left, StoredNumber right, bool is_earlier) const {
        if (batch.options.sort == BSV_SORT_MAGNITUDE) {
            const double sizes[] = {magnitude(left), magnitude(right)};
            if (sizes[0] != sizes[1])
                return sizes[0] > sizes[1];
        }
        const auto height = [](StoredNumber x) {
            return Scalar<W>::is_complex ? x.im : fabs(x.im);
        };
        if (left.re != right.re)
            return left.re > right.re;
        return height(left) != height(right) ? height(left) > height(right) : is_earlier;
    }

    // Stores the pairs in their order. Returns whether the values are finite.
    BSV_INLINE bool store(int64_t item, Scale<Real> scale) const {
        const auto rounded = [&](int j) {
            return convert<StoredNumber>(values[j] * scale.inverse) + StoredNumber{};
        };
        int bits = 0;
        Crew::each_in_turn(0, n, [&](int j) {
            const StoredNumber own = rounded(j);
            int place = 0;
#pragma unroll 2
            for (int k = 0; k < n; k++)
                place += precedes(rounded(k), own, k < j);
            bits = max(bits, magnitude_bits(own));
            place = min(place, n - 1); // NaN has no order
            static_cast<StoredNumber *>(batch.results[BSV_EIG_VALUES])[item * n + place] = own;
            if (!has_vectors())
                return;
            const auto stored = item_of<StoredNumber>(batch.results[BSV_EIG_VECTORS], item, n, n,
                                                      batch.options.column_major);
            const int step = vectors().partner_step(j);
            WholeLine::share(0, n, [&](int i) {
                stored(i, place) = convert<StoredNumber>(vectors().joined(z(i, j), step, z.pitch));
            });
        });
        return Scale<RealOf<T>>(Crew::reduce(bits, Max())).finite;
    }

    // The given A is loaded again, and times `scale` is the matrix that the values times
    // `per_value` belong to.
    BSV_INLINE double residual_of(int64_t item, Real scale, Real per_value) const {
        crew.template load<T>(batch.a.matrices, item, t);
        rescale(scale);
        const Real norm = max(frobenius_norm<Crew>(n, n, t), Real(1));
        const auto value = [&](int j) { return values[j] * per_value; };
        C first = {}, second = {};
        Real misfit2 = 0, length_error = 0;
        Crew::each_in_turn(0, n, [&](int j) {
            const W diagonal =
                WholeLine::reduce(0, n, Sum(), [&](int k) { return t(j, k) * t(k, j); });
            first = first + (vectors().as_complex(t(j, j)) - value(j));
            second = second + (vectors().as_complex(diagonal) - value(j) * value(j));
        });
        Crew::each_line(0, has_vectors() ? n : 0, [&](auto column) {
            const int j = column.index, step = vectors().partner_step(j);
            const C squares = column.reduce(0, step < 0 ? 0 : n, Sum(), [&](int i) {
                const C entry = vectors().joined(z(i, j), step > 0, z.pitch);
                C rest = -(entry * value(j));
#pragma unroll 2
                for (int k = 0; k < n; k++)
                    rest = mul_add(vectors().joined(z(k, j), step > 0, z.pitch), t(i, k), rest);
                return C{abs2(rest), abs2(entry)};
            });
            if (column.leads() && step >= 0) { // the second of a pair has the first one's errors
                misfit2 = worse(misfit2, squares.re);
                length_error = worse(length_error, fabs(squares.im - 1) / 2);
            }
        });
        const Real of_traces = worse(sqrt(abs2(Crew::reduce(first, Sum())) / Real(n)) / norm,
                                     sqrt(abs2(Crew::reduce(second, Sum()))) / (2 * norm * norm));
        return worse(of_traces, Crew::reduce(worse(sqrt(misfit2) / norm, length_error), Worst()));
    }

    // Returns 1 / (‖V‖₁ ‖V⁻¹‖₁), and destroys the vectors. Two rows r and s of the inverse of a
    // real Z stand for the rows (r ∓ i s) / 2 of V⁻¹.
    BSV_INLINE Real rcond_of() const {
        const Real norm =
            one_norm<Crew>(n, [&](int i, int j) { return modulus(vectors().entry(i, j)); });
        invert_up_to_order<Crew>(n, z, scratch);
        const Real condition =
            norm * one_norm<Crew>(n, [&](int i, int j) {
                const int step = vectors().partner_step(i);
                return modulus(vectors().joined(z(i, j), step, 1)) * Real(step ? 0.5 : 1);
            });
        return isfinite(condition) ? 1 / condition : 0;
    }

    // Stores and checks the pairs of A times `scale`. `given` is the scale of A itself.
    BSV_INLINE Verdict finish(int64_t item, Scale<Real> given, Scale<Real> scale, bool is_hermitian,
                              bool is_sound) const {
        if (has_vectors())
            is_sound &= vectors().template find<RealOf<T>>(is_hermitian, batch.options.phase);
        is_sound &= store(item, scale);

        Verdict verdict;
        if (batch.outcomes.residual)
            verdict.residual = residual_of(item, given.factor, scale.inverse * given.factor);
        if (batch.outcomes.rcond) {
            const Real rcond = rcond_of();
            is_sound &= IS_DOUBLE<Real> || rcond * Real(n) > Real(bsv_small_value(false));
            if (Crew::member() == 0)
                static_cast<RealOf<T> *>(batch.outcomes.rcond)[item] = RealOf<T>(rcond);
        }
        verdict.status = given.finite ? (is_sound ? BSV_OK : BSV_INACCURATE) : BSV_NONFINITE;
        return verdict;
    }

    BSV_INLINE Verdict solve(int64_t item) const {
        crew.template load<T>(batch.a.matrices, item, t);
        const Scale<Real> given = scale_of<Crew>(n, n, t);
        const bool is_hermitian = equals_its_adjoint<Crew>(n, t, 1);
        Crew::each_entry(has_vectors() ? n : 0, n,
                         [&](int i, int j) { z(i, j) = identity<W>(i, j); });
        Crew::sync();
        Balance<W, Crew> balance = {n, t, z, has_vectors()};
        balance.permute();
        bool is_sound = balance.scale(is_within_range(given)) && is_within_range(given);
        const Scale<Real> scale = scale_of<Crew>(n, n, t);
        const Real least = least_line(balance.first, balance.last);
        is_sound &= scale.finite;
        rescale(is_sound ? scale.factor : 0);
        is_sound &= Schur<W, Crew>{n, t, z, has_vectors(), scratch}.decompose();
        read_values(is_hermitian);
        is_sound &= !may_have_lost_a_value(is_hermitian, least * scale.factor);
        return finish(item, given, scale, is_hermitian, is_sound);
    }
};

} // namespace bsv
