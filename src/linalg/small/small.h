/* Decompositions and products of small matrices in double precision. While a matrix fits in a
 * core's cache, LAPACK spends most of its time in calls and in scalar loops. These work on a padded
 * copy, whose columns are whole SIMD vectors.
 *
 * The files of this folder are compiled for real and complex numbers, and for two instruction sets.
 * The matrices of the arguments are packed and column-major. */
#pragma once

#include "base/arena.h"
#include "cpu/instruction_set.h"

/* The most entries of a matrix for which each decomposition is faster than LAPACK's. */
enum {
    BSV_SMALL_QR = 128 * 128,
    BSV_SMALL_SCHUR = 180 * 180,
    BSV_SMALL_REAL_EIGH = 128 * 128,
    BSV_SMALL_COMPLEX_EIGH = 80 * 80
};

/* A padded column is a multiple of this many bytes. */
enum { BSV_PADDING_BYTES = 32 };

/* Returns the bytes from one padded column to the next. It is an odd multiple of the padding, so
 * that the entries of a row do not compete for the same sets of the cache. */
static inline int64_t bsv_padded_bytes(int64_t column_bytes) {
    return (bsv_ceil_div(column_bytes, BSV_PADDING_BYTES) | 1) * BSV_PADDING_BYTES;
}

/* Takes the `work` for an m×n matrix from the arena. */
static inline void *bsv_small_lay_out(int64_t m, int64_t n, int64_t entry_bytes, bsv_arena *arena) {
    const int64_t k = bsv_min(m, n);
    return bsv_arena_take(arena,
                          bsv_padded_bytes(m * entry_bytes) * (n + 2 * k + 1) + k * entry_bytes, 1);
}

/* The thin A = Q R of an m×n matrix with entries below 2 or so. The `matrix` is replaced by R and
 * zeros, with a real diagonal of either sign. */
typedef void bsv_small_qr(int64_t m, int64_t n, void *matrix, void *q, void *work);

/* A = Z T Zᴴ. The `matrix` is replaced by T, which has the form that LAPACK's ?gees gives. If `z`
 * is NULL, only the diagonal blocks of T are right. Returns false, with the matrix as it was, if
 * its entries are near the ends of the range or the iteration has not converged. */
typedef bool bsv_small_schur(int64_t n, void *matrix, void *z, void *work);

/* A = V Λ Vᴴ of a Hermitian `matrix` with entries below 2 or so. The `values` ascend, and `vectors`
 * may be NULL. Returns whether the iteration has converged. */
typedef bool bsv_small_eigh(int64_t n, const void *matrix, double *values, void *vectors,
                            void *work);

/* c ← a·b − keep·c, where c is m×n. A column of c must have at least BSV_PADDING_BYTES. */
typedef struct {
    int64_t m, n, k;
    const void *a, *b;
    double keep;
    void *c;
} bsv_product;
typedef void bsv_small_product(const bsv_product *job);

#define BSV_SMALL_COPIES(name) name##_portable_d, name##_portable_z, name##_avx2_d, name##_avx2_z
bsv_small_qr BSV_SMALL_COPIES(bsv_small_qr);
bsv_small_schur BSV_SMALL_COPIES(bsv_small_schur);
bsv_small_eigh BSV_SMALL_COPIES(bsv_small_eigh);
bsv_small_product BSV_SMALL_COPIES(bsv_small_product);

/* The copy of the function `name` for this processor. `typed` adds the suffix of a type: it is
 * TYPED, or BSV_REAL in a file for complex numbers. */
#ifdef __x86_64__
#define BSV_SMALL(typed, name)                                                                     \
    (bsv_widest_instruction_set() == BSV_PORTABLE ? typed(name##_portable) : typed(name##_avx2))
#else
#define BSV_SMALL(typed, name) typed(name##_portable)
#endif
#define BSV_REAL(name) name##_d
