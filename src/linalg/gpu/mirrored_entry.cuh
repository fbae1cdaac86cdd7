// The GPU's test of a sparse matrix that must be Hermitian. It is stricter than that of
// linalg/wide/sparse_hermitian.c, which decides about the matrices that fail here.
#pragma once

#include "cuda/device/scalar.cuh"

namespace bsv {

// An entry aᵢⱼ, with the conjugate of aⱼᵢ.
template <class T>
struct MirroredEntry {
    int i, j;
    T own, mirror;

    // `first` and `second` are aᵢᵢ and aⱼⱼ. It is false for NaN.
    BSV_INLINE bool is_clearly_hermitian(double first, double second, double tolerance) const {
        const double local = max(double(largest_part(own)), sqrt(fabs(first)) * sqrt(fabs(second)));
        return largest_part(own - mirror) <= tolerance / 2 * local;
    }
    // Returns the entry of the Hermitian matrix that has this lower triangle.
    BSV_INLINE T of_lower_triangle() const {
        return i == j ? make<T>(real(own)) : (j < i ? own : mirror);
    }
};

} // namespace bsv
