/* Matrices whose columns are padded with zeros to whole packs. A pack is a SIMD vector of adjacent
 * entries of one column. */
#pragma once

#include <string.h>

#include "base/scalar.h"
#include "linalg/small/small.h"

/* FOR_THIS_SET(name) is the name of an external symbol's copy for this instruction set and type. */
#if BSV_VECTOR_BYTES == 32
#define FOR_THIS_SET(name) TYPED(name##_avx2)
#else
#define FOR_THIS_SET(name) TYPED(name##_portable)
#endif

typedef double pack __attribute__((vector_size(BSV_VECTOR_BYTES), aligned(8), may_alias));
enum { PER_PACK = BSV_VECTOR_BYTES / sizeof(scalar) };

typedef struct {
    int64_t rows, columns, step; /* entry (i, j) is at i + j·step */
    scalar *entries;
} padded;

/* Takes a matrix of zeros from `*work`. */
static inline padded take_padded(int64_t rows, int64_t columns, scalar **work) {
    const int64_t bytes = bsv_padded_bytes(rows * (int64_t)sizeof(scalar));
    const padded matrix = {rows, columns, bytes / (int64_t)sizeof(scalar),
                           memset(*work, 0, (size_t)(bytes * columns))};
    *work += matrix.step * columns;
    return matrix;
}

static inline scalar *entry(padded matrix, int64_t i, int64_t j) {
    return matrix.entries + i + j * matrix.step;
}

static inline pack *packs_of(padded matrix, int64_t j) {
    return (pack *)entry(matrix, 0, j);
}

/* Returns the number of packs that hold the first `rows` entries of a column. */
static inline int64_t packs_for(int64_t rows) {
    return (rows + PER_PACK - 1) / PER_PACK;
}

static inline void pad(const scalar *packed, padded matrix) {
    for (int64_t j = 0; j < matrix.columns; j++)
        memcpy(entry(matrix, 0, j), packed + j * matrix.rows, (size_t)matrix.rows * sizeof(scalar));
}

static inline void unpad(padded matrix, scalar *packed) {
    for (int64_t j = 0; j < matrix.columns; j++)
        memcpy(packed + j * matrix.rows, entry(matrix, 0, j), (size_t)matrix.rows * sizeof(scalar));
}

/* Returns i·x for a pack of complex numbers. */
static inline pack times_i(pack x) {
#if BSV_VECTOR_BYTES == 32
    return (pack){x[1], x[0], x[3], x[2]} * (pack){-1, 1, -1, 1};
#else
    return (pack){x[1], x[0]} * (pack){-1, 1};
#endif
}

static inline pack times(scalar factor, pack x) {
    return BSV_COMPLEX ? real_part(factor) * x + imag_part(factor) * times_i(x)
                       : real_part(factor) * x;
}

/* Returns the sum of the four numbers that start at `packs`. */
static inline double sum_of(const pack *packs) {
#if BSV_VECTOR_BYTES == 32
    return (packs[0][0] + packs[0][2]) + (packs[0][1] + packs[0][3]);
#else
    return (packs[0][0] + packs[1][0]) + (packs[0][1] + packs[1][1]);
#endif
}

/* The rotation G = [c s; −s̄ c] with G (f, g)ᵀ = (r, 0)ᵀ (Bindel, Demmel, Kahan and Marques, ACM
 * Trans. Math. Softw. 28, 2002). */
typedef struct {
    double c;
    scalar s, r;
} rotation;

/* A sum of squares below this may have lost digits to underflow. */
#define LEAST_SQUARES (DBL_MIN / DBL_EPSILON)

static inline rotation rotation_of(scalar f, scalar g) {
    if (g == 0)
        return (rotation){1, 0, f};
    const double scale = abs2(f) + abs2(g) > LEAST_SQUARES ? 1 : 0x1p600;
    f *= scale;
    g *= scale;
    const double length = sqrt(abs2(f) + abs2(g));
    if (!BSV_COMPLEX || f == 0)
        return (rotation){real_part(f) / length, conjugate(g) / length, length / scale};
    const scalar normal = abs2(f) > LEAST_SQUARES ? f : f * 0x1p600;
    const scalar phase = normal / sqrt(abs2(normal));
    return (rotation){magnitude(f) / length, phase * (conjugate(g) / length),
                      phase * (length / scale)};
}

/* Multiplies columns j and j + 1 by Gᴴ from the right, in the packs that hold the rows from `first`
 * up to `stop`. */
static inline void rotate_columns(padded matrix, int64_t j, int64_t first, int64_t stop, double c,
                                  scalar s) {
    pack *x = packs_of(matrix, j), *y = packs_of(matrix, j + 1);
    for (int64_t at = first / PER_PACK; at < packs_for(stop); at++) {
        const pack old_x = x[at], old_y = y[at];
        x[at] = c * old_x + times(conjugate(s), old_y);
        y[at] = c * old_y - times(s, old_x);
    }
}
