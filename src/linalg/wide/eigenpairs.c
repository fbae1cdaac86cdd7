#include "linalg/wide/eigenpairs.h"

#include <string.h>

#include "linalg/cpu/grading.h"
#include "linalg/small/small.h"
#include "linalg/wide/jacobi.h"
#include "linalg/wide/stored.h"

/* Columns of workspace that let LAPACK use its blocked reductions. */
enum { PANEL = 66 };
/* For Jacobi's method, the largest entry is scaled to an exponent in this range. That leaves room
 * below it for the smallest entries, and above it for sums. */
enum { LEAST_TOP_EXPONENT = 400, MOST_TOP_EXPONENT = 1000 };

bsv_eigenpairs TYPED(bsv_eigenpairs_lay_out)(int64_t n, bsv_arena *arena) {
    bsv_eigenpairs pairs = {.n = n};
    pairs.vectors = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    pairs.values = bsv_arena_take(arena, n, sizeof(double));
    pairs.real_work = bsv_arena_take(arena, 3 * n, sizeof(double));
    pairs.work = bsv_arena_take(arena, PANEL * n, sizeof(scalar));
    return pairs;
}

/* The length of each of the arrays of divide and conquer, which LAPACK counts in 32 bits. */
static int64_t merging_length(int64_t n) {
    return bsv_mul(n, bsv_add(2 * n, PANEL));
}

void TYPED(bsv_eigenpairs_lay_out_faster)(bsv_eigenpairs *pairs, bsv_arena *arena) {
    const int64_t n = pairs->n;
    if (bsv_mul(n, n) <= (BSV_COMPLEX ? BSV_SMALL_COMPLEX_EIGH : BSV_SMALL_REAL_EIGH))
        pairs->small = bsv_small_lay_out(n, n, sizeof(scalar), arena);
    else if (merging_length(n) <= INT32_MAX)
        pairs->merging =
            bsv_arena_take(arena, merging_length(n), sizeof(scalar) IF_COMPLEX(+sizeof(double)));
}

static bool start(const bsv_eigenpairs *pairs, bool values_only) {
    const lapack_int n = (lapack_int)pairs->n;
    const char job = values_only ? 'N' : 'V';
    if (pairs->small)
        return BSV_SMALL(TYPED, bsv_small_eigh)(n, pairs->matrix, pairs->values,
                                                values_only ? NULL : pairs->vectors, pairs->small);
    memcpy(pairs->vectors, pairs->matrix, (size_t)(pairs->n * n) * sizeof(scalar));
    if (!pairs->merging)
        return LAPACK_HEEV(LAPACK_COL_MAJOR, job, 'U', n, pairs->vectors, n, pairs->values,
                           pairs->work, PANEL * n IF_COMPLEX(, pairs->real_work)) == 0;
    const lapack_int length = (lapack_int)merging_length(n);
    scalar *work = pairs->merging;
    return LAPACK_HEEVD(LAPACK_COL_MAJOR, job, 'U', n, pairs->vectors, n, pairs->values, work,
                        length IF_COMPLEX(, (double *)(work + length), length), pairs->work,
                        PANEL * n) == 0;
}

bool TYPED(bsv_find_eigenpairs)(const bsv_eigenpairs *pairs, bool values_only, bsv_range accurate,
                                int *power) {
    const lapack_int n = (lapack_int)pairs->n;
    const int64_t count = pairs->n * pairs->n;
    const int unit = unit_power(largest_of(pairs->matrix, count));
    memcpy(pairs->spare, pairs->matrix, (size_t)count * sizeof(scalar));
    shift_all(count, pairs->matrix, *power = unit);
    if (start(pairs, values_only) && !has_small_value(accurate, n, pairs->values))
        return true;
    *power = unit + (int)bsv_clamp(-unit, LEAST_TOP_EXPONENT, MOST_TOP_EXPONENT);
    shift_all(count, pairs->spare, *power);
    return TYPED(bsv_jacobi_eigh)(n, pairs->spare, pairs->values,
                                  values_only ? NULL : pairs->vectors);
}

bsv_range TYPED(bsv_values_worth_jacobi)(int64_t n, const scalar *matrix) {
    const double least = ldexp(largest_of(matrix, n * n), -bsv_graded_bits(true));
    for (int64_t i = 0; i < n; i++)
        if (magnitude(matrix[i + i * n]) < least && largest_of(matrix + i * n, n) > 0)
            return (bsv_range){.stop = n};
    return (bsv_range){0};
}
