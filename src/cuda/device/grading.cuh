// Finds rows and columns that are far smaller than the largest entry of their matrix, which may
// call for the retry (see core/retry_limits.h). Sizes here are biased exponents, with 0 for zero.
// One thread looks at a row or column, and stops as soon as it finds an entry that is large enough.
#pragma once

#include "core/retry_limits.h"
#include "cuda/device/small_batch.h"
#include "cuda/device/stored.cuh"

namespace bsv {

template <class Real>
constexpr bool IS_DOUBLE = sizeof(Real) == sizeof(double);

// The position of the exponent within the leading 32 bits of a number.
template <class Real>
constexpr int EXPONENT_SHIFT = IS_DOUBLE<Real> ? 20 : 23;

// Returns the biased exponent of x, or of the larger part of a complex x.
template <class T>
BSV_INLINE int exponent_of(T x) {
    return magnitude_bits(x) >> EXPONENT_SHIFT<RealOf<T>>;
}

// Returns the biased exponent of a matrix's largest entry, from the `scale` that takes that entry
// into [1, 2).
template <class Real>
BSV_INLINE int top_exponent(Real scale) {
    return 2 * Limits<Real>::bias - exponent_of(scale);
}

// Whether row i of an n × n Hermitian matrix is not zero and has a size below `least`. Its size is
// the larger of |aᵢᵢ| and maxⱼ |aᵢⱼ|² / max |A|. exponent(j) must give the exponent of aᵢⱼ, and
// `top` is that of max |A|.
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

// Whether row i of D A D is so small that the item is graded. `balance` is the diagonal of D, or
// NULL for D = I, and `top` is the exponent of the largest entry of D A D.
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

// Whether a row or column of an m × n matrix is not zero and has only exponents below `least`. A
// `line` below m is that row, and any other is column line − m.
template <class T>
BSV_INLINE bool is_light_line(Stored<const T> a, int m, int n, int line, int least) {
    int largest = 0;
#pragma unroll 1
    for (int k = 0; k < (line < m ? n : m) && largest < least; k++)
        largest = max(largest, exponent_of(line < m ? a(line, k) : a(k, line - m)));
    return largest > 0 && largest < least;
}

// Returns the leading 32 bits of |x|, or of the larger part of a complex x. They order numbers as
// magnitude_bits does, but include bits of the fraction, so they are above 0 for a denormal number
// too, unless it is a double whose leading bits are all zero.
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

// Judges from exponents alone whether a matrix is Hermitian. Its gap is the largest |aᵢⱼ −
// conj(aⱼᵢ)|. The retry decides if the gap is near the tolerance, or if a row may be too small for
// such a gap.
template <class Real>
struct Asymmetry {
    int gap, allowed; // the exponents of the gap and of the largest gap that is tolerated
    int least_row;    // a smaller row leaves the item to the retry; 0 if there is no gap

    // `gap_bits` are the leading_bits of the gap, and `top` is the exponent of the largest entry.
    BSV_INLINE Asymmetry(int gap_bits, int top, int tolerance_exponent)
        : gap(gap_bits > 0 ? gap_bits >> EXPONENT_SHIFT<Real> : INT16_MIN),
          allowed(top + tolerance_exponent),
          least_row(max(gap + 2 - BSV_LOCAL_ASYMMETRY_BITS - tolerance_exponent, 0)) {}

    // Returns BSV_OK, BSV_NOT_HERMITIAN, or BSV_INACCURATE for the retry. `has_small_row` tells
    // whether any row is below `least_row`.
    BSV_INLINE bsv_status status(bool has_small_row) const {
        if (gap > 0 && gap >= allowed + 3)
            return BSV_NOT_HERMITIAN;
        return gap + 2 > allowed || has_small_row ? BSV_INACCURATE : BSV_OK;
    }
};

} // namespace bsv
