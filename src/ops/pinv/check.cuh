// The residual of pinv on the GPU. wide.c has Penrose's conditions, and defines W, P and G.
#pragma once

#include "cuda/device/crew.cuh"

namespace bsv {

// `w` and `p` give the entries of matrices of that many `rows` and `columns`, and `g` is scratch.
// It begins with `sync`.
template <class Crew, class OfW, class OfP, class Number>
BSV_INLINE RealOf<Number> penrose_residual(int rows, int columns, OfW w, OfP p, Held<Number> g) {
    using Real = RealOf<Number>;
    const auto form_g = [&](auto left) {
        Crew::sync();
        multiply<Crew>(columns, columns, rows, adjoint_of(left), w,
                       [&](int i, int j, Number sum) { g(i, j) = sum; });
        Crew::sync();
    };
    const auto misfit = [&](auto left, auto right, auto expected) {
        return misfit_of_product<Crew>(rows, columns, columns, left, right, expected);
    };
    form_g(p);
    const Real of_w = frobenius_norm<Crew>(rows, columns, w),
               of_p = frobenius_norm<Crew>(rows, columns, p);
    Real error = sqrt(reduce_matrix<Crew>(
        columns, columns, Worst(), [&](int i, int j) { return abs2(g(i, j) - conj(g(j, i))); }));
    error = worse(error, relative(misfit(w, g, w), of_w));
    error = worse(error, relative(misfit(p, adjoint_of(g), p), of_p));
    form_g(w);
    return worse(error, relative(misfit(p, g, w), of_w)) / max(of_w * of_p, Real(1));
}

} // namespace bsv
