// The exponential of a crew's matrix, by scaling and squaring as in linalg/wide/exponential.h,
// which also says why each square is held as Y + D:
//
//     exp A = T(A / 2^s)^(2^s).
//
// T is the Taylor polynomial of degree 8, which takes three products (Bader, Blanes and Casas,
// Mathematics 7, 2019):
//
//     B₄ = B² (x₁ B + x₂ B²),    T(B) = I + B + y₂ B² + (x₃ B² + B₄) (x₄ I + x₅ B + x₆ B² + x₇ B₄).
//
// Its truncation error depends only on ‖B²‖^½, which may be far below ‖B‖ (Al-Mohy and Higham, SIAM
// J. Matrix Anal. Appl. 31, 2009). So s is chosen from ‖A‖, and lowered once B² is known.
#pragma once

#include "cuda/device/crew.cuh"
#include "cuda/device/grading.cuh"

namespace bsv {

template <class W, class Crew>
struct Exponential {
    using Real = RealOf<W>;
    static constexpr double ROOT = 13.304134695650071, X3 = 2.0 / 3; // the root is √177
    static constexpr double X1 = X3 * (1 + ROOT) / 88, X2 = X1 / 4;
    static constexpr double X4 = (29 * ROOT - 271) / (315 * X3), X5 = 11 * (ROOT - 1) / (1260 * X3);
    static constexpr double X6 = 11 * (ROOT - 9) / (5040 * X3), X7 = (89 - ROOT) / (5040 * X3 * X3);
    static constexpr double Y2 = (857 - 58 * ROOT) / 630;
    // The largest ‖B‖₁ with a backward error below eps / 2.
    static constexpr double REACH = IS_DOUBLE<Real> ? 0.0499 : 0.58;

    int n;
    Held<W> a, spare, x;    // A is destroyed
    bool *ones, *next_ones; // the diagonal of D

    // Returns the number of squarings for that ‖A‖₁.
    static BSV_INLINE int squarings_for(Real norm) {
        return max(exponent_of(norm * Real(1 / REACH)) - Limits<Real>::bias + 1, 0);
    }

    // Returns how many of the `squarings` are not needed with that ‖B²‖² in the Frobenius norm.
    // More than two would let the terms of T cancel too much.
    static BSV_INLINE int spared_of(int squarings, Real squares) {
        constexpr Real LIMIT = Real(REACH * REACH * REACH * REACH);
        return min(squarings, int(16 * squares <= LIMIT) + int(256 * squares <= LIMIT));
    }

    // Replaces A by T(B) − I, and returns the squarings that it has spared. The first matrix holds
    // M = B + B² / 4 on the way.
    BSV_INLINE int evaluate_polynomial(int squarings) const {
        const Held<W> square = spare, fourth = x;
        const Real first_scale = Scale<Real>::from_exponent(Limits<Real>::bias - squarings);
        Real squares = 0;
        multiply<Crew>(n, n, n, a, a, [&](int i, int j, W sum) {
            const W entry = sum * (first_scale * first_scale);
            square(i, j) = entry;
            squares += abs2(entry);
        });
        // Crews that share a warp would seldom all spare a squaring.
        constexpr bool IS_ALONE = Crew::ROW_LANES * Crew::COLUMN_LANES == WARP;
        const int spared = IS_ALONE ? spared_of(squarings, Crew::reduce(squares, Sum())) : 0;
        const Real scale = first_scale * Real(1 << spared), lift = Real(1 << 2 * spared); // of B²
        Crew::sync();
        Crew::each_entry(n, n, [&](int i, int j) {
            a(i, j) = mul_add(square(i, j), lift * Real(X2 / X1), a(i, j) * scale);
        });
        Crew::sync();
        multiply<Crew>(n, n, n, square, a,
                       [&](int i, int j, W sum) { fourth(i, j) = sum * (lift * Real(X1)); });
        Crew::sync();
        Crew::each_entry(n, n, [&](int i, int j) {
            const W m = a(i, j), b2 = square(i, j) * lift, b4 = fourth(i, j);
            a(i, j) = mul_add(b2, Real(Y2 - X2 / X1), m);
            square(i, j) = mul_add(b2, Real(X3), b4);
            fourth(i, j) = mul_add(m, Real(X5),
                                   mul_add(b2, Real(X6 - X5 * X2 / X1),
                                           mul_add(b4, Real(X7), make<W>(i == j ? Real(X4) : 0))));
        });
        Crew::sync();
        multiply<Crew>(n, n, n, square, fourth,
                       [&](int i, int j, W sum) { a(i, j) = a(i, j) + sum; });
        return spared;
    }

    // Writes the square of Y + D to `next` and `next_ones`, and returns this thread's share of its
    // squared norm. A 1 whose entry has decayed moves into Y.
    BSV_INLINE Real square_once(Held<W> y, Held<W> next) const {
        Real norm2 = 0;
        multiply<Crew>(n, n, n, y, y, [&](int i, int j, W sum) {
            W entry = mul_add(y(i, j), Real(int(ones[i]) + int(ones[j])), sum);
            const W whole = i == j && ones[i] ? entry + make<W>(1) : entry;
            if (i == j) {
                next_ones[i] = ones[i] && abs2(whole) >= Real(0.25);
                entry = next_ones[i] ? entry : whole;
            }
            next(i, j) = entry;
            norm2 += abs2(whole);
        });
        return norm2;
    }

    // Sets X = exp A, and returns the factor by which rounding errors may have grown. A squaring
    // doubles them, and does more where ‖X‖² exceeds √n ‖X²‖, as it cannot for a normal matrix. The
    // factor is not finite if a norm has left the range of the type. It begins and ends with
    // `sync`.
    BSV_INLINE Real compute(int squarings) {
        Crew::sync();
        const int spared = evaluate_polynomial(squarings);
        squarings -= spared;
        Crew::each(0, n, [&](int i) { ones[i] = true; });
        Crew::sync();
        Held<W> y = a, next = spare;
        Real growth = Real(1 << spared), norm2 = 0;
        for (int step = 0; Crew::any(step < squarings); step++) {
            const Real next_norm2 =
                Crew::reduce(step < squarings ? square_once(y, next) : 0, Sum());
            Crew::sync();
            if (step >= squarings)
                continue;
            const Real excess = norm2 * inverse_sqrt(next_norm2 * Real(n));
            growth *= 2 * worse(excess, Real(1));
            norm2 = next_norm2;
            exchange_values(y, next);
            exchange_values(ones, next_ones);
        }
        Crew::each_entry(n, n, [&](int i, int j) {
            x(i, j) = i == j && ones[i] ? y(i, j) + make<W>(1) : y(i, j);
        });
        Crew::sync();
        return growth;
    }
};

} // namespace bsv
