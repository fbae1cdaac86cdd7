// How a thread block reads the matrix that a stored item stands for.
#pragma once

#include "cuda/device/block.cuh"
#include "cuda/device/grading.cuh"

namespace bsv {

// Reads entry (i, j) of the matrix that a stored item stands for, according to its bsv_form. With
// AVERAGES that matrix is (A + Aᴴ) / 2. The code has no branches, as they would keep loads from
// overlapping.
template <class T, bool AVERAGES = false>
struct Source {
    Stored<const T> at;
    bool is_hermitian, is_adjoint, reads_below, reads_above;

    BSV_INLINE Source(const bsv_stored &stored, int64_t item)
        : at(matrix_of<const T>(stored.matrices, item)),
          is_hermitian(stored.form == BSV_FORM_HERMITIAN),
          is_adjoint(stored.form == BSV_FORM_ADJOINT),
          reads_below(stored.form != BSV_FORM_UPPER && stored.uplo != BSV_UPLO_UPPER),
          reads_above(stored.form != BSV_FORM_LOWER && stored.uplo != BSV_UPLO_LOWER) {}

    BSV_INLINE bool is_read(int i, int j) const {
        return (reads_below | (i <= j)) & (reads_above | (i >= j));
    }
    BSV_INLINE T operator()(int i, int j) const {
        if constexpr (AVERAGES)
            return at(i, j) * RealOf<T>(0.5) + conj(at(j, i)) * RealOf<T>(0.5);
        const bool mirrors = is_adjoint | (is_hermitian & (reads_below ? i < j : i > j));
        const T entry = at(mirrors ? j : i, mirrors ? i : j);
        const RealOf<T> im = (is_hermitian & (i == j)) ? 0 : (mirrors ? -imag(entry) : imag(entry));
        return (is_hermitian | is_read(i, j)) ? make<T>(real(entry), im) : make<T>(0);
    }
};

// Returns the leading_bits of the largest aᵢⱼ − conj(aⱼᵢ).
template <class T>
BSV_INLINE int largest_gap_bits(Stored<const T> a, int n) {
    return reduce_entries(n, n, Max(),
                          [&](int i, int j) { return leading_bits(a(i, j) - conj(a(j, i))); });
}

// Returns the status of a finite matrix that must be Hermitian. `gap_bits` are as largest_gap_bits
// returns them, and `scale` is that of the largest entry. It may be a barrier.
template <class T>
BSV_INLINE bsv_status judge_asymmetry(const bsv_stored &stored, Stored<const T> a, int gap_bits,
                                      RealOf<T> scale) {
    const int n = stored.matrices.rows, top = top_exponent(scale);
    const Asymmetry<RealOf<T>> asymmetry(gap_bits, top, stored.tolerance_exponent);
    const auto is_small = [&](int i) {
        return int(is_small_row(n, i, top, asymmetry.least_row, [&](int j) {
            return max(exponent_of(a(i, j)), exponent_of(a(j, i)));
        }));
    };
    return asymmetry.status(asymmetry.least_row > 0 && reduce_indices(n, Max(), is_small));
}

// Whether the matrix equals its adjoint. It tests one pair of entries first, as that rules out most
// matrices.
template <class T>
BSV_INLINE bool is_exactly_hermitian(const bsv_stored &stored, Stored<const T> a) {
    const int n = stored.matrices.rows;
    if (stored.form != BSV_FORM_GENERAL)
        return stored.form == BSV_FORM_HERMITIAN;
    return leading_bits(a(n - 1, 0) - conj(a(0, n - 1))) == 0 && largest_gap_bits(a, n) == 0;
}

} // namespace bsv
