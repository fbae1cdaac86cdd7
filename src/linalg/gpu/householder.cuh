// Householder's reduction of a Hermitian matrix to a real tridiagonal one, and the transformation
// of eigenvectors back (Golub and Van Loan, Matrix Computations, 4th edition, 2013, section 8.3;
// LAPACK's ?hetd2):
//
//     T = Qᴴ A Q,    Q = P₀ᴴ P₁ᴴ ⋯,    Pₖ = I − gₖ uₖ uₖᴴ.
//
// The vector uₖ is zero in rows 0 to k, and Pₖ clears column k of A below its subdiagonal. A group
// of lanes serves one item (see cuda/device/tile.cuh).
#pragma once

#include "cuda/device/tile.cuh"

namespace bsv {

// Row k of T: its diagonal entry d, and the entry e that couples it to row k + 1.
template <class L>
struct alignas(L::alignment < 2 * sizeof(typename L::Real) ? L::alignment
                                                           : 2 * sizeof(typename L::Real)) Band {
    typename L::Real d, e;
};

// The vectors uₖ, packed as a triangle. They lie in shared memory, where the whole group reads them
// as broadcasts.
template <class L>
struct Reflectors {
    typename L::T packed[L::size * (L::size + 1) / 2];

    // Returns entry i of uₖ for i > k, and gₖ for i = k.
    BSV_INLINE typename L::T &at(int k, int i) { return packed[k * L::size - k * (k + 1) / 2 + i]; }
};

// The reflection P = I − g u uᴴ that takes a column x to a real multiple of e₁.
template <class T>
struct Reflection {
    RealOf<T> beta;       // P x = β e₁
    RealOf<T> normalizer; // u = normalizer·x, except for the first entry of u, which is `head`
    T head, g;
};

// Returns the reflection for a column x whose first entry is `alpha`, with ‖x‖² = `norm2`. For a
// negligible column, P = I and β = 0.
template <class T>
BSV_INLINE Reflection<T> reflect(T alpha, RealOf<T> norm2) {
    using Real = RealOf<T>;
    const bool negligible = norm2 < Limits<Real>::negligible * Limits<Real>::negligible;
    const Real normalizer = negligible ? 0 : inverse_sqrt(norm2);
    const Real sign = copysign(Real(1), real(alpha));
    const T head = mul_add(alpha, normalizer, make<T>(sign));
    const Real weight = negligible ? 0 : sign * inverse(abs2(head));
    return {-sign * norm2 * normalizer, normalizer, head, conj(head) * weight};
}

// Applies a reflection from the left and the right, to the rows and columns after k:
//
//     A ← P A Pᴴ = A − w uᴴ − u wᴴ,    where w = ḡ A u − ½ |g|² (uᴴA u) u.
//
// `u` holds this lane's entries of uₖ, all of which must also be in `reflectors`. `w` is workspace
// in shared memory.
template <class L>
BSV_INLINE void reflect_both_sides(int k, typename L::T g, const typename L::T (&u)[L::rows],
                                   Reflectors<L> &reflectors, typename L::T *w,
                                   typename L::Rows &a) {
    using T = typename L::T;
    using Real = typename L::Real;
    const int first_slot = (k + 1) / L::lanes;
    T y[L::rows];
    Real quadratic = 0;
#pragma unroll
    for (int r = first_slot; r < L::rows; r++) {
        y[r] = a[r][k + 1] * reflectors.at(k, k + 1);
#pragma unroll
        for (int j = k + 2; j < L::size; j++)
            y[r] = mul_add(a[r][j], reflectors.at(k, j), y[r]);
        quadratic = dot_add(u[r], y[r], quadratic);
    }
    const Real along_u = Real(-0.5) * abs2(g) * group_reduce<L::lanes>(quadratic, Sum());
#pragma unroll
    for (int r = first_slot; r < L::rows; r++) {
        y[r] = mul_add(u[r], along_u, conj(g) * y[r]);
        if (L::holds(r))
            w[L::row(r)] = y[r];
    }
    group_sync<L::lanes>();
#pragma unroll
    for (int j = k + 1; j < L::size; j++) {
        const T u_j = conj(reflectors.at(k, j)), w_j = conj(w[j]);
#pragma unroll
        for (int r = first_slot; r < L::rows; r++)
            a[r][j] = mul_add(-u[r], w_j, mul_add(-y[r], u_j, a[r][j]));
    }
}

// Writes T to `band` and Q to `reflectors`, and destroys this lane's rows `a`. `scratch` is shared
// memory for L::size elements. The steps K are unrolled by recursion, so that every index into
// registers is a constant.
template <class L, int K = 0>
BSV_INLINE void tridiagonalize(int n, typename L::Rows &a, Reflectors<L> &reflectors,
                               typename L::T *scratch, Band<L> *band) {
    using T = typename L::T;
    const bool owns_diagonal = L::lane() == K % L::lanes;
    const typename L::Real diagonal = real(a[K / L::lanes][K]);
    if (K == L::size - 1 || K == n - 1) {
        if (owns_diagonal)
            band[K] = {diagonal, 0};
        group_sync<L::lanes>();
    } else if constexpr (K < L::size - 1) {
        constexpr int first_slot = (K + 1) / L::lanes;
        T u[L::rows];
        typename L::Real norm2 = 0;
#pragma unroll
        for (int r = first_slot; r < L::rows; r++) {
            u[r] = L::row(r) > K ? a[r][K] : make<T>(0);
            norm2 = dot_add(u[r], u[r], norm2);
        }
        const Reflection<T> p =
            reflect(group_broadcast<L::lanes>(u[first_slot], (K + 1) % L::lanes),
                    group_reduce<L::lanes>(norm2, Sum()));
#pragma unroll
        for (int r = first_slot; r < L::rows; r++) {
            u[r] = L::row(r) == K + 1 ? p.head : u[r] * p.normalizer;
            if (L::row(r) > K && L::holds(r))
                reflectors.at(K, L::row(r)) = u[r];
        }
        if (owns_diagonal) {
            band[K] = {diagonal, p.beta};
            reflectors.at(K, K) = p.g;
        }
        group_sync<L::lanes>();
        reflect_both_sides<L>(K, p.g, u, reflectors, scratch, a);
        tridiagonalize<L, K + 1>(n, a, reflectors, scratch, band);
    }
}

// Computes v[r] ← Q v[r] for each slot r. Here a lane holds whole vectors, so it needs nothing from
// its neighbours.
template <class L>
BSV_INLINE void back_transform(int n, Reflectors<L> &reflectors, typename L::Rows &v) {
    using T = typename L::T;
#pragma unroll
    for (int k = L::size - 2; k >= 0; k--) {
        if (k >= n - 1)
            continue;
#pragma unroll
        for (int r = 0; r < L::rows; r++) {
            T projection = conj(reflectors.at(k, k + 1)) * v[r][k + 1];
#pragma unroll
            for (int i = k + 2; i < L::size; i++)
                projection = mul_add(conj(reflectors.at(k, i)), v[r][i], projection);
            projection = -conj(reflectors.at(k, k)) * projection;
#pragma unroll
            for (int i = k + 1; i < L::size; i++)
                v[r][i] = mul_add(reflectors.at(k, i), projection, v[r][i]);
        }
    }
}

} // namespace bsv
