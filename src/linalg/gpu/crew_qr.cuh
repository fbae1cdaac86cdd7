// Householder's reflections on a crew's matrices, and the QR factorization by them (Golub and Van
// Loan, Matrix Computations, 4th edition, 2013, sections 5.1 and 5.2):
//
//     P = I − weight·u uᴴ,    u = x + phase(x₀) ‖x‖ e₀,    P x = −phase(x₀) ‖x‖ e₀.
//
// The matrices must be scaled to a largest entry near 1.
#pragma once

#include "cuda/device/crew.cuh"

namespace bsv {

// A number as `size` times a `phase` of modulus 1. One whose square underflows counts as 0.
template <class W>
struct Polar {
    RealOf<W> size;
    W phase;

    BSV_INLINE explicit Polar(W x) {
        using Real = RealOf<W>;
        if constexpr (Scalar<W>::is_complex) {
            const bool is_zero = abs2(x) < Limits<Real>::least_normal;
            const Real normalizer = is_zero ? 0 : inverse_sqrt(abs2(x));
            size = abs2(x) * normalizer;
            phase = is_zero ? make<W>(1) : x * normalizer;
        } else {
            size = fabs(x);
            phase = copysign(Real(1), x);
        }
    }
};

// The reflection for a vector x with the entry x₀, whose other entries have the squared norm
// `tail2`. If those are negligible, P = I.
template <class W>
struct Reflector {
    using Real = RealOf<W>;
    W head, image; // u₀, and the entry 0 of P x
    Real weight;

    BSV_INLINE Reflector(W x0, Real tail2) {
        const bool is_identity = tail2 < abs2(Limits<Real>::negligible);
        const Polar<W> first(x0);
        const Real norm2 = fma(first.size, first.size, tail2);
        const Real norm = is_identity ? 0 : norm2 * inverse_sqrt(norm2);
        head = first.phase * (first.size + norm);
        image = is_identity ? x0 : first.phase * -norm;
        weight = is_identity ? 0 : 2 * inverse(abs2(head) + tail2);
    }
};

// Returns this thread's part of Σ entry(i) over [first, last), whose indices `share` hands out. The
// errors of a long sum of like terms would add up, so it is compensated (Kahan, Commun. ACM 8,
// 1965).
template <class Crew, class Share, class Entry>
BSV_INLINE auto partial_sum(Share share, int first, int last, Entry entry) {
    constexpr int LONGEST_PLAIN_SUM = 256;
    decltype(entry(0)) sum = {}, excess = {};
    if (IS_BLOCK<Crew> && last - first > LONGEST_PLAIN_SUM)
        share(first, last, [&](int i) {
            const auto term = entry(i) - excess, next = sum + term;
            excess = (next - sum) - term;
            sum = next;
        });
    else
        share(first, last, [&](int i) { sum = sum + entry(i); });
    return sum;
}

// Applies the reflection whose vector has the entries u(top) to u(bottom − 1) to those rows of the
// columns [first, last). To apply it from the right, pass the transposed matrix and conj(u).
template <class Crew, class Vector, class Real, class Matrix>
BSV_INLINE void reflect_columns(Vector u, Real weight, int top, int bottom, Matrix a, int first,
                                int last) {
    Crew::each_line(first, last, [&](auto column) {
        const int j = column.index;
        const auto own = partial_sum<Crew>([&](auto... range) { column.share(range...); }, top,
                                           bottom, [&](int i) { return conj(u(i)) * a(i, j); });
        const auto along = group_reduce < IS_BLOCK<Crew> ? LINE_LANES : 1 > (own, Sum()) * -weight;
        column.share(top, bottom, [&](int i) { a(i, j) = mul_add(u(i), along, a(i, j)); });
    });
}

// The thin A = Q R of an m × n matrix, where R has a real diagonal that is not negative.
template <class W, class Crew>
struct CrewQr {
    using Real = RealOf<W>;
    int m, n, k;
    W *images;
    Real *weights;
    Held<W> r, q; // `r` has room for A

    BSV_HOST_AND_DEVICE CrewQr(int m, int n, typename Crew::Memory &memory)
        : m(m), n(n), k(m < n ? m : n), images(memory.template take<W>(k)),
          weights(memory.template take<Real>(k)), r(memory.template take_matrix<W>(m, n)),
          q(memory.template take_matrix<W>(m, k)) {}

    // Leaves the vectors u in the lower triangle, and the diagonal of R in `images`.
    BSV_INLINE void make_triangular() const {
        for (int j = 0; j < k; j++) {
            const Real own = partial_sum<Crew>([](auto... range) { Crew::each(range...); }, j + 1,
                                               m, [&](int i) { return abs2(r(i, j)); });
            const Reflector<W> p(r(j, j), Crew::reduce(own, Sum()));
            Crew::sync();
            if (Crew::member() == 0) {
                r(j, j) = p.head;
                images[j] = p.image;
                weights[j] = p.weight;
            }
            Crew::sync();
            reflect_columns<Crew>([&](int i) { return r(i, j); }, p.weight, j, m, r, j + 1, n);
            Crew::sync();
        }
    }

    // Factors the A in `r`. It begins and ends with `sync`.
    BSV_INLINE void factor() const {
        Crew::sync();
        make_triangular();
        Crew::each_entry(m, k,
                         [&](int i, int j) { q(i, j) = i == j ? Polar<W>(images[j]).phase : W{}; });
        for (int j = k - 1; j >= 0; j--) {
            Crew::sync();
            reflect_columns<Crew>([&](int i) { return r(i, j); }, weights[j], j, m, q, j, k);
        }
        Crew::sync();
        Crew::each_entry(k, n, [&](int i, int j) {
            const Polar<W> diagonal(images[i]);
            r(i, j) = i < j ? r(i, j) * conj(diagonal.phase) : make<W>(i == j ? diagonal.size : 0);
        });
        Crew::sync();
    }
};

} // namespace bsv
