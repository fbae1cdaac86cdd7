// The exponential of a crew's matrix, by scaling and squaring as in linalg/wide/exponential.h,
// which also says why each square is held as Y + D:
//
//     exp A = T(A / 2^s)^(2^s).
//
// T is the Taylor polynomial of degree 8, which takes three products (Bader, Blanes and Casas,
// Mathematics 7, 2019):
//
//     B₄ = B² (x₁ B + x₂ B²),    T(B) = I + B + y₂ B² + (x₃ B² + B₄) (x₄ I + x₅ B + x₆ B² + x₇ B₄).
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

    // Replaces A by T(B) − I. The first matrix holds M = B + B² / 4 on the way.
    BSV_INLINE void evaluate_polynomial(Real scale) const {
        const Held<W> square = spare, fourth = x;
        multiply<Crew>(n, n, n, a, a,
                       [&](int i, int j, W sum) { square(i, j) = sum * (scale * scale); });
        Crew::sync();
        Crew::each_entry(n, n, [&](int i, int j) {
            a(i, j) = mul_add(square(i, j), Real(X2 / X1), a(i, j) * scale);
        });
        Crew::sync();
        multiply<Crew>(n, n, n, square, a,
                       [&](int i, int j, W sum) { fourth(i, j) = sum * Real(X1); });
        Crew::sync();
        Crew::each_entry(n, n, [&](int i, int j) {
            const W m = a(i, j), b2 = square(i, j), b4 = fourth(i, j);
            a(i, j) = mul_add(b2, Real(Y2 - X2 / X1), m);
            square(i, j) = mul_add(b2, Real(X3), b4);
            fourth(i, j) = mul_add(m, Real(X5),
                                   mul_add(b2, Real(X6 - X5 * X2 / X1),
                                           mul_add(b4, Real(X7), make<W>(i == j ? Real(X4) : 0))));
        });
        Crew::sync();
        multiply<Crew>(n, n, n, square, fourth,
                       [&](int i, int j, W sum) { a(i, j) = a(i, j) + sum; });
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
        evaluate_polynomial(Scale<Real>::from_exponent(Limits<Real>::bias - squarings));
        Crew::each(0, n, [&](int i) { ones[i] = true; });
        Crew::sync();
        Held<W> y = a, next = spare;
        Real growth = 1, norm2 = 0;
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
