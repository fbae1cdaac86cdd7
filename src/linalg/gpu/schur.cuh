// The Schur form of a general matrix, by reduction to Hessenberg form and the QR iteration with
// implicit shifts (Francis, Comput. J. 4, 1961; Golub and Van Loan, Matrix Computations, 4th
// edition, 2013, sections 7.4 and 7.5):
//
//     T ← Qᴴ T Q,    Z ← Z Q.
//
// A complex T ends as triangular. A real one takes two shifts at a time, and keeps a block of two
// rows for each conjugate pair. T must be scaled to a largest entry near 1.
#pragma once

#include "linalg/gpu/crew_qr.cuh"

// Offsets within one crew's memory are 32-bit, which saves registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace bsv {

// Returns the principal square root, for a number whose square need not be within range.
template <class Real>
BSV_INLINE Complex<Real> square_root(Complex<Real> x) {
    const Scale<Real> scale(magnitude_bits(x));
    const Real larger2 = (modulus(x * scale.factor) * scale.inverse + fabs(x.re)) / 2;
    if (larger2 < Limits<Real>::least_normal)
        return {};
    const Real normalizer = inverse_sqrt(larger2);
    const Real larger = larger2 * normalizer, smaller = x.im * normalizer / 2;
    return x.re >= 0 ? Complex<Real>{larger, smaller}
                     : Complex<Real>{fabs(smaller), copysign(larger, x.im)};
}

// Returns 1 / x, or 0 if the square of x underflows.
template <class W>
BSV_INLINE W inverse_or_zero(W x) {
    return abs2(x) < Limits<RealOf<W>>::least_normal ? W{} : conj(x) * inverse(abs2(x));
}

// The block [a b; c d] of a matrix, from row k on.
template <class W>
struct TwoRows {
    using Real = RealOf<W>;
    W a, b, c, d;

    BSV_INLINE TwoRows(Held<W> t, int k)
        : a(t(k, k)), b(t(k, k + 1)), c(t(k + 1, k)), d(t(k + 1, k + 1)) {}

    // The eigenvalues are d + half_gap ± √discriminant.
    BSV_INLINE W half_gap() const { return (a - d) * Real(0.5); }
    BSV_INLINE W discriminant() const { return mul_add(half_gap(), half_gap(), b * c); }

    BSV_INLINE bool has_conjugate_pair() const {
        return !Scalar<W>::is_complex && real(discriminant()) < 0;
    }

    // Otherwise, returns the z for which the eigenvalues are a + b c / z and d − b c / z. The first
    // has the eigenvector (z, c).
    BSV_INLINE W separation() const {
        W root;
        if constexpr (Scalar<W>::is_complex)
            root = square_root(discriminant());
        else
            root = sqrt(discriminant());
        return dot_add(half_gap(), root, Real(0)) < 0 ? half_gap() - root : half_gap() + root;
    }

    // Whether c may be set to 0. The second test keeps the digits of a small eigenvalue (Ahues and
    // Tisseur, LAPACK Working Note 122, 1997). NaN counts as negligible, so that it ends the
    // search.
    BSV_INLINE bool has_split() const {
        constexpr Real EPSILON = Limits<Real>::epsilon;
        const Real below = rough_size(c), size = rough_size(d);
        return !(below > Limits<Real>::negligible) ||
               (below <= EPSILON * (rough_size(a) + size) &&
                below * rough_size(b) <= EPSILON * size * fma(EPSILON, size, rough_size(a - d)));
    }
};

// The reflection I − τ v vᴴ of ORDER neighbouring rows, where v = (1, tail).
template <class W>
struct ShortReflector {
    using Real = RealOf<W>;
    static constexpr int ORDER = Scalar<W>::is_complex ? 2 : 3;
    W tail[ORDER - 1];
    Real tau;

    // It takes x to a multiple of e₀, and writes the new x₀ to `image`.
    BSV_INLINE ShortReflector(const W (&x)[ORDER], W &image) {
        const Polar<W> first(x[0]);
        Real norm2 = abs2(x[0]) < Limits<Real>::least_normal ? 0 : abs2(x[0]);
#pragma unroll
        for (int i = 1; i < ORDER; i++)
            norm2 = dot_add(x[i], x[i], norm2);
        const bool is_identity = norm2 < abs2(Limits<Real>::negligible) / 4;
        const Real normalizer = inverse_sqrt(is_identity ? 1 : norm2), norm = norm2 * normalizer;
        const W per_head = conj(first.phase) * (is_identity ? 0 : inverse(first.size + norm));
#pragma unroll
        for (int i = 1; i < ORDER; i++)
            tail[i - 1] = x[i] * per_head;
        tau = is_identity ? 0 : fma(first.size, normalizer, Real(1));
        image = is_identity ? x[0] : first.phase * -norm;
    }

    // Reflects a part of a column, or of a row if ON_RIGHT.
    template <bool ON_RIGHT>
    BSV_INLINE void apply(W (&x)[ORDER]) const {
        W along = x[0];
#pragma unroll
        for (int i = 1; i < ORDER; i++)
            along = mul_add(ON_RIGHT ? tail[i - 1] : conj(tail[i - 1]), x[i], along);
        along = along * -tau;
        x[0] = x[0] + along;
#pragma unroll
        for (int i = 1; i < ORDER; i++)
            x[i] = mul_add(ON_RIGHT ? conj(tail[i - 1]) : tail[i - 1], along, x[i]);
    }

    // The same for entries in memory that are `step` apart. A third counts only if `has_third`.
    template <bool ON_RIGHT>
    BSV_INLINE void apply(W *entries, int step, bool has_third) const {
        W x[ORDER];
#pragma unroll
        for (int i = 0; i < ORDER; i++)
            x[i] = i < 2 || has_third ? entries[i * step] : W{};
        apply<ON_RIGHT>(x);
#pragma unroll
        for (int i = 0; i < ORDER; i++)
            if (i < 2 || has_third)
                entries[i * step] = x[i];
    }
};

template <class W, class Crew>
struct Schur {
    using Real = RealOf<W>;
    static constexpr int ORDER = ShortReflector<W>::ORDER;
    // Whether Z takes all the reflections of an iteration in one pass, as that was measured to pay.
    static constexpr bool DEFERS = Scalar<W>::is_complex ? IS_BLOCK<Crew> : !Crew::IS_TINY;
    int n;
    Held<W> t, z;
    bool has_z; // without Z, only the blocks on the diagonal of T are found
    W *scratch;

    // Lays out the scratch, which has room for n numbers at least.
    static BSV_HOST_AND_DEVICE W *take_scratch(int n, typename Crew::Memory &memory) {
        return reinterpret_cast<W *>(
            memory.template take<std::conditional_t<DEFERS, ShortReflector<W>, W>>(n));
    }
    BSV_INLINE ShortReflector<W> &deferred(int k) const {
        return reinterpret_cast<ShortReflector<W> *>(scratch)[k];
    }

    BSV_INLINE void reduce_to_hessenberg() const {
        W *u = scratch;
        for (int k = 0; k + 2 < n; k++) {
            const Reflector<W> p(t(k + 1, k), reduce_range<Crew>(k + 2, n, Sum(), [&](int i) {
                                     return abs2(t(i, k));
                                 }));
            Crew::sync();
            Crew::each(k + 1, n, [&](int i) {
                u[i] = i == k + 1 ? p.head : t(i, k);
                t(i, k) = i == k + 1 ? p.image : W{};
            });
            Crew::sync();
            reflect_columns<Crew>([&](int i) { return u[i]; }, p.weight, k + 1, n, t, k + 1, n);
            Crew::sync();
            reflect_columns<Crew>(
                [&](int j) { return conj(u[j]); }, p.weight, k + 1, n,
                [&](int j, int i) -> W & { return (i < n ? &t(i, 0) : &z(i - n, 0))[j * t.pitch]; },
                0, has_z ? 2 * n : n);
            Crew::sync();
        }
    }

    // Clears the negligible entries below the diagonal, and lowers `last` past the blocks that are
    // finished. Returns the first row of the block that ends there.
    BSV_INLINE int deflate(int &last) const {
        Crew::each(1, last + 1, [&](int k) {
            if (TwoRows<W>(t, k - 1).has_split())
                t(k, k - 1) = W{};
        });
        Crew::sync();
        const auto starts_block = [&](int k) { return k == 0 || rough_size(t(k, k - 1)) == 0; };
        while (last > 0) {
            if (starts_block(last))
                last--;
            else if (!Scalar<W>::is_complex && starts_block(last - 1) &&
                     TwoRows<W>(t, last - 1).has_conjugate_pair())
                last -= 2;
            else
                break;
        }
        return reduce_range<Crew>(1, last, Max(), [&](int k) { return starts_block(k) ? k : 0; });
    }

    // Sets `x` to the first column of the shifted block, whose last two rows are `bottom`. The
    // shifts are the eigenvalues there, unless the iteration `has_stalled`. If they are real or the
    // matrix is complex, that is the one `nearer` to the last entry.
    BSV_INLINE void start_bulge(int first, TwoRows<W> bottom, W nearer, bool has_stalled,
                                W (&x)[ORDER]) const {
        W centre = nearer;
        [[maybe_unused]] Real spread2 = 0; // the shifts of a real matrix are centre ± i·spread
        if (has_stalled) {
            centre = bottom.d + make<W>(Real(0.75) * rough_size(bottom.c));
            spread2 = Real(0.4375) * abs2(bottom.c);
        } else if (bottom.has_conjugate_pair()) {
            centre = bottom.d + bottom.half_gap();
            spread2 = -real(bottom.discriminant());
        }
        const TwoRows<W> top(t, first);
        if constexpr (Scalar<W>::is_complex) {
            x[0] = top.a - centre;
            x[1] = top.c;
        } else {
            const W shifted = top.a - centre;
            x[0] = fma(shifted, shifted, fma(top.b, top.c, spread2));
            x[1] = top.c * (shifted + (top.d - centre));
            x[2] = top.c * t(first + 2, first + 1);
            const Scale<Real> scale(
                max(magnitude_bits(x[0]), max(magnitude_bits(x[1]), magnitude_bits(x[2]))));
#pragma unroll
            for (W &entry : x)
                entry *= scale.factor;
        }
    }

    // Starts with the reflection of `x`, and chases the bulge that this makes down the rows from
    // `first` to `last`.
    BSV_INLINE void chase(int first, int last, W (&x)[ORDER]) const {
        const int top = has_z ? 0 : first, right = has_z ? n : last + 1;
        for (int k = first; Crew::any(k < last); k++) {
            const bool is_active = k < last, has_third = k + 2 <= last;
            const bool clears = is_active && k > first;
#pragma unroll
            for (int i = 0; i < ORDER; i++)
                if (clears)
                    x[i] = i < 2 || has_third ? t(k + i, k - 1) : W{};
            W image;
            const ShortReflector<W> p(x, image);
            Crew::each(k, is_active ? right : 0,
                       [&](int j) { p.template apply<false>(&t(k, j), 1, has_third); });
            if (DEFERS && is_active && Crew::member() == 0)
                deferred(k) = p;
            Crew::each(0, !DEFERS && is_active && has_z ? n : 0,
                       [&](int i) { p.template apply<true>(&z(i, k), z.pitch, has_third); });
            Crew::sync();
            Crew::each(top, is_active ? min(k + ORDER, last) + 1 : 0,
                       [&](int i) { p.template apply<true>(&t(i, k), t.pitch, has_third); });
#pragma unroll
            for (int i = 0; i < ORDER; i++)
                if (clears && Crew::member() == 0 && (i < 2 || has_third))
                    t(k + i, k - 1) = i == 0 ? image : W{};
            Crew::sync();
        }
    }

    // Applies the deferred reflections to row i of Z, with several loads under way at once.
    BSV_INLINE void catch_up(int i, int first, int last) const {
        constexpr int AHEAD = 4;
        const auto given = [&](int j) { return j <= last ? z(i, j) : W{}; };
        W x[ORDER] = {given(first), given(first + 1)};
#pragma unroll 1
        for (int k = first; k < last; k += AHEAD) {
            W coming[AHEAD];
#pragma unroll
            for (int step = 0; step < AHEAD; step++)
                coming[step] = given(k + step + ORDER - 1);
#pragma unroll
            for (int step = 0; step < AHEAD; step++)
                if (k + step < last) {
                    x[ORDER - 1] = coming[step];
                    deferred(k + step).template apply<true>(x);
                    z(i, k + step) = x[0];
#pragma unroll
                    for (int j = 1; j < ORDER; j++)
                        x[j - 1] = x[j];
                }
        }
        z(i, last) = x[0];
    }

    // Does one iteration on the block from `first` to `last`, if that has several rows. One of two
    // rows is finished by it.
    BSV_INLINE void iterate(int first, int last, bool has_stalled) const {
        W x[ORDER] = {}, upper = {}, lower = {};
        if (last > first) {
            const TwoRows<W> bottom(t, last - 1);
            x[0] = bottom.has_conjugate_pair() ? W{} : bottom.separation();
            x[1] = bottom.c;
            const W change = bottom.b * bottom.c * inverse_or_zero(x[0]);
            upper = bottom.a + change;
            lower = bottom.d - change;
            if (last > first + 1)
                start_bulge(first, bottom, lower, has_stalled, x);
        }
        Crew::sync();
        chase(first, last, x);
        if (DEFERS && has_z && last > first)
            Crew::each_in_turn(0, n, [&](int i) { catch_up(i, first, last); });
        if (last == first + 1 && Crew::member() == 0) {
            t(first, first) = upper;
            t(last, first) = W{};
            t(last, last) = lower;
        }
        Crew::sync();
    }

    // Returns whether the iteration has converged. It needs the crew's writes to be visible, and
    // leaves its own so.
    BSV_INLINE bool decompose() const {
        enum { PATIENCE = 10, MOST_ITERATIONS = 8 * PATIENCE }; // for one eigenvalue
        reduce_to_hessenberg();
        for (int last = n - 1, iterations = 0;; iterations++) {
            const int before = last, first = deflate(last);
            iterations = last < before ? 0 : iterations;
            const bool is_active = last > 0 && iterations < MOST_ITERATIONS;
            if (!Crew::any(is_active))
                return last <= 0;
            iterate(first, is_active ? last : first, iterations % PATIENCE == PATIENCE - 1);
        }
    }
};

} // namespace bsv
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
