// Reads the SVD A = U S Vᴴ of one matrix, whichever routine computed it. If A is wide, the matrix
// that was packed and factored is Aᴴ, so its left and right vectors are exchanged here.
#pragma once

#include "cuda/device/block.cuh"
#include "cuda/device/grading.cuh"
#include "linalg/gpu/factor_kernels.h"

namespace bsv {

template <class T>
struct Decomposition {
    const RealOf<T> *values;
    int count;      // of the values
    Stored<T> u, v; // of the packed matrix, as the routine left them
    bool v_is_adjoint, is_wide;

    // Selects matrix `owner` of `svd`.
    BSV_INLINE Decomposition(const bsv_decomposition &svd, bool is_wide, int64_t owner)
        : values(static_cast<const RealOf<T> *>(svd.values) + owner * svd.v.rows),
          count(svd.v.rows), u(matrix_of<T>(svd.u, owner)), v(matrix_of<T>(svd.v, owner)),
          v_is_adjoint(svd.v_is_adjoint), is_wide(is_wide) {}

    // Returns entry (i, k) of the packed matrix's V.
    BSV_INLINE T packed_v(int i, int k) const { return v_is_adjoint ? conj(v(k, i)) : v(i, k); }

    // Returns component i of left singular vector k of A.
    BSV_INLINE T left(int i, int k) const { return is_wide ? packed_v(i, k) : u(i, k); }

    // Returns component j of right singular vector k of A.
    BSV_INLINE T right(int j, int k) const { return is_wide ? u(j, k) : packed_v(j, k); }
};

// Whether the stored matrix of `item` has a row or column that is not zero, and whose exponents are
// all more than `bits` below that of the largest entry. That entry is known from `least_scale` in
// the properties. It is a barrier.
template <class T>
BSV_INLINE bool has_light_line(const bsv_matrices &stored, int64_t item,
                               const bsv_matrix_properties &properties, int bits) {
    const Stored<const T> a = matrix_of<const T>(stored, item);
    const int least = top_exponent(RealOf<T>(properties.least_scale)) - bits;
    return reduce_indices(stored.rows + stored.columns, Max(), [&](int line) {
        return int(is_light_line(a, stored.rows, stored.columns, line, least));
    });
}

} // namespace bsv
