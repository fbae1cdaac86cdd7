// Whether an item has rows or columns far below its largest entry: see core/retry_limits.h. Sizes
// here are biased exponents, with 0 for zero. One thread looks at a row or column, and only until
// it finds an entry that is large enough.
#pragma once

#include "core/retry_limits.h"
#include "cuda/device/small_batch.h"
#include "cuda/device/stored.cuh"

namespace bsv {

template <class Real>
constexpr bool IS_DOUBLE = sizeof(Real) == sizeof(double);
template <class Real>
constexpr int EXPONENT_SHIFT = IS_DOUBLE<Real> ? 20 : 23;

template <class T>
BSV_INLINE int exponent_of(T x) {
    return magnitude_bits(x) >> EXPONENT_SHIFT<RealOf<T>>;
}

// Of the largest entry of a matrix that `scale` takes into [1, 2).
template <class Real>
BSV_INLINE int top_exponent(Real scale) {
    return 2 * Limits<Real>::bias - exponent_of(scale);
}

// Whether row i of a Hermitian matrix is not zero, and has a size below `least`. exponent(j) is
// that of its entry j, and `top` that of the largest of all.
template <class Exponent>
BSV_INLINE bool is_small_row(int n, int i, int top, int least, Exponent exponent) {
    if (exponent(i) >= least)
        return false;
    int largest = 0;
#pragma unroll 1
    for (int j = 0; j < n && 2 * largest - top < least; j++)
        largest = max(largest, exponent(j));
    return largest > 0 && 2 * largest - top < least;
}

// Whether that row makes D A D graded. `balance` is D, or NULL.
template <class T>
BSV_INLINE bool is_graded_row(const bsv_hermitian_batch &batch, int64_t item, int i,
                              const RealOf<T> *balance, int top) {
    const auto a = item_of<const T>(batch.data, batch.is_shared ? 0 : item, batch.n, batch.n,
                                    batch.column_major);
    return is_small_row(batch.n, i, top, top - bsv_graded_bits(IS_DOUBLE<RealOf<T>>), [&](int j) {
        const T entry = hermitian_entry(a, batch.uplo, i, j);
        return exponent_of(balance ? scaled_by(entry, balance[i], balance[j]) : entry);
    });
}

// Whether a row of an m × n matrix, or from m on a column, is not zero and is all below `least`.
template <class T>
BSV_INLINE bool is_light_line(Stored<const T> a, int m, int n, int line, int least) {
    int largest = 0;
#pragma unroll 1
    for (int k = 0; k < (line < m ? n : m) && largest < least; k++)
        largest = max(largest, exponent_of(line < m ? a(line, k) : a(k, line - m)));
    return largest > 0 && largest < least;
}

// As magnitude_bits, but a denormal number is above 0 too.
BSV_INLINE int leading_bits(float x) {
    return __float_as_int(x) & 0x7FFFFFFF;
}
BSV_INLINE int leading_bits(double x) {
    return __double2hiint(x) & 0x7FFFFFFF;
}
template <class R>
BSV_INLINE int leading_bits(Complex<R> x) {
    return max(leading_bits(x.re), leading_bits(x.im));
}

// What the exponents say of an item whose entries are within `gap_bits` of their mirrors. Near the
// tolerance, and where a row may be too small for that gap, the retry decides.
template <class Real>
struct Asymmetry {
    int gap, allowed; // exponents
    int least_row;    // a smaller row leaves the item in doubt; 0 if there is no gap

    BSV_INLINE Asymmetry(int gap_bits, int top, int tolerance_exponent)
        : gap(gap_bits > 0 ? gap_bits >> EXPONENT_SHIFT<Real> : INT16_MIN),
          allowed(top + tolerance_exponent),
          least_row(max(gap + 2 - BSV_LOCAL_ASYMMETRY_BITS - tolerance_exponent, 0)) {}

    BSV_INLINE bsv_status status(bool has_small_row) const {
        if (gap > 0 && gap >= allowed + 3)
            return BSV_NOT_HERMITIAN;
        return gap + 2 > allowed || has_small_row ? BSV_INACCURATE : BSV_OK;
    }
};

} // namespace bsv
