// What the kernels that build sweeps share.
#pragma once

#include "cuda/device/block.cuh"
#include "cuda/stages/sweep.h"

namespace bsv {

// Returns the number that `weight` describes.
template <class T>
BSV_INLINE T value_of(bsv_lattice_weight weight) {
    using Real = RealOf<T>;
    double sine = 0, cosine = 0;
    sincospi(2 * weight.turns, &sine, &cosine);
    return weight.is_derivative ? make<T>(Real(-weight.rate * sine), Real(weight.rate * cosine))
                                : make<T>(Real(cosine), Real(sine));
}

template <class T>
BSV_INLINE T lattice_weight(const bsv_sweep &sweep, const double *point, int64_t term,
                            bsv_weight_kind kind, int axis) {
    return value_of<T>(bsv_lattice_weight_of(&sweep, point, term, kind, axis));
}

// Whether two numbers differ, but by no more than `noise`.
template <class T>
BSV_INLINE bool differ_by_noise(T one, T other, double noise) {
    const double gap = largest_part(one - other);
    return gap > 0 && gap <= noise && isfinite(gap);
}

} // namespace bsv
