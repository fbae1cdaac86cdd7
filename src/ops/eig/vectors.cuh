// The eigenvectors from a Schur form A = Z T Z⁻¹. Back substitution gives the vector x of T for
// each eigenvalue λ, and then v = Z x (Golub and Van Loan, Matrix Computations, 4th edition, 2013,
// section 7.6.4). For a real matrix, the two columns of a conjugate pair hold the real and the
// imaginary part of the first one's vector.
#pragma once

#include "linalg/gpu/phase.cuh"
#include "linalg/gpu/schur.cuh"

namespace bsv {

template <class W, class Crew>
struct SchurVectors {
    using Real = RealOf<W>;
    using C = Complex<Real>;
    int n;
    Held<W> t, z;
    const C *values; // the first of a conjugate pair has the positive imaginary part

    static BSV_INLINE C as_complex(W x) { return {real(x), imag(x)}; }

    // Returns 1 for the first of a conjugate pair, −1 for the second, and otherwise 0.
    BSV_INLINE int partner_step(int j) const {
        return Scalar<W>::is_complex ? 0 : int(values[j].im > 0) - int(values[j].im < 0);
    }

    // Returns the complex number that `own` stands for, with its partner's `step` columns away.
    static BSV_INLINE C joined(const W &own, int step, int pitch) {
        if constexpr (Scalar<W>::is_complex)
            return own;
        else if (step < 0)
            return {(&own)[-pitch], -own};
        else
            return {own, step > 0 ? (&own)[pitch] : 0};
    }

    // The reverse, for a `step` that is not negative.
    static BSV_INLINE void split(C x, W &own, int step, int pitch) {
        own = make<W>(x.re, x.im);
        if (step > 0)
            (&own)[pitch] = make<W>(x.im);
    }

    // Returns entry i of eigenvector j.
    BSV_INLINE C entry(int i, int j) const { return joined(z(i, j), partner_step(j), z.pitch); }

    // Returns the last two entries of x for the pair that starts at j. The second is real.
    BSV_INLINE Pair<C, Real> pair_ending(int j) const {
        const C upper = values[j] - as_complex(t(j + 1, j + 1));
        const Real lower = real(t(j + 1, j));
        const Real scale = Scale<Real>(max(magnitude_bits(upper), magnitude_bits(lower))).factor;
        return {upper * scale, lower * scale};
    }

    // Writes the other entries of x to row j of T, before the diagonal, where no one reads T.
    BSV_INLINE void substitute(int j) const {
        const int step = partner_step(j);
        const C value = values[j];
        const Pair<C, Real> ending = step > 0 ? pair_ending(j) : Pair<C, Real>{{1, 0}, 0};
        const Real least = max(Limits<Real>::epsilon * rough_size(value), Limits<Real>::negligible);
        const auto per_pivot = [&](C pivot) {
            return inverse_or_zero(rough_size(pivot) < least ? C{least, 0} : pivot);
        };
        const auto right_side = [&](int i, int first) {
            C sum = ending.first * t(i, j);
            if (step > 0)
                sum.re = fma(real(t(i, j + 1)), ending.second, sum.re);
#pragma unroll 4
            for (int k = first; k < j; k++)
                sum = mul_add(joined(t(j, k), step > 0, 1), t(i, k), sum);
            return -sum;
        };
        for (int i = j - 1; i >= 0; i--) {
            const C last = right_side(i, i + 1), d = as_complex(t(i, i)) - value;
            if (partner_step(i) >= 0) {
                split(last * per_pivot(d), t(j, i), step, 1);
                continue;
            }
            // The rows [a b | first] and [c d | last] of a block, with the larger pivot.
            const C first = right_side(i - 1, i + 1), a = as_complex(t(i - 1, i - 1)) - value;
            const C b = as_complex(t(i - 1, i)), c = as_complex(t(i, i - 1));
            const bool swaps = rough_size(c) > rough_size(a);
            const C per_first = per_pivot(swaps ? c : a), factor = -((swaps ? a : c) * per_first);
            const C beside = swaps ? d : b, given = swaps ? last : first;
            const C lower = mul_add(factor, given, swaps ? first : last) *
                            per_pivot(mul_add(factor, beside, swaps ? b : d));
            split(lower, t(j, i), step, 1);
            i--;
            split(mul_add(-beside, lower, given) * per_first, t(j, i), step, 1);
        }
    }

    // Replaces row i of Z by that of Z X, from its end on.
    BSV_INLINE void transform_row(int i) const {
        for (int j = n - 1; j >= 0; j--) {
            const bool is_pair = partner_step(j) < 0;
            j -= is_pair;
            C sum = as_complex(z(i, j));
            if (is_pair) {
                const Pair<C, Real> ending = pair_ending(j);
                sum = mul_add(ending.first, z(i, j), as_complex(z(i, j + 1) * ending.second));
            }
#pragma unroll 4
            for (int k = 0; k < j; k++)
                sum = mul_add(joined(t(j, k), is_pair, 1), z(i, k), sum);
            split(sum, z(i, j), is_pair, z.pitch);
        }
    }

    // Gives vector j the norm 1 and its phase, by the rule for parts of the type Stored. Returns
    // whether it was within range.
    template <class Stored>
    BSV_INLINE bool normalize(int j, bsv_phase rule) const {
        const int step = partner_step(j);
        const auto given = [&](int i) { return joined(z(i, j), step > 0, z.pitch); };
        const Scale<Real> scale(
            WholeLine::reduce(0, n, Max(), [&](int i) { return magnitude_bits(given(i)); }));
        Real length2 = 0, largest2 = 0;
        WholeLine::share(0, n, [&](int i) {
            length2 += abs2(given(i) * scale.factor);
            largest2 = max(largest2, abs2(given(i) * scale.factor));
        });
        const Real threshold = largest2 * phase_threshold(rule, Stored(1));
        int pivot = -1;
        WholeLine::share(0, n, [&](int i) {
            if (abs2(given(i) * scale.factor) >= threshold && (pivot < 0 || rule == BSV_PHASE_LAST))
                pivot = i;
        });
        const Real normalizer = inverse_sqrt(length2);
        const C component = given(max(pivot, 0)) * scale.factor;
        const Polar<C> polar(component);
        const C turn = conj(polar.phase) * normalizer;
        WholeLine::share(0, n, [&](int i) {
            split(i == pivot ? C{polar.size * normalizer, 0} : given(i) * scale.factor * turn,
                  z(i, j), step, z.pitch);
        });
        return scale.finite && length2 >= 1;
    }

    // Turns Z into the eigenvectors, which it is already if `is_diagonal`. Returns whether they are
    // within range. It begins and ends with `sync`.
    template <class Stored>
    BSV_INLINE bool find(bool is_diagonal, bsv_phase rule) const {
        Crew::sync();
        Crew::each_in_turn(1, is_diagonal ? 0 : n, [&](int j) {
            if (partner_step(j) >= 0)
                substitute(j);
        });
        Crew::sync();
        Crew::each_in_turn(0, is_diagonal ? 0 : n, [&](int i) { transform_row(i); });
        Crew::sync();
        int is_lost = 0;
        Crew::each_in_turn(0, n, [&](int j) {
            if (partner_step(j) >= 0)
                is_lost |= !normalize<Stored>(j, rule);
        });
        Crew::sync();
        return !Crew::reduce(is_lost, Max());
    }
};

} // namespace bsv
